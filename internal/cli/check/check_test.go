package check_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/check"
	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/proxy"
)

const (
	capsule = "capsule.clastix.io/v1beta2"
	rbac    = "rbac.authorization.k8s.io/v1"
	inOil   = "labels: {capsule.clastix.io/tenant: oil}"
)

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {%s}, %s}\n", apiVersion, kind, metadata, rest)
}

func config(spec string) string {
	return object(capsule, "CapsuleConfiguration", "name: default", "spec: {"+spec+"}")
}
func tenant(spec string) string        { return object(capsule, "Tenant", "name: oil", "spec: {"+spec+"}") }
func namespace(metadata string) string { return object("v1", "Namespace", metadata, "") }
func owner(kind, name string) string {
	return tenant(fmt.Sprintf("owners: [{kind: %s, name: '%s'}]", kind, name))
}

func granting(entry string) string {
	return object("capsule.clastix.io/v1beta1", "GlobalProxySettings", "name: shared",
		"spec: {rules: [{subjects: [{kind: Group, name: all}], clusterResources: [{"+entry+"}]}]}")
}

func options() snapshot.Options {
	features := proxy.DefaultOptions().Features
	return snapshot.Options{Override: func(settings *access.Settings) { *settings = features.Settings() }}
}

func run(t *testing.T, text string) (check.Report, *snapshot.Snapshot) {
	t.Helper()
	input, err := manifests.Read(manifests.Paths{Files: []string{"-"}, Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatal(err)
	}
	w := snapshot.FromManifests(input.Objects(), options())
	return check.Manifests(input.Documents, w, check.Target{}), w
}

// wantFindings compares the start of each finding.
func wantFindings(t *testing.T, report check.Report, want ...string) {
	t.Helper()
	var got []string
	matches, refused := len(report.All()) == len(want), 0
	for i, finding := range report.All() {
		got = append(got, fmt.Sprintf("%s %s %s", finding.Severity, finding.Rule, finding.Description()))
		matches = matches && strings.HasPrefix(got[i], want[i])
		if finding.Severity == check.Refused {
			refused++
		}
	}
	if !matches || report.Refused != refused || report.Warnings != len(report.Findings)-refused {
		t.Errorf("got %d refusals and %d warnings:\n%s\nwant:\n%s", report.Refused, report.Warnings, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

type scenario struct {
	name, text string
	want       []string
}

func when(name, text string, want ...string) scenario { return scenario{name, text, want} }

func runAll(t *testing.T, scenarios ...scenario) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			report, _ := run(t, s.text)
			wantFindings(t, report, s.want...)
		})
	}
}

func TestSchemaAndAdmission(t *testing.T) {
	runAll(t,
		when("clean", tenant("")),
		when("unrelated", object("example.com/v1", "Tenant", "name: oil", "spec: {a: 1}")),
		when("a problem", owner("ServiceAccount", "robot"), `refused admission Tenant oil: spec.owners[0].name: Invalid value: "robot"`),
		when("a warning", config("userNames: [a]"), "warning admission CapsuleConfiguration default: spec.userNames: is deprecated"),
		when("an unknown field and a problem at once", tenant("cordon: true, nodeSelector: {'a b': c}"),
			`refused unknown-field Tenant oil: spec.cordon: unknown field; did you mean "cordoned"?`, "refused admission Tenant oil: spec.nodeSelector"),
		when("nothing that follows from a schema fault", tenant("owners: [{kind: User}, {kind: user, name: a}]"),
			"refused schema Tenant oil: spec.owners[0].name: Required", "refused schema Tenant oil: spec.owners[1].kind: Unsupported"),
		when("an unknown version", object("capsule.clastix.io/v1", "Tenant", "name: oil", ""), "refused schema Tenant oil: apiVersion"),
	)
}

func TestPatterns(t *testing.T) {
	runAll(t,
		when("anchored", tenant("namespaceOptions: {requiredMetadata: {labels: {env: '^(dev|prod)$', any: ''}}}")),
		when("half anchored", tenant("namespaceOptions: {requiredMetadata: {annotations: {a.b/env: '^dev|prod$'}}}"),
			`warning unanchored-pattern Tenant oil: spec.namespaceOptions.requiredMetadata.annotations[a.b/env]: "^dev|prod$" is not anchored`),
		when("in an allow list", tenant("ingressOptions: {allowedHostnames: {allowedRegex: example.com}}"),
			`warning admission Tenant oil: spec.ingressOptions.allowedHostnames.allowedRegex: "example.com" is not anchored`),
		when("one that forbids", config("protectedNamespaceRegex: '^kube-'")),
	)
}

