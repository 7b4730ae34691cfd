package scenario

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// parse decodes YAML that is a constant of this package, so an error is a bug here.
func parse[T any](format string, args ...any) (value T) {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", " ")
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		panic(err)
	}
	return value
}

// namespaceSelector returns nil, or a selector of a label that manifests set, or of one that only rules set.
func (s *Scenario) namespaceSelector() *metav1.LabelSelector {
	return oneOf(s, nil, s.selector(), &metav1.LabelSelector{MatchLabels: map[string]string{"env": "prod"}})
}

// rules returns the rules of one Tenant. Every object of a scenario complies with every rule that can be drawn.
func (s *Scenario) rules() []v1beta2.Rule {
	rules := slices.Concat(some(s, 1, 3, s.permissionRules()...), some(s, 1, 3, s.namespaceRules()...), some(s, 2, 5, s.contentRules()...))
	// This one stops the replicated RoleBindings, which lack the label.
	reviewed := parse[v1beta2.Rule](`enforce: {action: allow, metadata: [
		{apiGroups: [rbac.authorization.k8s.io], kinds: [RoleBinding], labels: {team: {required: true}}}]}`)
	return append(rules, oneOf(s, nil, nil, nil, nil, []v1beta2.Rule{reviewed})...)
}

func (s *Scenario) permissionRules() []v1beta2.Rule {
	binding := func(selector *metav1.LabelSelector) v1beta2.Rule {
		bindings := []v1beta2.AdditionalRoleBinding{{ClusterRoleName: s.role(), Subjects: s.rbacSubjects()}}
		return v1beta2.Rule{NamespaceSelector: selector, Permissions: &v1beta2.RulePermissions{Bindings: bindings}}
	}
	promotion := func(accounts *metav1.LabelSelector) v1beta2.Rule {
		promotions := []v1beta2.RulePromotion{{ClusterRoles: []string{s.role()}, Selector: accounts}}
		return v1beta2.Rule{NamespaceSelector: s.namespaceSelector(), Permissions: &v1beta2.RulePermissions{Promotions: promotions}}
	}
	return []v1beta2.Rule{
		binding(nil), binding(s.selector()),
		binding(&metav1.LabelSelector{MatchLabels: map[string]string{"env": "prod"}}),
		binding(&metav1.LabelSelector{MatchLabels: map[string]string{"stage": "dev"}}),
		promotion(nil), promotion(&metav1.LabelSelector{MatchLabels: map[string]string{"app": "robot"}}),
	}
}

// namespaceRules have only classes of callers as their audience, since who-can takes each subject without its groups.
func (s *Scenario) namespaceRules() []v1beta2.Rule {
	managed := parse[v1beta2.Rule](`enforce: {action: allow, metadata: [{kinds: [Namespace], labels: {env: {managed: prod}}}]}`)
	selected := *managed.DeepCopy()
	selected.NamespaceSelector = s.selector()
	required := parse[v1beta2.Rule](`enforce: {action: allow, metadata: [{kinds: [Namespace], %s: {team: {required: true}}}]}`,
		oneOf(s, "labels", "annotations"))
	required.Audience = some(s, 0, 1, custom("CapsuleUser"), custom("Administrator"))
	return []v1beta2.Rule{
		managed, selected, required,
		parse[v1beta2.Rule](`enforce: {action: allow, metadata: [
			{kinds: [Namespace], labels: {stage: {required: true, default: dev, values: [{exact: [dev, prod]}]}}}]}`),
		parse[v1beta2.Rule](`enforce: {action: %s, metadata: [{kinds: [Namespace], %s: {debug: {values: [{exp: ".*"}]}}}]}`,
			oneOf(s, "deny", "deny", "audit"), oneOf(s, "labels", "annotations")),
	}
}

func custom(class string) v1beta2.Audience { return v1beta2.Audience{Kind: "Custom", Name: class} }

func (s *Scenario) contentRules() []v1beta2.Rule {
	kinds, field := oneOf(s, "[ConfigMap]", "[ConfigMap, Pod, Service]"), func() string { return oneOf(s, "labels", "annotations") }
	var rules []v1beta2.Rule
	for _, enforce := range []string{
		`{action: allow, workloads: {registries: [{exp: '^registry\.example/', policy: [Always]}]}}`,
		`{action: ` + oneOf(s, "deny", "audit") + `, workloads: {registries: [{exp: '^docker\.io/'}]}}`,
		`{action: allow, services: {nodePorts: {ports: [{from: 30100, to: 30199}]}}}`,
		`{action: ` + oneOf(s, "deny", "deny", "audit") + `, services: {nodePorts: {ports: [{from: 30000, to: 30000}]}}}`,
		`{action: allow, metadata: [{kinds: ` + kinds + `, ` + field() + `: {team: {required: true, values: [{exact: [web]}]}}}]}`,
		`{action: allow, metadata: [
			{kinds: ` + kinds + `, ` + field() + `: {stage: {required: true, default: dev, values: [{exp: ^d}]}}}]}`,
		`{action: allow, metadata: [{kinds: ` + kinds + `, ` + field() + `: {billing: {managed: "4711"}}}]}`,
		`{action: deny, metadata: [{kinds: ` + kinds + `, ` + field() + `: {debug: {values: [{exp: ".*"}]}}}]}`,
	} {
		rule := parse[v1beta2.Rule]("enforce: %s", enforce)
		rule.NamespaceSelector = oneOf(s, nil, s.namespaceSelector())
		rule.Audience = oneOf(s, nil, some(s, 1, 2, custom("CapsuleUser"), custom("Administrator"), custom("TenantOwner"),
			v1beta2.Audience{Kind: "User", Name: s.Name("ann")}, v1beta2.Audience{Kind: "Group", Name: s.Name("team")}))
		rules = append(rules, rule)
	}
	rules = append(rules, parse[v1beta2.Rule](`enforce: {action: deny, metadata: [
		{apiGroups: ["*"], kinds: ["*"], annotations: {"*capsule.clastix.io/*": {values: [{exp: ".*"}]}}}]}`))
	if s.Configuration.Spec.AllowServiceAccountPromotion {
		// Only owners may set this label. The audience lets Kubernetes create the default accounts, which the manager then labels.
		promote := parse[v1beta2.Rule](`{audience: [{kind: Custom, name: TenantOwner}], enforce: {action: allow, metadata: [
			{kinds: [ServiceAccount], labels: {%s: {managed: "true"}}}]}}`, v1beta2.RulePromotionLabel)
		rules = append(rules, promote)
	}
	return rules
}
