package tenancy

import (
	"slices"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func activeConfiguration() *v1beta2.CapsuleConfiguration {
	return &v1beta2.CapsuleConfiguration{ObjectMeta: harness.Named(harness.ConfigurationName)}
}

func validatingWebhooks(t *testing.T) []admissionregistrationv1.ValidatingWebhookConfiguration {
	t.Helper()
	var list admissionregistrationv1.ValidatingWebhookConfigurationList
	harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &list, client.MatchingLabels{"projectcapsule.dev/created-by": "controller"}))
	return list.Items
}

func TestConfigurationStatusListsUsersAndTenants(t *testing.T) {
	robot := "system:serviceaccount:ci:robot"
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) {
		spec.UserNames, spec.UserGroups = []string{"zoe", robot}, []string{harness.UsersGroup, "developers"}
	})
	createTenantOwner(t, alice, nil)
	_, tenant := newTenant(t)

	configuration := activeConfiguration()
	harness.AwaitValue(t, &cluster, configuration, func() []v1beta2.Subject { return configuration.Status.Users }, []v1beta2.Subject{
		harness.Group("developers"), harness.Group(harness.UsersGroup),
		{Kind: v1beta2.ServiceAccountOwner, Name: robot}, alice, {Kind: v1beta2.UserOwner, Name: "zoe"},
	})
	harness.AwaitValue(t, &cluster, configuration, func() bool { return slices.Contains(configuration.Status.Tenants, tenant.Name) }, true)
	harness.WantEqual(t, slices.IsSorted(configuration.Status.Tenants), true)
	harness.WantEqual(t, configuration.Status.ObservedGeneration, configuration.Generation)
}

func TestANewUserWaitsForEveryReplicaEvenIfTheConfigurationFails(t *testing.T) {
	// This restores the spec afterwards.
	cluster.Configure(t, func(*v1beta2.CapsuleConfigurationSpec) {})
	lagging := cluster.AddLaggingReplica(t)

	// Only the manager's own account can store an invalid configuration while the webhooks answer.
	manager := cluster.ClusterAdmin.With(t, func(config *rest.Config) { config.Impersonate.UserName = harness.ManagerUsername })
	configuration, newcomer := activeConfiguration(), harness.Group(harness.UniqueName("newcomers"))
	harness.Must(t, manager.Edit(t, configuration, func() {
		configuration.Spec.ProtectedNamespaceRegex, configuration.Spec.Users = "(", append(configuration.Spec.Users, newcomer)
	}))
	cluster.AwaitReady(t, configuration, &configuration.Status.ObservedStatus, metav1.ConditionFalse, "protectedNamespaceRegex")
	lagging.AwaitReconciles(t, "capsuleconfiguration", configuration)
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: harness.Named(configuration.Spec.RBAC.Provisioner)}
	bound := func() bool {
		return slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool { return subject.Name == newcomer.Name })
	}
	harness.Must(t, cluster.Refresh(t, binding))
	harness.WantEqual(t, bound(), false)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), lagging.Lease))
	harness.AwaitValue(t, &cluster, binding, bound, true)
}

func TestOtherConfigurationsAreIgnored(t *testing.T) {
	t.Parallel()
	other := &v1beta2.CapsuleConfiguration{ObjectMeta: harness.Named(harness.UniqueName("other"))}
	other.Spec.ProtectedNamespaceRegex = ".*"
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), other))
	owner, tenant := newTenant(t)
	wantMember(t, owner.CreateNamespace(t, "unprotected"), tenant)
	harness.Must(t, cluster.Refresh(t, other))
	harness.WantEqual(t, other.Status.Conditions, nil)
}

func TestDeletedConfigurationComesBackWithDefaults(t *testing.T) {
	// This restores the administrator afterwards.
	cluster.Configure(t, func(*v1beta2.CapsuleConfigurationSpec) {})
	configuration := activeConfiguration()
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), configuration))
	harness.AwaitValue(t, &cluster, configuration, func() string {
		return harness.Condition(configuration.Status.Conditions, "Ready")
	}, "True/Succeeded")
	harness.WantEqual(t, configuration.Spec.Users, []v1beta2.Subject{harness.Group("projectcapsule.dev")})
	harness.WantEqual(t, configuration.Spec.Administrators, nil)
	harness.WantEqual(t, configuration.Spec.CacheInvalidation, "1h")
	awaitWebhooksLoaded(t)
}

