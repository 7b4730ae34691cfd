package tenancy

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestEventSaysWhoDidWhatInWhichTenant(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	event := cluster.AwaitEvent(t, team.Namespace, "Normal Mutated TenantAssigned")
	harness.WantEqual(t, event.Namespace, metav1.NamespaceDefault)
	harness.WantEqual(t, event.Regarding.Kind, "Namespace")
	harness.WantEqual(t, event.Related.Kind+" "+event.Related.Name, "Tenant "+team.Tenant.Name)
	harness.WantEqual(t, event.ReportingController+" "+event.ReportingInstance, "controller.projectcapsule.dev capsule-admission")
	harness.WantEqual(t, event.Labels,
		pairs{"projectcapsule.dev/tenant": team.Tenant.Name, "capsule.clastix.io/managed-by": team.Tenant.Name})
	harness.WantEqual(t, event.Annotations["audit.projectcapsule.dev/username"], team.Owner.Subject.Name)
	harness.WantEqual(t, event.Annotations["audit.projectcapsule.dev/request-uid"] != "", true)
}

func TestDryRunsAndRepeatsMakeNoFurtherEvents(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t, withQuota(1))
	dry, repeated := harness.NewNamespace(nil), harness.NewNamespace(nil)
	for range 10 {
		harness.WantDenied(t, team.Owner.Create(t.Context(), dry, client.DryRunAll))
		harness.WantDenied(t, team.Owner.Create(t.Context(), repeated))
	}
	cluster.AwaitEvent(t, repeated, "Warning ValidationDenied Overprovisioned")
	harness.Consistently(t, func() error {
		if events := cluster.EventsAbout(t, repeated); len(events) > len(cluster.Managers) {
			return fmt.Errorf("one denial, repeated, made %d events", len(events))
		}
		return harness.Equal(cluster.EventsAbout(t, dry), nil)
	})
}

func TestADeniedCordonIsNotRecorded(t *testing.T) {
	t.Parallel()
	tenant := cluster.CreateTenant(t, cluster.TenantUser(t).Subject)
	invalid := tenant.DeepCopy()
	invalid.Spec.Cordoned = true
	invalid.Spec.Owners[0].Kind, invalid.Spec.Owners[0].Name = v1beta2.ServiceAccountOwner, "unqualified"
	harness.WantDenied(t, cluster.ClusterAdmin.Patch(t.Context(), invalid, client.MergeFrom(tenant)), "spec.owners[0].name")
	harness.Consistently(t, func() error { return harness.Equal(cluster.EventsAbout(t, tenant), nil) })
	cluster.EditTenant(t, tenant, func() { tenant.Spec.Cordoned = true })
	cluster.AwaitEvent(t, tenant, "Normal Cordoned Cordoned")
}

func TestEventsGoToTheConfiguredNamespace(t *testing.T) {
	audit := cluster.ClusterAdmin.CreateNamespace(t, "audit")
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) { spec.Events.Namespace = audit.Name })
	user := cluster.TenantUser(t)
	grantOnNamespaces(t, user)
	harness.WantDenied(t, user.Touch(t, audit))
	harness.WantEqual(t, cluster.AwaitEvent(t, audit, "Warning ValidationDenied ReasonNamespacePatch").Namespace, audit.Name)
}
