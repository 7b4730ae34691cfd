package conversion_test

import (
	"errors"
	"strings"
	"testing"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/conversion"
)

const roles = v1beta1.RolesAnnotationPrefix

func parse[T any](t *testing.T, apiVersion, fields string) *T {
	t.Helper()
	object := new(T)
	fields = strings.NewReplacer("ROLES/", roles, "C/", "capsule.clastix.io/").Replace(fields)
	if err := yaml.UnmarshalStrict([]byte("{apiVersion: "+apiVersion+", kind: Tenant, "+fields+"}"), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestAnnotationsBecomeFields(t *testing.T) {
	for name, c := range map[string]struct{ written, want string }{
		"no roles named": {
			`spec: {owners: [{kind: User, name: a}]}`,
			`spec: {owners: [{kind: User, name: a}]}`,
		},
		"roles by position": {
			`metadata: {annotations: {ROLES/0: "", ROLES/1: "view, edit", ROLES/2: stray}}, spec: {owners: [{kind: User, name: a}, {kind: Group, name: b}]}`,
			`spec: {owners: [{kind: User, name: a, clusterRoles: []}, {kind: Group, name: b, clusterRoles: [view, edit]}]}`,
		},
		"roles by name, which win": {
			`metadata: {annotations: {ROLES/0: admin, ROLES/user.ann__AT__corp.io: view}}, spec: {owners: [{kind: User, name: Ann@corp.io}]}`,
			`spec: {owners: [{kind: User, name: Ann@corp.io, clusterRoles: [view]}]}`,
		},
		"switches on": {
			`metadata: {annotations: {C/cordon: "true", C/protected: "no", C/deny-wildcard: "false", own: x}}`,
			`metadata: {annotations: {own: x}}, spec: {cordoned: true, preventDeletion: true, ingressOptions: {allowWildcardHostnames: true}}`,
		},
		"switches off": {`metadata: {annotations: {C/cordon: "false", C/deny-wildcard: "true"}}`, ``},
		"forbidden keys": {
			`metadata: {annotations: {C/forbidden-namespace-labels: "a,b", C/forbidden-namespace-annotations-regexp: "^c"}}, spec: {namespaceOptions: {}}`,
			`spec: {namespaceOptions: {forbiddenLabels: {denied: [a, b]}, forbiddenAnnotations: {deniedRegex: "^c"}}}`,
		},
		"forbidden keys without namespaceOptions": {
			`metadata: {annotations: {C/forbidden-namespace-labels: a}}`, `metadata: {annotations: {C/forbidden-namespace-labels: a}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			assertSame(t, through[v1beta2.Tenant](t, parse[v1beta1.Tenant](t, older, c.written), newer),
				parse[v1beta2.Tenant](t, newer, c.want))
		})
	}
}

func TestEdits(t *testing.T) {
	const two = `spec: {owners: [{kind: User, name: a, clusterRoles: [edit], labels: {of: a}}, {kind: User, name: b, clusterRoles: [view]}]}`
	const ownerA = `{kind: User, name: a, clusterRoles: [edit], labels: {of: a}}`
	for name, c := range map[string]struct {
		stored string
		edit   func(*v1beta1.Tenant)
		want   string
	}{
		"other roles": {
			two, func(old *v1beta1.Tenant) { old.Annotations[roles+"1"] = "x,y" },
			`spec: {owners: [` + ownerA + `, {kind: User, name: b, clusterRoles: [x, "y"]}]}`,
		},
		"roles no longer named": {
			two, func(old *v1beta1.Tenant) { delete(old.Annotations, roles+"1") },
			`spec: {owners: [` + ownerA + `, {kind: User, name: b}]}`,
		},
		"an owner removed, and the annotations renumbered": {
			two, func(old *v1beta1.Tenant) { old.Spec.Owners, old.Annotations[roles+"0"] = old.Spec.Owners[1:], "x" },
			`spec: {owners: [{kind: User, name: b, clusterRoles: [x]}]}`,
		},
		"a successor gets the roles of its position, and nothing that was preserved": {
			two, func(old *v1beta1.Tenant) { old.Spec.Owners[0].Name = "c" },
			`spec: {owners: [{kind: User, name: c, clusterRoles: [edit]}, {kind: User, name: b, clusterRoles: [view]}]}`,
		},
		"a group of a user's name is another owner": {
			two, func(old *v1beta1.Tenant) { old.Spec.Owners[0].Kind = v1beta2.GroupOwner },
			`spec: {owners: [{kind: Group, name: a, clusterRoles: [edit]}, {kind: User, name: b, clusterRoles: [view]}]}`,
		},
		"blocks removed": {
			`spec: {storageClasses: {allowed: [a], default: d}, priorityClasses: {allowed: [a]}, namespaceOptions: {quota: 1, forbiddenLabels: {denied: [a]}}}`,
			func(old *v1beta1.Tenant) { old.Spec = v1beta1.TenantSpec{} },
			`spec: {storageClasses: {default: d}}`,
		},
		"switches removed": {
			`spec: {cordoned: true, preventDeletion: true, ingressOptions: {allowWildcardHostnames: true}}`,
			func(old *v1beta1.Tenant) { old.Annotations = nil },
			`spec: {ingressOptions: {}}`,
		},
		"the preserved fields themselves": {
			`spec: {forceTenantPrefix: true}`,
			func(old *v1beta1.Tenant) { old.Preserved.Spec = v1beta2.TenantSpec{Rules: []v1beta2.Rule{{}}} },
			`spec: {forceTenantPrefix: true}`,
		},
	} {
		for way, update := range updates {
			t.Run(name+"/"+way, func(t *testing.T) {
				stored := parse[v1beta2.Tenant](t, newer, c.stored)
				edited := conversion.ToV1beta1(stored)
				c.edit(edited)
				assertSame(t, update(t, *edited, stored), parse[v1beta2.Tenant](t, newer, c.want))
			})
		}
	}
}

func TestAnnotationsAtTheirSizeLimit(t *testing.T) {
	stored := parse[v1beta2.Tenant](t, newer, `spec: {cordoned: true, owners: [{kind: User, name: a, clusterRoles: [view]}]}`)
	stored.Annotations = map[string]string{"a": strings.Repeat("x", apivalidation.TotalAnnotationSizeLimitB-1)}
	old := conversion.ToV1beta1(stored)
	if err := apivalidation.ValidateAnnotationsSize(old.Annotations); err != nil {
		t.Fatal(err)
	}
	assertSame(t, through[v1beta2.Tenant](t, old, newer), stored)
	if _, err := conversion.Restore(stored, stored); !errors.Is(err, conversion.ErrTooLarge) {
		t.Fatalf("an update gave %v", err)
	}
}

func TestRefusals(t *testing.T) {
	const head = `"metadata":{"name":"oil"},"kind":"Tenant","apiVersion":"capsule.clastix.io/`
	unreadable, err := conversion.Convert([]byte(`{`+head+`v1beta2","status":{"size":4294967296}}`), older)
	if err != nil {
		t.Fatalf("a stored Tenant must always convert: %v", err)
	}
	for name, c := range map[string]struct{ object, want string }{
		"an unreadable Tenant": {string(unreadable), "fix the Tenant through v1beta2"},
		"a mistyped field":     {`{` + head + `v1beta1","preserved":{"spec":{"rules":1}}}`, "preserved.spec.rules"},
		"another version":      {`{` + head + `v1"}`, "there is no conversion"},
		"no boolean": {
			`{"kind":"Tenant","apiVersion":"capsule.clastix.io/v1beta1","metadata":{"annotations":{"capsule.clastix.io/cordon":"yes"}}}`,
			`metadata.annotations[capsule.clastix.io/cordon]: Invalid value: "yes": must be "true" or "false"`,
		},
	} {
		if _, err := conversion.Convert([]byte(c.object), newer); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
