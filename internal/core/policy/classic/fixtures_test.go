package classic_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/classic"
)

// cluster has the same classes of every kind: plain, gold with the label tier=gold, and standard, its default.
type cluster struct{}

func (cluster) Metadata(_ schema.GroupResource, name string) *metav1.ObjectMeta {
	return map[string]*metav1.ObjectMeta{
		"plain": {}, "gold": {Labels: map[string]string{"tier": "gold"}},
		"standard": {Annotations: map[string]string{
			"storageclass.kubernetes.io/is-default-class": "true", "ingressclass.kubernetes.io/is-default-class": "true",
		}},
	}[name]
}

func (cluster) PriorityClass(name string) *schedulingv1.PriorityClass {
	return map[string]*schedulingv1.PriorityClass{
		"plain": {}, "standard": {GlobalDefault: true},
		"gold": {ObjectMeta: metav1.ObjectMeta{Name: "gold"}, Value: 7, PreemptionPolicy: new(corev1.PreemptNever)},
	}[name]
}

func (cluster) Volume(name string) *corev1.PersistentVolume {
	of := func(tenant string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Labels: map[string]string{v1beta2.TenantLabel: tenant}}
	}
	claimed := corev1.PersistentVolumeSpec{ClaimRef: &corev1.ObjectReference{Name: "data", UID: "1"}}
	return map[string]*corev1.PersistentVolume{
		"ours": {ObjectMeta: of("oil")}, "theirs": {ObjectMeta: of("gas"), Spec: claimed}, "unlabelled": {}, "just-bound": {Spec: claimed},
	}[name]
}

// admission is one request, in YAML.
type admission struct {
	// spec is the Tenant's, and old is empty on create.
	spec, old, object string
	// mutated is the object after defaulting, if that changes it.
	mutated string
	// denied has "<reason> <field>" for each violation.
	denied []string
	// says is part of the violations' text or of a warning.
	says string
}

func compile(t *testing.T, spec string) (policy.Checks, policy.WebhookScope, policy.Compiler) {
	t.Helper()
	tenant := &v1beta2.Tenant{ObjectMeta: metav1.ObjectMeta{Name: "oil"}}
	if err := yaml.UnmarshalStrict([]byte(spec), &tenant.Spec); err != nil {
		t.Fatal(err)
	}
	var c policy.Compiler
	checks := classic.Compile(&c, tenant, c.Classes(&tenant.Spec))
	return checks, checks.WebhookScope(), c
}

func decode(t *testing.T, kind schema.GroupKind, text string) metav1.Object {
	t.Helper()
	if text == "" {
		return nil
	}
	object := policy.NewObject(kind)
	if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func admit(t *testing.T, kindName string, cases map[string]admission) {
	t.Helper()
	kind := schema.ParseGroupKind(kindName)
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			checks, _, _ := compile(t, test.spec)
			request := &policy.Request{Tenant: "oil", Kind: kind.WithVersion("v1"), Old: decode(t, kind, test.old), New: decode(t, kind, test.object), Cluster: cluster{}}
			checks.Mutate(request)
			if test.mutated == "" {
				test.mutated = test.object
			}
			want, _ := yaml.Marshal(decode(t, kind, test.mutated))
			got, _ := yaml.Marshal(request.New)
			if difference := cmp.Diff(string(want), string(got)); difference != "" {
				t.Errorf("mutation (-want +got):\n%s", difference)
			}

			outcome := checks.Validate(request)
			var denied []string
			text := strings.Join(outcome.Warnings.Strings(), "\n")
			for _, violation := range append(outcome.Violations, checks.ValidatePodTemplate(request)...) {
				denied, text = append(denied, violation.Reason+" "+violation.Field), text+violation.Detail
			}
			if difference := cmp.Diff(test.denied, denied, cmpopts.EquateEmpty()); difference != "" {
				t.Errorf("violations (-want +got):\n%s", difference)
			}
			if !strings.Contains(text, test.says) || (len(outcome.Warnings) > 0 && test.says == "") {
				t.Errorf("want %q, got %q", test.says, text)
			}
		})
	}
}
