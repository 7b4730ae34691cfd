// Package rules tests a Tenant's spec.rules from outside, through a real API server.
package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{WithoutProxies: true}) }

// Spelled out, because other programs depend on these exact strings.
const (
	managedRules   = "capsule-managed-rules"
	managedByLabel = "projectcapsule.dev/managed-by"
	tenantLabel    = "capsule.clastix.io/tenant"
	promoteLabel   = "projectcapsule.dev/promote"
	holdFinalizer  = "example.com/hold"
)

type pairs = map[string]string

// read takes YAML, in which tabs may indent flow style.
func read[T any](t *testing.T, text string) (value T) {
	t.Helper()
	admitted(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", " ")), &value))
	return value
}

// team is a Ready Tenant with one owner and one Ready namespace.
type team struct {
	owner     *harness.User
	tenant    *v1beta2.Tenant
	namespace *corev1.Namespace
}

func newTeam(t *testing.T, rules string, changes ...func(*v1beta2.Tenant)) team {
	t.Helper()
	owner := cluster.TenantUser(t)
	withRules := func(tenant *v1beta2.Tenant) { tenant.Spec.Rules = read[[]v1beta2.Rule](t, rules) }
	return team{owner: owner, tenant: cluster.CreateTenant(t, owner.Subject, append(changes, withRules)...)}.in(t, nil)
}

// in returns the team in a new namespace with those labels, once its owner can create Pods there.
func (tm team) in(t *testing.T, labels pairs) team {
	t.Helper()
	tm.tenant, tm.namespace = tm.tenant.DeepCopy(), newNamespace(labels)
	admitted(t, tm.owner.Create(t.Context(), tm.namespace))
	harness.Eventually(t, func() error {
		return tm.owner.Get(t.Context(), client.ObjectKey{Namespace: tm.namespace.Name, Name: "default"}, &corev1.ServiceAccount{})
	})
	return tm
}

func (tm team) setRules(t *testing.T, rules string) {
	t.Helper()
	cluster.EditTenant(t, tm.tenant, func() { tm.tenant.Spec.Rules = read[[]v1beta2.Rule](t, rules) })
}

// try creates the object as a dry run by the owner.
func (tm team) try(t *testing.T, object client.Object) error {
	t.Helper()
	return tm.owner.Create(t.Context(), object, client.DryRunAll)
}

func (tm team) meta() metav1.ObjectMeta {
	return harness.NamedIn(tm.namespace.Name, harness.UniqueName("object"))
}

func (tm team) configMap(labels pairs) *corev1.ConfigMap {
	object := &corev1.ConfigMap{ObjectMeta: tm.meta()}
	object.Labels = labels
	return object
}

func (tm team) pod(t *testing.T, spec string) *corev1.Pod {
	t.Helper()
	return &corev1.Pod{ObjectMeta: tm.meta(), Spec: read[corev1.PodSpec](t, "{"+spec+"}")}
}

func (tm team) service(t *testing.T, spec string) *corev1.Service {
	t.Helper()
	service := &corev1.Service{ObjectMeta: tm.meta(), Spec: read[corev1.ServiceSpec](t, "{"+spec+"}")}
	if service.Spec.Ports == nil {
		service.Spec.Ports = []corev1.ServicePort{{Port: 80}}
	}
	return service
}

func (tm team) ruleStatus() *v1beta2.RuleStatus {
	return &v1beta2.RuleStatus{ObjectMeta: harness.NamedIn(tm.namespace.Name, managedRules)}
}

// awaitRuleStatus waits for the managed RuleStatus to hold that many rules, with its generation in the state "status/reason".
func (tm team) awaitRuleStatus(t *testing.T, rules int, state string) *v1beta2.RuleStatus {
	t.Helper()
	object := tm.ruleStatus()
	harness.AwaitValue(t, &cluster, object, func() string {
		return fmt.Sprint(len(object.Spec), readiness(object.Status.Conditions), object.Generation-object.Status.ObservedGeneration)
	}, fmt.Sprint(rules, state, 0))
	return object
}

const (
	succeeded = "True/Succeeded"
	failed    = "False/Failed"
)

func readiness(conditions []metav1.Condition) string {
	if ready := meta.FindStatusCondition(conditions, "Ready"); ready != nil {
		return string(ready.Status) + "/" + ready.Reason
	}
	return ""
}

func newNamespace(labels pairs) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: harness.UniqueName("space"), Labels: labels}}
}

// setLabel removes the label for the value "-".
func setLabel(t *testing.T, user *harness.User, object client.Object, key, value string) error {
	t.Helper()
	return user.Edit(t, object, func() {
		labels := pairs{}
		maps.Copy(labels, object.GetLabels())
		if labels[key] = value; value == "-" {
			delete(labels, key)
		}
		object.SetLabels(labels)
	})
}

func admitted(t *testing.T, err error) {
	t.Helper()
	harness.Must(t, err)
}

// awaitOnEachReplica waits until a check holds several times running, since the managers answer in turn.
func awaitOnEachReplica(t *testing.T, check func() error) {
	t.Helper()
	harness.Eventually(t, func() error {
		for range 2 * len(cluster.Managers) {
			if err := check(); err != nil {
				return err
			}
		}
		return nil
	})
}

func awaitLabel(t *testing.T, object client.Object, key, want string) {
	t.Helper()
	harness.AwaitValue(t, &cluster, object, func() string { return object.GetLabels()[key] }, want)
}

func eventsAbout(t *testing.T, object client.Object) []eventsv1.Event {
	t.Helper()
	var events eventsv1.EventList
	admitted(t, cluster.ClusterAdmin.List(t.Context(), &events, client.MatchingFields{"regarding.name": object.GetName()}))
	return events.Items
}

// awaitEvent takes the event as "type action reason".
func awaitEvent(t *testing.T, object client.Object, want string) (found eventsv1.Event) {
	t.Helper()
	harness.Eventually(t, func() error {
		events := eventsAbout(t, object)
		i := slices.IndexFunc(events, func(event eventsv1.Event) bool { return event.Type+" "+event.Action+" "+event.Reason == want })
		if i < 0 {
			return fmt.Errorf("no event %q among %v", want, events)
		}
		found = events[i]
		return nil
	})
	return found
}

// refusedWithEvent creates the object in earnest, since a dry run leaves no event.
func (tm team) refusedWithEvent(t *testing.T, object client.Object, reason string, parts ...string) {
	t.Helper()
	harness.WantDenied(t, tm.owner.Create(t.Context(), object), parts...)
	awaitEvent(t, object, "Warning ValidationDenied "+reason)
}

const audited = "Normal RuleAudit NamespaceRuleAudit"