func TestWebhookConfigurationIsRepaired(t *testing.T) {
	published := validatingWebhooks(t)
	harness.WantEqual(t, len(published), 1)
	current := published[0].DeepCopy()
	awaitPublished := func() {
		t.Helper()
		harness.AwaitValue(t, &cluster, current, func() []admissionregistrationv1.ValidatingWebhook { return current.Webhooks },
			published[0].Webhooks)
	}

	harness.Must(t, cluster.ClusterAdmin.Edit(t, current, func() { current.Webhooks = current.Webhooks[:1] }))
	awaitPublished()
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), current))
	awaitPublished()

	stale := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "stale", Labels: current.Labels}}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), stale))
	cluster.AwaitGone(t, stale)
	awaitWebhooksLoaded(t)
}

// awaitWebhooksLoaded waits until the API server has loaded webhooks that were published anew.
func awaitWebhooksLoaded(t *testing.T) {
	t.Helper()
	user := cluster.TenantUser(t)
	harness.Eventually(t, func() error {
		return harness.Denied(user.Create(t.Context(), harness.NewNamespace(nil), client.DryRunAll))
	})
}

func TestConfigurationNamesTheWebhookConfiguration(t *testing.T) {
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) {
		declared := v1beta2.WebhookConfiguration{Name: "renamed"}
		declared.Labels = pairs{"team": "platform"}
		// The managers' --webhook-url takes the place of this address.
		declared.Client.URL = new(cluster.Managers[0].Port.HTTPS())
		spec.Admission = &v1beta2.AdmissionConfiguration{Validating: &v1beta2.ValidatingAdmission{WebhookConfiguration: declared}}
	})
	published := validatingWebhooks(t)
	harness.WantEqual(t, len(published), 1)
	harness.WantEqual(t, published[0].Name+" "+published[0].Labels["team"], "renamed platform")
	harness.WantEqual(t, published[0].OwnerReferences, nil)
	harness.WantEqual(t, published[0].Annotations["projectcapsule.dev/admission-state-hash"] != "", true)
	awaitWebhooksLoaded(t)
}

// It runs alone, so that every call that the managers count is its own.
func TestARequestMeetsAtMostOneCallOfEachPhase(t *testing.T) {
	team := cluster.NewTeam(t)
	frozen := harness.NewNamespace(pairs{harness.CordonLabel: "true"})
	harness.Must(t, team.Owner.Create(t.Context(), frozen))
	everyRule := pairs{harness.ManagedByLabel: "controller", rulePromoteLabel: "true"}
	callsFor := func(object client.Object) int {
		before := webhookCalls(t)
		_ = team.Owner.Create(t.Context(), object, client.DryRunAll)
		return webhookCalls(t) - before
	}
	cluster.AwaitTenant(t, team.Tenant, frozen.Name)

	harness.WantEqual(t, callsFor(harness.NewConfigMap(team.Namespace.Name)), 0)
	harness.WantEqual(t, callsFor(newAccount(team.Namespace, nil)), 0)
	harness.WantEqual(t, callsFor(newAccount(team.Namespace, everyRule)), 1)
	harness.WantEqual(t, callsFor(newAccount(frozen, everyRule)), 1)
	harness.WantEqual(t, callsFor(harness.NewNamespace(nil)), 2)
}

func TestWritesDuringAnOutageAreCaughtUpOn(t *testing.T) {
	team := cluster.NewTeam(t)
	configuration := activeConfiguration()
	volume := newVolume(team.Namespace.Name)
	for _, manager := range cluster.Managers {
		manager.Stop()
	}
	func() {
		defer func() {
			for _, manager := range cluster.Managers {
				manager.Start(t)
			}
		}()
		// Neither meets a webhook that fails closed.
		harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), volume))
		harness.Must(t, cluster.ClusterAdmin.Edit(t, configuration, func() { configuration.Spec.ProtectedNamespaceRegex = "(" }))
	}()

	ready := func() string { return harness.Condition(configuration.Status.Conditions, "Ready") }
	harness.AwaitValue(t, &cluster, configuration, ready, "False/Failed")
	harness.AwaitValue(t, &cluster, volume, func() string { return volume.Labels[harness.TenantLabel] }, team.Tenant.Name)
	harness.Must(t, cluster.ClusterAdmin.Edit(t, configuration, func() { configuration.Spec.ProtectedNamespaceRegex = "" }))
	harness.AwaitValue(t, &cluster, configuration, ready, "True/Succeeded")
	wantMember(t, team.Owner.CreateNamespace(t, "recovered"), team.Tenant)
}

// webhookCalls counts admission calls. It leaves out conversions, which the API server asks for in the background.
func webhookCalls(t *testing.T) int {
	t.Helper()
	metrics := cluster.ManagerMetrics(t)
	const total = "controller_runtime_webhook_requests_total"
	return int(harness.SumMetric(t, metrics, total) - harness.SumMetric(t, metrics, total, `webhook="/convert"`))
}
