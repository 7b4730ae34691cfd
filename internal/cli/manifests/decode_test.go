package manifests_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

func TestTypesAndLabels(t *testing.T) {
	const partial = "*v1.PartialObjectMetadata"
	for _, test := range []struct{ apiVersion, kind, rest, want string }{
		{"capsule.clastix.io/v1beta2", "Tenant", "spec: {}", "*v1beta2.Tenant"},
		{"capsule.clastix.io/v1beta2", "TenantOwner", "spec: {kind: User, name: alice}", "*v1beta2.TenantOwner"},
		{"capsule.clastix.io/v1beta2", "CapsuleConfiguration", "spec: {}", "*v1beta2.CapsuleConfiguration"},
		{"capsule.clastix.io/v1beta1", "ProxySetting", "spec: {subjects: [{kind: User, name: bob}]}", "*v1beta1.ProxySetting"},
		{"v1", "Namespace", "", "*v1.Namespace"},
		{"v1", "ServiceAccount", "", "*v1.ServiceAccount"},
		{"rbac.authorization.k8s.io/v1", "ClusterRole", "rules: []", "*v1.ClusterRole"},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {group: example.com}", "*v1.CustomResourceDefinition"},
		{"storage.k8s.io/v1", "StorageClass", "fromANewerRelease: 1", "*v1.StorageClass"},
		{"v1", "Secret", "data: {key: 'ENC[AES256_GCM,data:x]'}", partial},
		{"v1", "Status", "", partial},
		{"kyverno.io/v1", "ClusterPolicy", "spec: {anything: 1}", partial},
		{"minio.min.io/v2", "Tenant", "spec: {pools: []}", partial},
		{"example.com/v1", "AllowList", "spec: {}", partial},
	} {
		t.Run(test.apiVersion+" "+test.kind, func(t *testing.T) {
			document := readOne(t, fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: x, labels: {team: oil}}\n%s", test.apiVersion,
				test.kind, test.rest))
			wantError(t, document.Err(), "")
			object := document.Object
			apiVersion, kind := object.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind()
			if fmt.Sprintf("%T", object) != test.want || apiVersion != test.apiVersion || kind != test.kind ||
				object.GetLabels()["team"] != "oil" {
				t.Errorf("got %#v, want a labelled %s with its type", object, test.want)
			}
		})
	}
}

func TestDefaults(t *testing.T) {
	tenant, _ := validObjects(t,
		tenantHead+"spec: {owners: [{kind: User, name: a}, {kind: User, name: b, clusterRoles: []}]}")[0].(*v1beta2.Tenant)
	if owners := tenant.Spec.Owners; !slices.Equal(owners[0].ClusterRoles, []string{"admin", "capsule-namespace-deleter"}) ||
		len(owners[1].ClusterRoles) > 0 {
		t.Errorf("got the owners %+v, want the default roles for the first only", owners)
	}
	if labels := validObjects(t, namespace("oil-dev"))[0].GetLabels(); labels["kubernetes.io/metadata.name"] != "oil-dev" {
		t.Errorf("the Namespace has the labels %v, want its name among them", labels)
	}
}

func TestJSONIsWhatAWebhookWouldGet(t *testing.T) {
	const owner = "spec: {owners: [{kind: User, name: a}], unknown: 1}\nstatus: {size: 1}\n"
	for _, test := range []struct{ name, text, want, unwanted string }{
		{"defaulted and pruned", tenantHead + owner, `"clusterRoles":["admin",`, `"unknown"`},
		{"without a status", tenantHead + owner, `"kind":"Tenant"`, `"status"`},
		{"converted", strings.Replace(tenantHead, "v1beta2", "v1beta1", 1) + owner, `"apiVersion":"capsule.clastix.io/v1beta2"`,
			`"preserved"`},
		{"a Namespace", namespace("a, namespace: b"), `"kubernetes.io/metadata.name":"a"`, `"namespace"`},
		{"another kind", widgetHead + "spec: {on: 010}", `"spec":{"true":8}`, `"status"`},
		{"an integer with a point", `{` + typeJSON + `"metadata": {}, "spec": {"namespaceOptions": {"quota": 3.0}}}`, `"quota":3}`, `3.0`},
	} {
		if got := string(readOne(t, test.text).JSON); !strings.Contains(got, test.want) || strings.Contains(got, test.unwanted) {
			t.Errorf("%s: got %s, want it with %s and without %s", test.name, got, test.want, test.unwanted)
		}
	}
}