func TestGrants(t *testing.T) {
	const selector = "selector: {matchLabels: {a: b}}"
	const entry = " GlobalProxySettings shared: spec.rules[0].clusterResources[0]: "
	policies := granting("apiGroups: [kyverno.io], resources: [clusterpolicies], " + selector)
	crd := object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: clusterpolicies.kyverno.io",
		"spec: {group: kyverno.io, scope: Cluster, names: {plural: clusterpolicies, kind: ClusterPolicy}, versions: [{name: v1, served: true}]}")
	setting := object("capsule.clastix.io/v1beta1", "ProxySetting", "name: s, namespace: dev",
		"spec: {subjects: [{kind: User, name: bob, clusterResources: [{apiGroups: [''], resources: [nodes], "+selector+"}]}]}")
	runAll(t,
		when("effective", granting("apiGroups: [''], resources: [nodes], "+selector)),
		when("an empty selector, once", granting("apiGroups: [''], resources: [nodes], selector: {}"), "warning admission"+entry+"opens nothing"),
		when("namespaced", granting("apiGroups: [''], resources: [pods], "+selector), "warning ineffective-grant"+entry+"matches no served"),
		when("without the CRD", policies, "warning ineffective-grant"+entry+"matches no served cluster-scoped resource that is built in or has its CRD in the input"),
		when("with the CRD", policies+crd),
		when("confined", tenant("")+namespace("name: dev, "+inOil)+setting, "warning ineffective-grant ProxySetting dev/s: spec.subjects[0].clusterResources[0]: is confined"),
		when("outside a Tenant", namespace("name: dev")+setting, "warning ineffective-grant ProxySetting dev/s: the namespace belongs to no Tenant"),
		when("in an unknown namespace", setting),
	)
}

func TestOwners(t *testing.T) {
	const (
		outside     = "warning outside-owner Tenant oil: spec.owners[0]: "
		unconfirmed = "note unconfirmed-owner Tenant oil: spec.owners[0]: "
		robot       = "system:serviceaccount:ci:robot"
	)
	staff, alice := config("users: [{kind: Group, name: staff}]"), owner("User", "alice")
	tenantOwner := func(rest string) string {
		return object(capsule, "TenantOwner", "name: alice", "spec: {kind: User, name: alice"+rest+"}")
	}
	runAll(t,
		when("by name", config("users: [{kind: User, name: alice}]")+alice),
		when("as anyone authenticated", config("users: [{kind: Group, name: 'system:authenticated'}]")+alice),
		when("as an administrator", config("administrators: [{kind: User, name: alice}]")+alice),
		when("through a TenantOwner", staff+tenantOwner("")+alice),
		when("a TenantOwner that does not aggregate", staff+tenantOwner(", aggregate: false"), "note unconfirmed-owner TenantOwner alice: spec: "),
		when("perhaps through a group", staff+alice,
			unconfirmed+`User "alice" is not declared a tenant user; it is one only if its credentials carry one of the groups staff`),
		when("no group could do", config("users: [{kind: User, name: bob}]")+alice, outside+`User "alice" is not a tenant user`),
		when("a declared group", staff+owner("Group", "staff")),
		when("another group", staff+owner("Group", "oil"), unconfirmed+`Group "oil" is not declared`),
		when("an ignored group", config("users: [{kind: Group, name: oil}], ignoreUserWithGroups: [oil]")+owner("Group", "oil"), outside+`Group "oil" is never`),
		when("an account through its group", config("users: [{kind: Group, name: 'system:serviceaccounts:ci'}]")+owner("ServiceAccount", robot)),
		when("an account in a Tenant", staff+owner("ServiceAccount", robot)+namespace("name: ci, "+inOil)),
		when("an account in a plain namespace", staff+owner("ServiceAccount", robot)+namespace("name: ci"), outside+"ServiceAccount"),
		when("an account in an unknown namespace", staff+owner("ServiceAccount", robot), unconfirmed+"ServiceAccount"),
		when("an account of kube-system", staff+owner("ServiceAccount", "system:serviceaccount:kube-system:a"), outside+`ServiceAccount "system:serviceaccount:kube-system:a" is never`),
	)
}

