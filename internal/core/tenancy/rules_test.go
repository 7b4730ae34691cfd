package tenancy_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", " ")), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func withRules(t *testing.T, list string) edit {
	t.Helper()
	return func(d declarations) { d.oil.Spec.Rules = parse[[]v1beta2.Rule](t, list) }
}

func allowingScheduler(name string) string {
	return `[{enforce: {action: allow, workloads: {schedulers: [{exact: ["` + name + `"]}]}}}]`
}

func TestWhichRulesStandInForThoseThatCannotBeRendered(t *testing.T) {
	const unrendered = `no entry for key "scheduler"`
	recorded := func(name, uid string, labels ...string) *v1beta2.RuleStatus {
		status := &v1beta2.RuleStatus{
			ObjectMeta: *labelled(namespace(name, "", uid), labels...), Spec: parse[[]v1beta2.RuleBody](t, allowingScheduler("recorded")),
		}
		status.Namespace = "oil-a"
		return status
	}
	const protected = v1beta2.ManagedByLabel + "=" + v1beta2.ManagedByController
	for name, c := range map[string]struct {
		status *v1beta2.RuleStatus
		want   string
	}{
		"the managed one":     {recorded(v1beta2.ManagedRuleStatusName, "oil", protected), `(allowed: "recorded")`},
		"another name":        {recorded("other", "oil", protected), unrendered},
		"an unprotected one":  {recorded(v1beta2.ManagedRuleStatusName, "oil"), unrendered},
		"an earlier Tenant's": {recorded(v1beta2.ManagedRuleStatusName, "oil/old", protected), unrendered},
	} {
		model := usualModel(withRules(t, allowingScheduler("{{ .namespace.metadata.labels.scheduler }}")))
		expect := func(want string) {
			checks, _ := model.ChecksIn("oil-a")
			outcome := checks.Validate(&policy.Request{Kind: policy.PodKind.WithVersion("v1"), New: &corev1.Pod{Spec: corev1.PodSpec{SchedulerName: "other"}}})
			expectVerdict(t, name, want, tenancy.Verdict{Violations: outcome.Violations})
		}
		model.SetRuleStatus(c.status)
		expect(c.want)
		model.SetRuleStatus(&v1beta2.RuleStatus{ObjectMeta: nameOf(c.status)})
		expect(unrendered)
		expectEqual(t, "the error", true, strings.Contains(fmt.Sprint(model.RulesError("oil-a")), unrendered))

		model.SetRuleStatus(c.status)
		model.SetNamespace(&corev1.Namespace{ObjectMeta: *labelled(memberOf("oil-a", "oil"), "scheduler=fresh")})
		expect(`(allowed: "fresh")`)
		expectEqual(t, "the error", nil, model.RulesError("oil-a"))
	}
}

func TestRulesAreDerivedAgainOnlyWhereAChangeBearsOnThem(t *testing.T) {
	for template, followsStatus := range map[string]bool{"{{ .tenant.metadata.name }}": false, "{{ .tenant.status.size }}": true} {
		model := usualModel(withRules(t, allowingScheduler(template)))
		var told []string
		model.ObserveRules(func(namespaces ...string) { told = append(told, namespaces...) })
		for range 2 {
			model.SetNamespace(&corev1.Namespace{ObjectMeta: *memberOf("oil-b", "oil")})
		}
		model.SetServiceAccount(promotedAccount("oil-a", "true"))
		model.SetTenant(tenant("gas"))
		expectEqual(t, "after a new namespace", []string{"oil-b"}, told)

		oil := model.Tenant("oil").Object().DeepCopy()
		oil.Status.Size, told = 2, nil
		model.SetTenant(oil)
		expectEqual(t, template+" after a new status", followsStatus, len(told) == 2)
	}
}

func TestANamespaceWhoseRulesCannotBeRenderedCanStillBeReleased(t *testing.T) {
	model, stored := usualModel(withRules(t, allowingScheduler("{{ .nothing }}"))), memberOf("oil-a", "oil")
	stored.Finalizers = []string{"hold"}
	_, verdict := update(model, alice, "", stored, memberOf("oil-a", "oil"))
	expectVerdict(t, "a release", "", verdict)
	_, verdict = update(model, alice, "", stored, labelled(stored, "a=b"))
	expectVerdict(t, "a label", "cannot be rendered", verdict)
}

