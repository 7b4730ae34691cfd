// Package rules tests a Tenant's spec.rules from outside, through a real API server.
package rules

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{WithoutProxies: true}) }

// Spelled out, because other programs depend on these exact strings.
const (
	managedRules = "capsule-managed-rules"
	promoteLabel = "projectcapsule.dev/promote"
)

type pairs = map[string]string

// newTeam returns a team whose Tenant has the rules.
func newTeam(t *testing.T, rules string, changes ...func(*v1beta2.Tenant)) harness.Team {
	t.Helper()
	withRules := func(tenant *v1beta2.Tenant) { tenant.Spec.Rules = harness.Parse[[]v1beta2.Rule](rules) }
	return cluster.NewTeam(t, append(changes, withRules)...)
}

func newLabelledMap(labels pairs) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: harness.Labelled("", labels)}
}

func newPod(spec string) *corev1.Pod {
	return &corev1.Pod{Spec: harness.Parse[corev1.PodSpec]("{" + spec + "}")}
}

func newService(spec string) *corev1.Service {
	service := &corev1.Service{Spec: harness.Parse[corev1.ServiceSpec]("{" + spec + "}")}
	if service.Spec.Ports == nil {
		service.Spec.Ports = []corev1.ServicePort{{Port: 80}}
	}
	return service
}

func externalName(host string) *corev1.Service {
	return newService("type: ExternalName, externalName: " + host)
}

func newIngress(spec string) *networkingv1.Ingress {
	return &networkingv1.Ingress{Spec: harness.Parse[networkingv1.IngressSpec]("{" + spec + "}")}
}

func newCustomObject(apiVersion, kind, spec string) *unstructured.Unstructured {
	return harness.Parse[*unstructured.Unstructured](fmt.Sprintf(`{apiVersion: %s, kind: %s, spec: {%s}}`, apiVersion, kind, spec))
}

func setRules(t *testing.T, team harness.Team, rules string) {
	t.Helper()
	cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.Rules = harness.Parse[[]v1beta2.Rule](rules) })
}

func ruleStatusOf(team harness.Team) *v1beta2.RuleStatus {
	return &v1beta2.RuleStatus{ObjectMeta: harness.NamedIn(team.Namespace.Name, managedRules)}
}

// awaitRuleStatus waits for the managed RuleStatus to hold that many rules, with its generation in the state "status/reason".
func awaitRuleStatus(t *testing.T, team harness.Team, rules int, state string) *v1beta2.RuleStatus {
	t.Helper()
	object := ruleStatusOf(team)
	harness.AwaitValue(t, &cluster, object, func() string {
		return fmt.Sprint(len(object.Spec), harness.Condition(object.Status.Conditions, "Ready"),
			object.Generation-object.Status.ObservedGeneration)
	}, fmt.Sprint(rules, state, 0))
	return object
}

const (
	succeeded = "True/Succeeded"
	failed    = "False/Failed"
)

const audited = "Normal RuleAudit NamespaceRuleAudit"
