package rules_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
)

func TestSelection(t *testing.T) {
	found := effective(t, `{namespaceSelector: {}, enforce: {action: allow}}, {permissions: {}}, {namespaceSelector: {matchLabels: {env: dev}}, enforce: {action: allow}},
		{namespaceSelector: {matchLabels: {env: prod}}, enforce: {}, quota: [{name: a}]}, {enforce: {action: audit}}`)
	want := read(t, `[{enforce: {action: allow}}, {enforce: {action: deny}}, {enforce: {action: audit}}]`, &[]v1beta2.RuleBody{})
	if difference := cmp.Diff(*want, found.Bodies); difference != "" {
		t.Errorf("(-want +got):\n%s", difference)
	}
}

func TestWebhookScope(t *testing.T) {
	const validating, writing = `labels: {a: {required: true}}`, `labels: {a: {default: b}}`
	for block, want := range map[string]policy.WebhookScope{
		`services: {types: [NodePort]}`:                                                                                          {},
		`workloads: {qosClasses: [Guaranteed]}`:                                                                                  {ValidatesPods: true},
		`workloads: {resources: {` + oneCPU + `}}`:                                                                               {ValidatesPods: true, MutatesPods: true},
		`metadata: [{kinds: [Pod], ` + validating + `}]`:                                                                         {ValidatesPods: true},
		`metadata: [{kinds: [Pod], ` + writing + `}]`:                                                                            {MutatesPods: true},
		`metadata: [{kinds: [Secret], ` + validating + `}]`:                                                                      {ValidatesAll: true},
		`metadata: [{kinds: ["Se*"], ` + writing + `}]`:                                                                          {MutatesAll: true},
		`metadata: [{apiGroups: ["*"], kinds: [Pod], ` + validating + `}]`:                                                       {ValidatesAll: true},
		`metadata: [{kinds: [Namespace, Service], labels: {a: {required: true, default: b}}}]`:                                   {},
		`metadata: [{apiGroups: [gateway.networking.k8s.io/v1], kinds: [HTTPRoute], labels: {a: {required: true, default: b}}}]`: {MutatesAll: true},
	} {
		if set, _ := compile(t, enforce("allow", block)); set.Checks().WebhookScope() != want {
			t.Errorf("%s has the scope %+v, want %+v", block, set.Checks().WebhookScope(), want)
		}
	}
}

func TestTemplates(t *testing.T) {
	namespace := read(t, `{name: oil-a, uid: u, annotations: {note: "x\"]}, {exp: .*", kubectl.kubernetes.io/last-applied-configuration: a}}`, &metav1.ObjectMeta{})
	owners := *read(t, `[{kind: User, name: alice, clusterRoles: [view, admin]}]`, &[]v1beta2.Owner{})
	for text, want := range map[string]string{
		`{{ .tenant.metadata.name }}.{{ .namespace.metadata.name }}.{{ .tenant.spec.data.domain }}`: "oil.oil-a.oil.example",
		`{{ .namespace.metadata.annotations.note }}`:                                                `x"]}, {exp: .*`,
		`{{ keys .tenant.metadata .namespace.metadata .namespace.metadata.annotations }}`:           "[name annotations name note]",
		`{{ .tenant.status.size }} {{ .namespace.status.phase }} {{ .namespace.kind }}`:             "4 Active Namespace",
		`{{ range .tenant.rbac }}{{ .Kind }} {{ .Name }} {{ .Roles }};{{ end }}`:                    "Group ops [edit];ServiceAccount system:serviceaccount:a:ci [edit];ServiceAccount system:serviceaccount:b:ci [edit];User alice [admin edit view];",
	} {
		tenant := tenantWith(t, scheduling("allow", `{exact: ['`+text+`']}`))
		read(t, `{status: {size: 4}, spec: {additionalRoleBindings: [{clusterRoleName: edit, subjects: [{kind: User, name: alice}, {kind: Group, name: ops},
			{kind: ServiceAccount, namespace: a, name: ci}, {kind: ServiceAccount, namespace: b, name: ci}]}]}}`, tenant)
		found, err := rules.Compile(&policy.Compiler{}, tenant).For(namespace, rules.NewContext(tenant, owners))
		if err != nil {
			t.Fatal(err)
		}
		if difference := cmp.Diff([]v1beta2.Matcher{{Exact: []string{want}}}, found.Bodies[0].Enforce.Workloads.Schedulers); difference != "" {
			t.Errorf("%s (-want +got):\n%s", text, difference)
		}
	}
}

