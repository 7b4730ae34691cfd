package faults

import (
	"errors"
	"strings"
	"testing"

	registration "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// revoke replaces the team's owner and cordons the Tenant, and waits until both are in force in the team's namespace.
func revoke(t *testing.T, m harness.Team, also func()) {
	t.Helper()
	harness.Must(t, cluster.ClusterAdmin.Edit(t, m.Tenant, func() {
		m.Tenant.Spec.Owners[0].Name, m.Tenant.Spec.Cordoned = "successor", true
		also()
	}))
	awaitRevoked(t, m)
}

func awaitRevoked(t *testing.T, m harness.Team) {
	t.Helper()
	harness.Eventually(t, func() error {
		return harness.Equal(m.Owner.May(t, authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: m.Namespace.Name}), false)
	})
	cluster.AwaitLabel(t, m.Namespace, harness.CordonLabel, "true")
}

func TestRevocationWithMoreMetadataThanAStatusHolds(t *testing.T) {
	t.Parallel()
	m := cluster.NewTeam(t)
	for range 15 {
		m.Owner.CreateNamespace(t, m.Tenant.Name)
	}
	revoke(t, m, func() {
		m.Tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{
			AdditionalMetadata: &v1beta2.Metadata{Annotations: map[string]string{"large": strings.Repeat("x", 100_000)}},
		}
	})
	cluster.AwaitTenant(t, m.Tenant, m.Namespace.Name)
	harness.WantEqual(t, m.Tenant.Status.Truncated, []string{"spaces.metadata"})

	// The status no longer says what was applied, and it is removed all the same.
	cluster.EditTenant(t, m.Tenant, func() { m.Tenant.Spec.NamespaceOptions = nil })
	harness.AwaitValue(t, &cluster, m.Namespace, func() int { return len(m.Namespace.Annotations["large"]) }, 0)
}

func TestRevocationWhileAnotherWebhookHangs(t *testing.T) {
	t.Parallel()
	m := cluster.NewTeam(t)
	reached, release := holdBindings(t, m.Namespace.Name)
	harness.Must(t, cluster.ClusterAdmin.Edit(t, m.Tenant, func() {
		m.Tenant.Spec.Owners = append(m.Tenant.Spec.Owners, v1beta2.OwnerSpec{Owner: v1beta2.Owner{Subject: harness.Group("more")}})
	}))
	harness.Eventually(t, reached)
	revoke(t, m, func() {})
	// Other Tenants are served as well, before the webhook's 30 seconds are up.
	cluster.NewTeam(t)
	harness.Must(t, cluster.Refresh(t, m.Tenant))
	harness.WantEqual(t, m.Tenant.Status.ObservedGeneration, 1)
	release()
	removeWebhook(t, m.Namespace.Name)
}

func TestAStatusThatIsRefusedShowsAsNotReady(t *testing.T) {
	t.Parallel()
	m := cluster.NewTeam(t)
	name := m.Tenant.Name
	refusal := harness.Parse[*registration.ValidatingAdmissionPolicy](`{metadata: {name: ` + name + `}, spec: {
		matchConstraints: {resourceRules: [{operations: [UPDATE], apiGroups: [capsule.clastix.io], apiVersions: [v1beta2],
			resources: [tenants/status], resourceNames: [` + name + `]}]},
		validations: [{expression: "object.status.state == 'Active'"}]}}`)
	binding := harness.Parse[*registration.ValidatingAdmissionPolicyBinding](`{metadata: {name: ` + name + `},
		spec: {policyName: ` + name + `, validationActions: [Deny]}}`)
	cluster.Create(t, refusal, binding)
	harness.Eventually(t, func() error {
		cordoned := m.Tenant.DeepCopy()
		cordoned.ResourceVersion, cordoned.Status.State = "", "Cordoned"
		return harness.Failed(cluster.ClusterAdmin.Status().Patch(t.Context(), cordoned, client.Merge, client.DryRunAll), "ValidatingAdmissionPolicy")
	})

	revoke(t, m, func() {})
	awaitFailure(t, untyped("Tenant", name), "refuses the new status")
	harness.Must(t, errors.Join(cluster.ClusterAdmin.Delete(t.Context(), binding), cluster.ClusterAdmin.Delete(t.Context(), refusal)))
}
