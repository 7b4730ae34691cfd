package tenancy

import (
	"slices"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	admitted(t, cluster.ClusterAdmin.List(t.Context(), &list, client.MatchingLabels{"projectcapsule.dev/created-by": "controller"}))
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

func TestOtherConfigurationsAreIgnored(t *testing.T) {
	t.Parallel()
	other := &v1beta2.CapsuleConfiguration{ObjectMeta: harness.Named(harness.UniqueName("other"))}
	other.Spec.ProtectedNamespaceRegex = ".*"
	admitted(t, cluster.ClusterAdmin.Create(t.Context(), other))
	owner, tenant := newTenant(t)
	wantMember(t, owner.CreateNamespace(t, "unprotected"), tenant)
	admitted(t, cluster.Refresh(t, other))
	harness.WantEqual(t, other.Status.Conditions, nil)
}

func TestDeletedConfigurationComesBackWithDefaults(t *testing.T) {
	// This restores the administrator afterwards.
	cluster.Configure(t, func(*v1beta2.CapsuleConfigurationSpec) {})
	configuration := activeConfiguration()
	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), configuration))
	harness.AwaitValue(t, &cluster, configuration, func() string { return condition(configuration.Status.Conditions, "Ready") }, "True/Succeeded")
	harness.WantEqual(t, configuration.Spec.Users, []v1beta2.Subject{harness.Group("projectcapsule.dev")})
	harness.WantEqual(t, configuration.Spec.Administrators, nil)
	harness.WantEqual(t, configuration.Spec.CacheInvalidation, "1h")
	awaitGuarded(t)
}

func TestWebhookConfigurationIsRepaired(t *testing.T) {
	published := validatingWebhooks(t)
	harness.WantEqual(t, len(published), 1)
	current := published[0].DeepCopy()
	awaitPublished := func() {
		t.Helper()
		harness.AwaitValue(t, &cluster, current, func() []admissionregistrationv1.ValidatingWebhook { return current.Webhooks }, published[0].Webhooks)
	}

	admitted(t, cluster.ClusterAdmin.Edit(t, current, func() { current.Webhooks = current.Webhooks[:1] }))
	awaitPublished()
	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), current))
	awaitPublished()

	stale := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "stale", Labels: current.Labels}}
	admitted(t, cluster.ClusterAdmin.Create(t.Context(), stale))
	cluster.AwaitGone(t, stale)
	awaitGuarded(t)
}

// awaitGuarded waits until the API server has loaded webhooks that were published anew.
func awaitGuarded(t *testing.T) {
	t.Helper()
	user := cluster.TenantUser(t)
	harness.Eventually(t, func() error { return harness.Denied(user.Create(t.Context(), newNamespace(nil), client.DryRunAll)) })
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
	harness.WantEqual(t, published[0].OwnerReferences[0].Kind, "CapsuleConfiguration")
	harness.WantEqual(t, published[0].Annotations["projectcapsule.dev/admission-state-hash"] != "", true)
	awaitGuarded(t)
}

// It runs alone, so that every call that the managers count is its own.
func TestARequestMeetsAtMostOneCallOfEachPhase(t *testing.T) {
	team := newTeam(t)
	frozen := newNamespace(pairs{cordonLabel: "true"})
	admitted(t, team.owner.Create(t.Context(), frozen))
	everyRule := pairs{managedByLabel: "controller", rulePromoteLabel: "true"}
	callsFor := func(object client.Object) int {
		before := webhookCalls(t)
		_ = team.owner.Create(t.Context(), object, client.DryRunAll)
		return webhookCalls(t) - before
	}
	cluster.AwaitTenant(t, team.tenant, frozen.Name)

	harness.WantEqual(t, callsFor(newConfigMap(team.namespace.Name)), 0)
	harness.WantEqual(t, callsFor(newAccount(team.namespace, nil)), 0)
	harness.WantEqual(t, callsFor(newAccount(team.namespace, everyRule)), 1)
	harness.WantEqual(t, callsFor(newAccount(frozen, everyRule)), 1)
	harness.WantEqual(t, callsFor(newNamespace(nil)), 2)
}

func TestWritesDuringAnOutageAreCaughtUpOn(t *testing.T) {
	team := newTeam(t)
	configuration := activeConfiguration()
	volume := newVolume(team.namespace.Name)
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
		admitted(t, cluster.ClusterAdmin.Create(t.Context(), volume))
		admitted(t, cluster.ClusterAdmin.Edit(t, configuration, func() { configuration.Spec.ProtectedNamespaceRegex = "(" }))
	}()

	ready := func() string { return condition(configuration.Status.Conditions, "Ready") }
	harness.AwaitValue(t, &cluster, configuration, ready, "False/Failed")
	harness.AwaitValue(t, &cluster, volume, func() string { return volume.Labels[tenantLabel] }, team.tenant.Name)
	admitted(t, cluster.ClusterAdmin.Edit(t, configuration, func() { configuration.Spec.ProtectedNamespaceRegex = "" }))
	harness.AwaitValue(t, &cluster, configuration, ready, "True/Succeeded")
	wantMember(t, team.owner.CreateNamespace(t, "recovered"), team.tenant)
}
