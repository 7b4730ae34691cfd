package rules_test

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
)

// read takes YAML in flow style, in which tabs may indent.
func read[T any](t *testing.T, text string, into T) T {
	t.Helper()
	if err := yaml.Unmarshal([]byte(strings.ReplaceAll(text, "\t", " ")), into); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return into
}

func tenantWith(t *testing.T, list string) *v1beta2.Tenant {
	t.Helper()
	return read(t, `{metadata: {name: oil, uid: u}, spec: {data: {domain: oil.example}, rules: [`+list+`]}}`, &v1beta2.Tenant{})
}

func compile(t *testing.T, list string) (*rules.Set, policy.Compiler) {
	t.Helper()
	var c policy.Compiler
	set := rules.Compile(&c, tenantWith(t, list))
	return set, c
}

var production = &metav1.ObjectMeta{Name: "oil-a", Labels: map[string]string{"env": "prod"}}

// effective returns the rules of the namespace production.
func effective(t *testing.T, list string) rules.Effective {
	t.Helper()
	set, _ := compile(t, list)
	found, err := set.For(production, rules.NewContext(tenantWith(t, list), nil))
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// enforce spells one item of a list of rules.
func enforce(action, block string) string {
	return `{enforce: {action: ` + action + `, ` + block + `}},`
}

// create takes a kind as "Kind.version.group".
func create(t *testing.T, kind, object string) *policy.Request {
	t.Helper()
	parts := append(strings.SplitN(kind, ".", 3), "", "")
	request := &policy.Request{Kind: schema.GroupVersionKind{Kind: parts[0], Version: parts[1], Group: parts[2]}}
	request.New = read(t, object, policy.NewObject(request.Kind.GroupKind()))
	return request
}

// row expects one violation, audit or warning for each text, in order, that contains it.
type row struct {
	rules, object           string
	denied, audited, warned []string
}

func says(texts ...string) []string { return texts }

func runRows(t *testing.T, kind string, rows map[string]row) {
	t.Helper()
	for name, r := range rows {
		t.Run(name, func(t *testing.T) {
			r.expect(t, effective(t, r.rules).Checks.Validate(create(t, kind, r.object)))
		})
	}
}

func (r row) expect(t *testing.T, outcome policy.Outcome) {
	t.Helper()
	spell := func(violations []policy.Violation) (texts []string) {
		for _, violation := range violations {
			texts = append(texts, violation.Reason+" "+violation.String())
		}
		return texts
	}
	expectTexts(t, "violations", spell(outcome.Violations), r.denied)
	expectTexts(t, "audits", spell(outcome.Audits), r.audited)
	expectTexts(t, "warnings", outcome.Warnings.Strings(), r.warned)
}

func expectTexts(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}
