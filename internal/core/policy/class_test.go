package policy_test

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

var classes = []metav1.ObjectMeta{{Name: "standard"}, {Name: "listed"}, {Name: "fast-ssd"}, {Name: "gold", Labels: labels.Set{"tier": "gold"}}, {}}

func classPolicy(defaultClass string, listed []string, pattern string, selected labels.Set) *v1beta2.ClassPolicy {
	return &v1beta2.ClassPolicy{Default: defaultClass, ClassSelection: v1beta2.ClassSelection{
		AllowList: v1beta2.AllowList{Allowed: listed, AllowedRegex: pattern}, LabelSelector: metav1.LabelSelector{MatchLabels: selected},
	}}
}

var declarers = map[string]func(*v1beta2.ClassPolicy) v1beta2.TenantSpec{
	"storageclasses":  func(p *v1beta2.ClassPolicy) v1beta2.TenantSpec { return v1beta2.TenantSpec{StorageClasses: p} },
	"priorityclasses": func(p *v1beta2.ClassPolicy) v1beta2.TenantSpec { return v1beta2.TenantSpec{PriorityClasses: p} },
	"runtimeclasses":  func(p *v1beta2.ClassPolicy) v1beta2.TenantSpec { return v1beta2.TenantSpec{RuntimeClasses: p} },
	"deviceclasses": func(p *v1beta2.ClassPolicy) v1beta2.TenantSpec {
		return v1beta2.TenantSpec{DeviceClasses: &p.ClassSelection}
	},
	"ingressclasses": func(p *v1beta2.ClassPolicy) v1beta2.TenantSpec {
		return v1beta2.TenantSpec{IngressOptions: &v1beta2.IngressOptions{AllowedClasses: p}}
	},
	"gatewayclasses": func(p *v1beta2.ClassPolicy) v1beta2.TenantSpec {
		return v1beta2.TenantSpec{GatewayOptions: &v1beta2.GatewayOptions{AllowedClasses: p}}
	},
}

// compile declares a policy for one kind of class.
func compile(resource string, declared *v1beta2.ClassPolicy) *policy.Class {
	spec := declarers[resource](declared)
	kind := slices.IndexFunc(policy.ClassKinds, func(kind policy.ClassKind) bool { return kind.Resource.Resource == resource })
	return new(policy.Compiler).Classes(&spec)[policy.ClassKinds[kind].Resource]
}

func allowedBy(class *policy.Class) []string {
	var names []string
	for _, object := range classes {
		if class.Allows(object.Name, object.Labels) {
			names = append(names, object.Name)
		}
	}
	return names
}

func TestWhichClassesPass(t *testing.T) {
	all, listed, gold := []string{"standard", "listed", "fast-ssd", "gold", ""}, []string{"listed"}, labels.Set{"tier": "gold"}
	for name, c := range map[string]struct {
		resource string
		declared *v1beta2.ClassPolicy
		want     []string
	}{
		"no policy":                    {"storageclasses", nil, all},
		"the default":                  {"storageclasses", classPolicy("standard", nil, "", nil), all[:1]},
		"a pattern":                    {"priorityclasses", classPolicy("", nil, "ssd", nil), all[2:3]},
		"a selector":                   {"ingressclasses", classPolicy("", nil, "", gold), all[3:4]},
		"all ways add up":              {"gatewayclasses", classPolicy("standard", listed, "ssd", gold), all[:4]},
		"a runtime list":               {"runtimeclasses", classPolicy("", listed, "", nil), listed},
		"a runtime default alone":      {"runtimeclasses", classPolicy("standard", nil, "", nil), all},
		"a device pattern":             {"deviceclasses", classPolicy("", nil, "ssd", nil), all[2:3]},
		"an invalid runtime pattern":   {"runtimeclasses", classPolicy("", nil, "(", nil), nil},
		"an invalid runtime selector":  {"runtimeclasses", classPolicy("", nil, "", labels.Set{"not valid": ""}), nil},
		"a list beside a bad selector": {"storageclasses", classPolicy("", listed, "", labels.Set{"not valid": ""}), listed},
	} {
		if got := allowedBy(compile(c.resource, c.declared)); !slices.Equal(got, c.want) {
			t.Errorf("%s allows %q, want %q", name, got, c.want)
		}
	}
}

func TestAnEmptyPolicyIsOpenOnlyForRuntimesAndDevices(t *testing.T) {
	for _, kind := range policy.ClassKinds {
		spec := declarers[kind.Resource.Resource](&v1beta2.ClassPolicy{})
		compiled := new(policy.Compiler).Classes(&spec)
		open := slices.Contains([]schema.GroupResource{
			{Group: "node.k8s.io", Resource: "runtimeclasses"}, {Group: "resource.k8s.io", Resource: "deviceclasses"},
		}, kind.Resource)
		if allowed := allowedBy(compiled[kind.Resource]); len(compiled) != 1 || (allowed != nil) != open {
			t.Errorf("%s: %d policies, which allow %q", kind.Resource, len(compiled), allowed)
		}
	}
}

func TestPoliciesWithOneDescriptionAllowTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		anyClass := rapid.Custom(func(t *rapid.T) *policy.Class {
			return compile(rapid.SampledFrom([]string{"storageclasses", "runtimeclasses"}).Draw(t, "kind"), classPolicy(
				rapid.SampledFrom([]string{"", "standard"}).Draw(t, "default"),
				rapid.SampledFrom([][]string{nil, {"listed", "gold"}, {"listed gold"}}).Draw(t, "listed"),
				rapid.SampledFrom([]string{"", "ssd"}).Draw(t, "pattern"),
				rapid.SampledFrom([]labels.Set{nil, {"tier": "gold"}, {"not valid": ""}}).Draw(t, "selected")))
		})
		described := map[string][]string{}
		for _, class := range rapid.SliceOfN(anyClass, 10, 20).Draw(t, "policies") {
			if earlier, seen := described[class.String()]; seen && !slices.Equal(earlier, allowedBy(class)) {
				t.Fatalf("%s allows both %q and %q", class, earlier, allowedBy(class))
			}
			described[class.String()] = allowedBy(class)
		}
	})
}