func TestRoles(t *testing.T) {
	binding := func(role string) string {
		return tenant("additionalRoleBindings: [{clusterRoleName: " + role + ", subjects: [{kind: Group, name: a}]}]")
	}
	local := object(rbac, "RoleBinding", "name: b", "roleRef: {kind: Role, name: deployer}")
	runAll(t,
		when("built in", binding("view")),
		when("in the input", binding("deployer")+object(rbac, "ClusterRole", "name: deployer", "")),
		when("absent", binding("deployer"), `warning unknown-role Tenant oil: spec.additionalRoleBindings[0].clusterRoleName: the ClusterRole "deployer" is neither`),
		when("of an owner", tenant("owners: [{kind: Group, name: projectcapsule.dev, clusterRoles: [edit, x]}]"), "warning unknown-role Tenant oil: spec.owners[0].clusterRoles[1]"),
		when("of a rule", tenant("rules: [{permissions: {bindings: [{clusterRoleName: x, subjects: [{kind: User, name: a}]}], promotions: [{clusterRoles: [view, z]}]}}]"),
			"warning unknown-role Tenant oil: spec.rules[0].permissions.bindings[0].clusterRoleName", "warning unknown-role Tenant oil: spec.rules[0].permissions.promotions[0].clusterRoles[1]"),
		when("of a TenantOwner", object(capsule, "TenantOwner", "name: a", "spec: {kind: User, name: a, clusterRoles: [x]}"), "warning unknown-role TenantOwner a: spec.clusterRoles[0]"),
		when("of the configuration", config("rbac: {promotionClusterRoles: [x]}"), "warning unknown-role CapsuleConfiguration default: spec.rbac.promotionClusterRoles[0]"),
		when("of a ClusterRoleBinding", object(rbac, "ClusterRoleBinding", "name: b", "roleRef: {kind: ClusterRole, name: x}"), "warning unknown-role ClusterRoleBinding b: roleRef.name"),
		when("a Role beside its binding", local+object(rbac, "Role", "name: deployer, namespace: default", "")),
		when("a Role elsewhere", local+object(rbac, "Role", "name: deployer, namespace: other", ""), `warning unknown-role RoleBinding default/b: roleRef.name: the Role "deployer"`),
	)
}

func TestDuplicates(t *testing.T) {
	account := func(metadata string) string { return object("v1", "ServiceAccount", metadata, "") }
	runAll(t,
		when("twice", tenant("")+tenant("cordoned: true"), "warning duplicate Tenant oil: is defined differently at <stdin>:2,"),
		when("with and without its namespace", account("name: a")+account("name: a, namespace: default"), "warning duplicate ServiceAccount default/a"),
		when("in two namespaces", account("name: a")+account("name: a, namespace: other")),
		when("of two kinds", tenant("")+namespace("name: oil")),
		when("with generated names", account("generateName: a-")+account("generateName: a-")),
	)
}

func TestNamespacesAndTheirContent(t *testing.T) {
	const (
		refused = `refused tenant-rules Namespace dev: `
	)
	dev, quota := namespace("name: dev, "+inOil), tenant("namespaceOptions: {quota: 1}")
	promoted := object("v1", "ServiceAccount", "name: a, namespace: dev, labels: {owner.projectcapsule.dev/promote: 'true'}", "")
	runAll(t,
		when("admitted", tenant("nodeSelector: {pool: oil}")+dev),
		when("in no Tenant", config("forceTenantPrefix: true")+tenant("")+namespace("name: dev")),
		when("in an absent Tenant", dev, "warning unknown-tenant Namespace dev: metadata.labels[capsule.clastix.io/tenant]"),
		when("with the prefix", tenant("forceTenantPrefix: true")+namespace("name: oil-dev, "+inOil)),
		when("without the prefix", dev+tenant("forceTenantPrefix: true"), refused+`metadata.name: tenant "oil": "dev" must start with the prefix "oil-"`),
		when("protected", config("protectedNamespaceRegex: ^dev$")+tenant("")+dev, refused+`metadata.name: tenant "oil": "dev" is protected`),
		when("under an invalid rule", config("protectedNamespaceRegex: (")+tenant("")+dev, "refused admission CapsuleConfiguration"),
		when("without a required label", tenant("namespaceOptions: {requiredMetadata: {labels: {env: ''}}}")+dev, refused+"metadata.labels[env]"),
		when("with a forbidden label", tenant("namespaceOptions: {forbiddenLabels: {denied: [a]}}")+namespace("name: dev, labels: {a: b, capsule.clastix.io/tenant: oil}"),
			`note tenant-rules Namespace dev: metadata.labels[a]: tenant "oil" refuses this from a tenant user`),
		when("within the quota", quota+dev),
		when("counted once", quota+dev+dev, "warning duplicate"),
		when("past the quota", quota+namespace("name: first, "+inOil)+dev,
			refused+`spec.namespaceOptions.quota: tenant "oil": the namespace quota is exceeded (namespaces: 1 of 1 in use`),
		when("cordoned", tenant("cordoned: true")+dev+object("v1", "ConfigMap", "name: a, namespace: dev", ""),
			"warning tenant-rules ConfigMap dev/a: ", "note tenant-rules Namespace dev: "),
		when("promotion that is on", config("allowServiceAccountPromotion: true")+tenant("permissions: {}")+dev+promoted),
		when("promotion that is off", tenant("permissions: {}")+dev+promoted, "refused tenant-rules ServiceAccount dev/a: metadata.labels[owner.projectcapsule.dev/promote]"),
	)
}

