package tenancy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func eventsAbout(t *testing.T, namespace, name string) []eventsv1.Event {
	t.Helper()
	var events eventsv1.EventList
	admitted(t, cluster.ClusterAdmin.List(t.Context(), &events, client.InNamespace(namespace), client.MatchingFields{"regarding.name": name}))
	return events.Items
}

// awaitEvent waits for an event about the named object, given as "type action reason".
func awaitEvent(t *testing.T, namespace, name, want string) (found eventsv1.Event) {
	t.Helper()
	harness.Eventually(t, func() error {
		var seen []string
		for _, found = range eventsAbout(t, namespace, name) {
			if seen = append(seen, found.Type+" "+found.Action+" "+found.Reason); slices.Contains(seen, want) {
				return nil
			}
		}
		return fmt.Errorf("the events about %s are %q, without %q", name, seen, want)
	})
	return found
}

func awaitEventMentioning(t *testing.T, name string) {
	t.Helper()
	harness.Eventually(t, func() error {
		var events eventsv1.EventList
		admitted(t, cluster.ClusterAdmin.List(t.Context(), &events))
		if !slices.ContainsFunc(events.Items, func(event eventsv1.Event) bool { return strings.Contains(event.Note, name) }) {
			return fmt.Errorf("no event mentions %s", name)
		}
		return nil
	})
}

func TestEventSaysWhoDidWhatInWhichTenant(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	event := awaitEvent(t, metav1.NamespaceDefault, team.namespace.Name, "Normal Mutated TenantAssigned")
	harness.WantEqual(t, event.Regarding.Kind, "Namespace")
	harness.WantEqual(t, event.Related.Kind+" "+event.Related.Name, "Tenant "+team.tenant.Name)
	harness.WantEqual(t, event.ReportingController+" "+event.ReportingInstance, "controller.projectcapsule.dev capsule-admission")
	harness.WantEqual(t, event.Labels, pairs{"projectcapsule.dev/tenant": team.tenant.Name, "capsule.clastix.io/managed-by": team.tenant.Name})
	harness.WantEqual(t, event.Annotations["audit.projectcapsule.dev/username"], team.owner.Subject.Name)
	harness.WantEqual(t, event.Annotations["audit.projectcapsule.dev/request-uid"] != "", true)
}

func TestDryRunsAndRepeatsMakeNoFurtherEvents(t *testing.T) {
	t.Parallel()
	team := newTeam(t, withQuota(1))
	dry, repeated := newNamespace(nil), newNamespace(nil)
	for range 10 {
		harness.WantDenied(t, team.owner.Create(t.Context(), dry, client.DryRunAll))
		harness.WantDenied(t, team.owner.Create(t.Context(), repeated))
	}
	awaitEvent(t, metav1.NamespaceDefault, repeated.Name, "Warning ValidationDenied Overprovisioned")
	harness.Consistently(t, func() error {
		if events := eventsAbout(t, metav1.NamespaceDefault, repeated.Name); len(events) > len(cluster.Managers) {
			return fmt.Errorf("one refusal, repeated, made %d events", len(events))
		}
		return harness.Equal(eventsAbout(t, metav1.NamespaceDefault, dry.Name), nil)
	})
}

func TestARefusedCordonIsNotRecorded(t *testing.T) {
	t.Parallel()
	tenant := cluster.CreateTenant(t, cluster.TenantUser(t).Subject)
	invalid := tenant.DeepCopy()
	invalid.Spec.Cordoned = true
	invalid.Spec.Owners[0].Kind, invalid.Spec.Owners[0].Name = v1beta2.ServiceAccountOwner, "unqualified"
	harness.WantDenied(t, cluster.ClusterAdmin.Patch(t.Context(), invalid, client.MergeFrom(tenant)), "spec.owners[0].name")
	harness.Consistently(t, func() error { return harness.Equal(eventsAbout(t, metav1.NamespaceDefault, tenant.Name), nil) })
}

func TestEventsGoToTheConfiguredNamespace(t *testing.T) {
	audit := cluster.ClusterAdmin.CreateNamespace(t, "audit")
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) { spec.Events.Namespace = audit.Name })
	harness.WantDenied(t, touch(t, cluster.TenantUser(t), audit))
	awaitEvent(t, audit.Name, audit.Name, "Warning ValidationDenied ReasonNamespacePatch")
}