func TestProblems(t *testing.T) {
	const role = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: 'a:b'}\n"
	typed := func(apiVersion, kind string) string {
		return "metadata: {name: x}\napiVersion: " + apiVersion + "\nkind: " + kind + "\n"
	}
	for _, test := range []struct{ name, text, want string }{
		{"none", tenantHead + "spec: {cordoned: yes, namespaceOptions: {quota: 0x10}}", ""},
		{"none in a role", role + "rules: [{verbs: [get]}]", ""},
		{"generated name", "{apiVersion: v1, kind: Namespace, metadata: {generateName: a-}}", ""},
		{"enum", tenantHead + "spec:\n  owners:\n  - name: a\n    kind: user\n",
			`<stdin>:7: Tenant "oil": spec.owners[0].kind: Unsupported value: "user"`},
		{"late in a list", tenantHead + "spec:\n  owners:\n" + strings.Repeat("  - {kind: User, name: a}\n", 20) + "  - {name: a}\n",
			`:26: Tenant "oil": spec.owners[20].kind: Required`},
		{"minimum", tenantHead + "spec:\n  namespaceOptions:\n    quota: 0\n",
			`:6: Tenant "oil": spec.namespaceOptions.quota: Invalid value: 0`},
		{"boolean for a string", tenantHead + "spec:\n  nodeSelector:\n    a.b/gpu: no\n",
			`:6: Tenant "oil": spec.nodeSelector.a.b/gpu: Invalid value: "boolean"`},
		{"number for a label", "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n  labels: {v: 1}\n",
			`:5: Namespace "a": metadata.labels: expected string, found number`},
		{"type in a role", role + "rules: {}", `:4: ClusterRole "a:b": rules: expected array, found object`},
		{"name", namespace("Oil"), `:3: Namespace "Oil": metadata.name: Invalid value`},
		{"rule of v1beta1", strings.Replace(tenantHead, "v1beta2", "v1beta1", 1), `:1: Tenant "oil": spec.owners: Required value`},
		{"no name", "apiVersion: v1\nkind: Namespace\n", `:1: Namespace "": metadata.name: Required value`},
		{"misspelled field", tenantHead + "spec:\n  owners:\n  - kind: User\n    name: a\n    clusterRole: [x]\n",
			`:8: Tenant "oil": spec.owners[0].clusterRole: unknown field; did you mean "clusterRoles"?`},
		{"field in another case", tenantHead + "spec: {Owners: []}", `spec.Owners: unknown field; did you mean "owners"?`},
		{"field like no other", tenantHead + "spec: {}\nowners: []",
			`:5: Tenant "oil": owners: unknown field; known here: apiVersion, kind, metadata, spec, status`},
		{"field below a key with dots",
			tenantHead + "spec:\n  rules:\n  - enforce:\n      metadata:\n      - kinds: [Pod]\n        labels:\n" +
				"          a.b/c: {requird: true}\n",
			`:10: Tenant "oil": spec.rules[0].enforce.metadata[0].labels.a.b/c.requird: unknown field; did you mean "required"?`},
		{"field of metadata", strings.Replace(tenantHead, "oil", "oil, lables: {}", 1) + "spec: {}",
			`metadata.lables: unknown field; did you mean "labels"?`},
		{"field of a role", role + "rules:\n- verb: [get]\n", `:5: ClusterRole "a:b": rules[0].verb: unknown field; did you mean "verbs"?`},
		{"own kind misspelled", typed("capsule.clastix.io/v1beta2", "Tennant"),
			`:3: Tennant "x": kind: unknown kind in capsule.clastix.io; did you mean "Tenant"?`},
		{"own version", typed("capsule.clastix.io/v1alpha1", "Tenant"),
			`:2: Tenant "x": apiVersion: a Tenant is served as capsule.clastix.io/v1beta2, not capsule.clastix.io/v1alpha1`},
		{"own group without a version", typed("capsule.clastix.io", "Tenant"), "is served as capsule.clastix.io/v1beta2"},
		{"own group misspelled", typed("capsule.clastics.io/v1beta2", "Tenant"), "is served as capsule.clastix.io/v1beta2"},
		{"RBAC in the core group", typed("v1", "RoleBinding"), "is served as rbac.authorization.k8s.io/v1"},
		{"RBAC of old", typed("rbac.authorization.k8s.io/v1beta1", "Role"), "is served as rbac.authorization.k8s.io/v1,"},
	} {
		t.Run(test.name, func(t *testing.T) {
			document := readOne(t, test.text)
			wantError(t, document.Err(), test.want)
			if len(document.Problems) > 1 {
				t.Errorf("one fault gave several problems: %v", document.Problems)
			}
		})
	}
}