func TestEveryStringIsRendered(t *testing.T) {
	const rule = `{audience: [{kind: User, name: T}], enforce: {action: deny,
		workloads: {registries: [{exact: [T], exp: T, policy: [T]}], qosClasses: [T], schedulers: [{exp: T}]},
		services: {externalNames: {hostnames: [{exp: T}]}}, ingress: {types: [Route], hostnames: [{exp: T}]},
		metadata: [{apiGroups: [T], kinds: [T], labels: {T: {values: [{exp: T}]}}, annotations: {a: {default: T, managed: T}}}]}}`
	found := effective(t, strings.ReplaceAll(rule, "T", `"{{ .tenant.metadata.name }}"`))
	want := read(t, strings.ReplaceAll(rule, "T", "oil"), &v1beta2.RuleBody{})
	if difference := cmp.Diff(*want, found.Bodies[0]); difference != "" {
		t.Errorf("(-want +got):\n%s", difference)
	}
}

func TestARenderedKeyCannotReplaceAnother(t *testing.T) {
	runRows(t, "ConfigMap.v1", map[string]row{"required": {
		rules: labelling("allow", `prod: {required: true}, "{{ .namespace.metadata.labels.env }}": {}`), object: `{}`, denied: says("[prod]: is required"),
	}})
}

func TestRulesThatCannotBeRendered(t *testing.T) {
	const elsewhere = `{namespaceSelector: {matchLabels: {env: dev}}, enforce: {workloads: {schedulers: [{exact: ["{{ .nothing }}"]}]}}},`
	for list, want := range map[string]string{
		elsewhere: "<nil>",
		elsewhere + scheduling("deny", `{exact: ["{{ .namespace.metadata.labels.team }}"]}`): `spec.rules[1].enforce.workloads.schedulers[0].exact[0]: template:`,
		scheduling("deny", `{exp: '{{ b64dec "KA==" }}'}`):                                   "missing closing )",
		scheduling("deny", `{exp: '{{ "" }}'}`):                                              "give exact, exp or both",
		scheduling("deny", `{exact: ["{{"]}`):                                                "unclosed action",
		`{namespaceSelector: {matchLabels: {"not a key": a}}, enforce: {}}`:                  "<nil>",
	} {
		set, _ := compile(t, list)
		if _, err := set.For(production, rules.NewContext(tenantWith(t, list), nil)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %q", list, err, want)
		}
	}
}

func TestUnavailableRulesRefuseAllButARelease(t *testing.T) {
	checks, request := rules.Unavailable(errors.New("the cause")).Checks, create(t, "ConfigMap.v1", `{}`)
	request.Old = request.New
	row{denied: says("the cause")}.expect(t, checks.Validate(request))
	request.Releasing = true
	row{}.expect(t, checks.Validate(request))
}

func TestManagedValuesMustSettle(t *testing.T) {
	managing := func(selector, keys string) string {
		return `{namespaceSelector: {` + selector + `}, enforce: {metadata: [{kinds: [Namespace], labels: {` + keys + `}}]}},`
	}
	for list, settles := range map[string]bool{
		managing("", `a: {managed: b}`) + managing("matchLabels: {a: b}", `c: {managed: d}`): true,
		managing("matchExpressions: [{key: a, operator: DoesNotExist}]", `a: {managed: b}`):  false,
		managing("", `env: {managed: "{{ .namespace.metadata.labels.env }}x"}`):              false,
	} {
		set, _ := compile(t, list)
		if err := set.CheckSettles(production, rules.NewContext(tenantWith(t, list), nil)); (err == nil) != settles {
			t.Errorf("%s gave %v", list, err)
		}
	}
}
