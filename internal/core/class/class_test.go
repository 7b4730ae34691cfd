package class_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/class"
)

func parse[T any](t *testing.T, format string, args ...any) *T {
	t.Helper()
	object := new(T)
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, format, args...), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func effective(t *testing.T, template, own string) class.Effective {
	t.Helper()
	tenant := parse[v1beta2.Tenant](t, "{metadata: {name: shop}, spec: {%s}}", own)
	before := tenant.DeepCopy()
	got := class.Of(tenant, []*tenure.TenantClass{
		parse[tenure.TenantClass](t, "{metadata: {name: standard}, spec: {default: true, template: {%s}}}", template),
	})
	if !equality.Semantic.DeepEqual(before, tenant) {
		t.Error("the Tenant was changed")
	}
	return got
}

func TestMerging(t *testing.T) {
	for name, c := range map[string]struct{ template, own, want string }{
		"a scalar wins": {"namespaceOptions: {quota: 3}, cordoned: true", "namespaceOptions: {quota: 5}", "namespaceOptions: {quota: 5}, cordoned: true"},
		"maps join":     {"nodeSelector: {a: b, c: d}", "nodeSelector: {c: e}", "nodeSelector: {a: b, c: e}"},
		"lists add up":  {"imagePullPolicies: [Always]", "imagePullPolicies: [Never, Always]", "imagePullPolicies: [Always, Never]"},
		"the name fills in": {
			`owners: [{kind: Group, name: "{{ tenant.name }}-owners", clusterRoles: [admin]}]`, "",
			"owners: [{kind: Group, name: shop-owners, clusterRoles: [admin]}]",
		},
		"an item of the same name wins": {
			"namespaces: [{name: a, labels: {x: b, z: c}}, {name: b}]", "namespaces: [{name: a, labels: {x: d}}]",
			"namespaces: [{name: a, labels: {x: d, z: c}}, {name: b}]",
		},
		"a quota erases nothing else": {
			"rules: [{quota: [{name: main, hard: {cpu: 1, memory: 1Gi}}]}]", "rules: [{quota: [{name: main, hard: {cpu: 8}}]}]",
			"rules: [{quota: [{name: main, hard: {cpu: 8, memory: 1Gi}}]}, {}]",
		},
		"data may be a number, and has defaults": {
			`data: {count: 2, zone: a}, namespaceOptions: {quota: "{{ tenant.data.count }}"}`, "data: {count: 7}",
			"data: {count: 7, zone: a}, namespaceOptions: {quota: 7}",
		},
		"data stays text": {
			`owners: [{kind: User, name: "{{ tenant.data.lead }}", clusterRoles: [view]}]`, `data: {lead: 'a"}, {"name": "b'}`,
			`data: {lead: 'a"}, {"name": "b'}, owners: [{kind: User, name: 'a"}, {"name": "b', clusterRoles: [view]}]`,
		},
		"data stands for itself in a pattern": {
			`containerRegistries: {allowedRegex: "^{{ tenant.data.host }}$"}`, "data: {host: a.b}",
			`data: {host: a.b}, containerRegistries: {allowedRegex: '^a\.b$'}`,
		},
	} {
		got, want := effective(t, c.template, c.own), parse[v1beta2.TenantSpec](t, "{%s}", c.want)
		if got.Err != nil || !equality.Semantic.DeepEqual(*want, got.Tenant.Spec) {
			t.Errorf("%s: %v: %s", name, got.Err, cmp.Diff(*want, got.Tenant.Spec))
		}
	}
}

func TestAClassThatDoesNotFit(t *testing.T) {
	for template, want := range map[string]string{
		`nodeSelector: {a: "{{ tenant.data.zone }}"}`: "the Tenant has no spec.data.zone",
		`nodeSelector: {a: "{{ tenant.owner }}"}`:     "only {{ tenant.name }} and",
		"ownrs: []":        "a Tenant has no such field",
		"cordoned: often":  "spec.template.cordoned",
		"className: other": "a class cannot have a class",
	} {
		if got := effective(t, template, "preventDeletion: true"); got.Err == nil || !strings.Contains(got.Err.Error(), want) || !got.Tenant.Spec.PreventDeletion {
			t.Errorf("%s: got %v, want %q and the Tenant's own spec", template, got.Err, want)
		}
	}
	if got := effective(t, "cordoned: true", "className: other"); !errors.Is(got.Err, class.ErrMissing) || got.Tenant.Spec.Cordoned {
		t.Errorf("the default stood in for a named class: %v", got.Err)
	}
}

func TestOrigins(t *testing.T) {
	got := effective(t, "owners: [{kind: User, name: a}], namespaceOptions: {quota: 3}", "owners: [{kind: User, name: b}]")
	for path, want := range map[string]string{
		"spec.owners[0].name":         "TenantClass/standard spec.template.owners[0].name",
		"spec.owners[1]":              "Tenant/shop spec.owners[0]",
		"spec.namespaceOptions.quota": "TenantClass/standard spec.template.namespaceOptions.quota",
	} {
		if origin := got.Declaration(path); origin != want {
			t.Errorf("%s: got %q, want %q", path, origin, want)
		}
	}
}