func TestManagedMetadataOnlyKeepsWhatRulesPin(t *testing.T) {
	model := usualModel(options(v1beta2.NamespaceOptions{ManagedMetadataOnly: true}),
		withRules(t, `[{enforce: {metadata: [{kinds: [Namespace], labels: {pinned: {managed: a}, chosen: {default: a}}}]}}]`))
	meta := labelled(memberOf("oil-a", "oil"), "pinned=a", "chosen=b")
	model.Tenant("oil").ApplyMetadata(meta, nil)
	expectEqual(t, "the labels", labelled(memberOf("oil-a", "oil"), "pinned=a").Labels, meta.Labels)
}

func TestASelectorWarnsUnlessItsKeysArePinned(t *testing.T) {
	const selecting = `{namespaceSelector: {matchLabels: {env: prod, kubernetes.io/metadata.name: a}}}`
	const managing = `enforce: {metadata: [{kinds: [Namespace], labels: {env: {managed: a}}}]}`
	for name, c := range map[string]struct {
		edit   edit
		warned bool
	}{
		"nothing":            {nil, true},
		"forbidden":          {options(v1beta2.NamespaceOptions{ForbiddenLabels: &v1beta2.DenyList{Denied: []string{"env"}}}), false},
		"additional":         {options(v1beta2.NamespaceOptions{AdditionalMetadata: &v1beta2.Metadata{Labels: entries("env=a")}}), false},
		"only managed":       {options(v1beta2.NamespaceOptions{ManagedMetadataOnly: true}), false},
		"a rule":             {withRules(t, `[`+selecting+`, {`+managing+`}]`), false},
		"a rule for a group": {withRules(t, `[`+selecting+`, {audience: [{kind: Group, name: a}], `+managing+`}]`), true},
		"reserved":           {func(d declarations) { d.config.Rules.ReserveSelectorLabels = true }, false},
	} {
		model := usualModel(withRules(t, `[`+selecting+`]`), c.edit)
		warnings := model.Tenant("oil").CheckRulesIn(model.Configuration(), nil).Warnings.Strings()
		expectEqual(t, name, c.warned, strings.Contains(strings.Join(warnings, ""), "rules: env;"))
	}
}

func TestPromotionsByRules(t *testing.T) {
	const inProduction = `namespaceSelector: {matchLabels: {env: prod}}`
	model := usualModel(allowPromotion, withRules(t, `[
		{`+inProduction+`, permissions: {promotions: [{clusterRoles: [view]}]}},
		{permissions: {promotions: [{clusterRoles: [view, edit], selector: {matchLabels: {app: ci}}}, {}]}},
		{`+inProduction+`, permissions: {promotions: [{clusterRoles: [admin, view]}]}}]`))
	model.SetNamespace(&corev1.Namespace{ObjectMeta: *labelled(memberOf("oil-b", "oil"), "env=prod")})
	offer := func(namespace, name string, labels ...string) *corev1.ServiceAccount {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: entries(labels...)}}
		model.SetServiceAccount(account)
		return account
	}
	promotions := func() (texts []string) {
		for _, promotion := range model.Promotions(model.Tenant("oil")) {
			texts = append(texts,
				fmt.Sprint(strings.TrimPrefix(promotion.Name, "system:serviceaccount:"), promotion.ClusterRoles, promotion.Targets))
		}
		return texts
	}
	const offered = v1beta2.RulePromotionLabel + "=true"
	offer("oil-a", "unselected", offered)
	offer("oil-b", "withheld", v1beta2.RulePromotionLabel+"=yes")
	offer("elsewhere", "ci", offered, "app=ci")
	ci := offer("oil-b", "ci", offered, "app=ci")
	expectEqual(t, "the promotions", []string{"oil-b:ci[edit view] [oil-a oil-b]", "oil-b:ci[admin view] [oil-b]"}, promotions())
	oil := model.Tenant("oil")
	common := len(model.RoleBindings(oil))
	expectEqual(t, "the bindings", []int{common + 2, common + 3},
		[]int{len(model.RoleBindingsIn(oil, "oil-a")), len(model.RoleBindingsIn(oil, "oil-b"))})

	offer("oil-b", "ci", offered)
	expectEqual(t, "after relabelling", []string{"oil-b:ci[admin view] [oil-b]"}, promotions())
	removeAccount(model, ci)
	expectEqual(t, "after deletion", nil, promotions())
}
