package isolation_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/isolation"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// nodes has "in", which is in the pool oil, and no other.
type nodes struct{ policy.Cluster }

func (nodes) Metadata(_ schema.GroupResource, name string) *metav1.ObjectMeta {
	if name != "in" {
		return nil
	}
	return &metav1.ObjectMeta{Labels: map[string]string{"pool": "oil"}}
}

func parse[T any](t *testing.T, text string, into T) T {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), into); err != nil {
		t.Fatal(err)
	}
	return into
}

func TestWhatKeepsANamespaceFromBeingIsolated(t *testing.T) {
	const privileged, template = `containers: [{name: a, securityContext: {privileged: true}}]`, `{metadata: {name: x}, spec: {template: {spec: {%s}}}}`
	binding := func(place, role, subject string) string {
		return `{metadata: {` + place + `}, roleRef: {kind: ClusterRole, name: ` + role + `}, subjects: [` + subject + `]}`
	}
	const own, foreign, here = `{kind: ServiceAccount, namespace: a, name: runner}`, `{kind: ServiceAccount, namespace: b, name: runner}`, `namespace: a, name: b`
	for name, c := range map[string]struct{ tenant, kind, object, binding, want string }{
		"nothing":                    {},
		"a plain Deployment":         {kind: "Deployment", object: fmt.Sprintf(template, `containers: [{name: a}]`)},
		"a privileged one":           {kind: "Deployment", object: fmt.Sprintf(template, privileged), want: `the Deployment "x" has spec.template.spec: violates PodSecurity "baseline:latest": privileged`},
		"a CronJob":                  {kind: "CronJob", object: `{spec: {jobTemplate: ` + fmt.Sprintf(template, `hostPID: true`) + `}}`, want: "host namespaces"},
		"a PodTemplate":              {kind: "PodTemplate", object: `{template: {spec: {hostPID: true}}}`, want: "host namespaces"},
		"a Pod":                      {kind: "Pod", object: `{spec: {` + privileged + `}}`, want: "privileged"},
		"under its Tenant's level":   {tenant: `namespaceOptions: {additionalMetadata: {labels: {pod-security.kubernetes.io/enforce: privileged}}}`, kind: "Pod", object: `{spec: {` + privileged + `}}`},
		"a system priority":          {kind: "DaemonSet", object: fmt.Sprintf(template, `priorityClassName: system-node-critical`), want: "a system-* priority class"},
		"under a policy for it":      {tenant: `priorityClasses: {allowedRegex: ^system-}`, kind: "DaemonSet", object: fmt.Sprintf(template, `priorityClassName: system-node-critical`)},
		"an external IP":             {kind: "Service", object: `{spec: {externalIPs: [192.0.2.1]}}`, want: "spec.externalIPs[0]"},
		"one that a rule allows":     {tenant: `rules: [{enforce: {action: allow, services: {externalIPs: {cidrs: [192.0.2.1]}}}}]`, kind: "Service", object: `{spec: {externalIPs: [192.0.2.1]}}`},
		"a conflicting selector":     {tenant: `nodeSelector: {pool: oil}`, kind: "Job", object: fmt.Sprintf(template, `nodeSelector: {pool: gas}`), want: "spec.nodeSelector[pool]"},
		"a Pod on another node":      {tenant: `nodeSelector: {pool: oil}`, kind: "Pod", object: `{spec: {nodeName: out}}`, want: `"out" is not among the nodes`},
		"one that has ended":         {tenant: `nodeSelector: {pool: oil}`, kind: "Pod", object: `{spec: {nodeName: out}, status: {phase: Succeeded}}`},
		"one on its own node":        {tenant: `nodeSelector: {pool: oil}`, kind: "Pod", object: `{spec: {nodeName: in}}`},
		"what another policy denies": {tenant: `containerRegistries: {allowed: [a]}`, kind: "Pod", object: `{spec: {containers: [{name: a, image: b/c}]}}`},

		"a runner":                 {binding: binding(here, "pods", own), want: `the ServiceAccount "system:serviceaccount:a:runner" may create Pods by the role "pods"`},
		"an operator":              {binding: binding(`name: b`, "jobs", own), want: "may create Pods"},
		"one that works elsewhere": {binding: binding(`namespace: b, name: b`, "pods", own), want: "may create Pods"},
		"all of its accounts":      {binding: binding(here, "pods", `{kind: Group, name: "system:serviceaccounts:a"}`), want: "may create Pods"},
		"all accounts":             {binding: binding(`name: b`, "pods", `{kind: Group, name: "system:serviceaccounts"}`), want: "may create Pods"},
		"a runner from outside":    {binding: binding(here, "pods", foreign), want: "may create Pods"},
		"an owner from outside":    {binding: binding(`namespace: a, name: "capsule:managed:1"`, "pods", foreign)},
		"an operator of all":       {binding: binding(`name: b`, "pods", foreign)},
		"one that only reads":      {binding: binding(here, "reader", own)},
		"a person":                 {binding: binding(here, "pods", `{kind: User, name: ann}`)},
	} {
		m := model.New(model.Manager, model.Settings{})
		m.SetConfiguration(parse(t, `{status: {defaultPodSecurity: privileged}}`, &v1beta2.CapsuleConfiguration{}))
		m.SetTenant(parse(t, `{metadata: {name: oil}, spec: {`+c.tenant+`}}`, &v1beta2.Tenant{}))
		m.SetNamespace(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a", OwnerReferences: []metav1.OwnerReference{m.Tenant("oil").OwnerReference()}}})
		for role, rule := range map[string]string{
			"pods": `apiGroups: [""], resources: [pods], verbs: [create]`, "jobs": `apiGroups: [batch], resources: [jobs], verbs: ["*"]`,
			"reader": `apiGroups: ["*"], resources: ["*"], verbs: [get]`,
		} {
			m.SetClusterRole(parse(t, `{metadata: {name: `+role+`}, rules: [{`+rule+`}]}`, &rbacv1.ClusterRole{}))
		}
		m.SetRoleBinding(parse(t, c.binding, &rbacv1.RoleBinding{}))

		got, err := isolation.NewAssessment(m.Model, m.Tenant("oil"), "a").Obstacle(nodes{}, func(kind schema.GroupVersionKind) ([]metav1.Object, error) {
			switch {
			case kind.Kind != c.kind:
				return nil, nil
			case kind.Kind == "PodTemplate":
				return []metav1.Object{parse(t, c.object, &corev1.PodTemplate{})}, nil
			}
			return []metav1.Object{parse(t, c.object, policy.NewObject(kind.GroupKind()))}, nil
		})
		if err != nil || (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}