func TestClusterChecksOnlyOwnKinds(t *testing.T) {
	text := tenant("forceTenantPrefix: true, owners: [{kind: Group, name: projectcapsule.dev, clusterRoles: [held, gone]}]") +
		namespace("name: older-than-the-prefix, "+inOil) + object(rbac, "ClusterRole", "name: held", "")
	_, w := run(t, text)
	const role = `warning unknown-role Tenant oil: spec.owners[0].clusterRoles[1]: the ClusterRole "gone" `
	report := check.Cluster(w)
	wantFindings(t, report, role+"does not exist")
	if report.Objects != 1 || report.Findings[0].Place() != "" {
		t.Errorf("got %+v, want one object and no place", report)
	}

	w.Gaps = []string{"you may not list all clusterroles"}
	wantFindings(t, check.Cluster(w), role+"is not among those that could be read")
}

func TestClusterChecksEveryOwnKind(t *testing.T) {
	_, w := run(t, tenant(""))
	broken := &v1beta2.GlobalResourceQuota{}
	broken.SetGroupVersionKind(v1beta2.GroupVersion.WithKind("GlobalResourceQuota"))
	broken.Name, broken.Spec.NamespaceSelectors = "shared", []metav1.LabelSelector{{MatchLabels: map[string]string{"not a key": ""}}}
	if report := check.Cluster(w.With([]client.Object{broken})); report.Objects != 2 || report.Refused == 0 {
		t.Errorf("got %+v, want the quota refused", report)
	}
}

func TestAClusterProxyThatWasWrittenForTheOperator(t *testing.T) {
	binding := func(role, subject string) string {
		return object(rbac, "ClusterRoleBinding", "name: "+role, "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "+role+"}, subjects: ["+subject+"]")
	}
	proxy := func(more string) string {
		return object("netbird.io/v1alpha1", "ClusterProxy", "name: p, namespace: nb", "spec: {clusterName: a, serviceAccountName: proxy, "+more+"}")
	}
	const account, warns = "{kind: ServiceAccount, namespace: nb, name: proxy}", "warning unusable-proxy ClusterProxy nb/p: "
	impersonator := object(rbac, "ClusterRole", "name: impersonator", `rules: [{apiGroups: [""], resources: [users, groups], verbs: [impersonate]}]`)
	enough := object(rbac, "ClusterRole", "name: enough", `rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch, create, impersonate]}]`) +
		binding("enough", account)
	bare, open := binding("view", "{kind: Group, name: admins}"), namespace("name: nb, labels: {pod-security.kubernetes.io/enforce: privileged}")
	runAll(t,
		when("as the operator's example has it", namespace("name: nb")+impersonator+binding("impersonator", account)+bare+proxy(""),
			warns+"spec.serviceAccountName: the ServiceAccount proxy may not get *.*, list *.*, watch *.*, create subjectaccessreviews",
			warns+"metadata.namespace: NetBird's client needs NET_ADMIN", warns+`spec.identity.prefix: callers' names and groups start with "netbird:"`),
		when("fixed", open+enough+bare+proxy(`identity: {prefix: ""}`)),
		when("with the prefix in its bindings", open+enough+binding("view", "{kind: Group, name: 'netbird:admins'}")+proxy("")),
	)
}
