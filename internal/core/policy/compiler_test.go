package policy_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

var path = field.NewPath("spec", "field")

func TestListsMatchAndFailClosed(t *testing.T) {
	for name, c := range map[string]struct {
		listed          []string
		pattern, value  string
		allows, forbids bool
		problems        int
	}{
		"empty":                   {value: "a"},
		"empty, for no value":     {},
		"listed among mixed case": {listed: []string{"b", "C", "a"}, value: "a", allows: true, forbids: true},
		"another case":            {listed: []string{"A"}, value: "a"},
		"no globs":                {listed: []string{"*"}, value: "a"},
		"a match anywhere":        {listed: []string{"x"}, pattern: `corp\.io`, value: "corp.io.example.net", allows: true, forbids: true},
		"no match":                {pattern: `^corp\.io$`, value: "corp.io.example.net"},
		"an invalid pattern":      {pattern: "(", value: "(", forbids: true, problems: 2},
		"listed beside one":       {listed: []string{"a"}, pattern: "(", value: "a", allows: true, forbids: true, problems: 2},
	} {
		var compiler policy.Compiler
		allows := compiler.AllowList(path, &v1beta2.AllowList{Allowed: c.listed, AllowedRegex: c.pattern}).Allows(c.value)
		forbids := compiler.DenyList(path, &v1beta2.DenyList{Denied: c.listed, DeniedRegex: c.pattern}).Forbids(c.value)
		if allows != c.allows || forbids != c.forbids || len(compiler.Problems) != c.problems {
			t.Errorf("%s: allows %t, forbids %t, problems %v", name, allows, forbids, compiler.Problems)
		}
	}
}

func TestAnAllowingPatternThatIsNotAnchoredDrawsAWarning(t *testing.T) {
	for pattern, warnings := range map[string]int{
		"": 0, "(": 0, "^a$": 0, "^(a|b)$": 0, "^a$|^bc$": 0, `(\Aa\z)`: 0, "(?i)^a.*$": 0,
		"a": 1, "^a": 1, "a$": 1, "^a|b$": 1, "^a$|b": 1, `^a\$`: 1, "(?m)^a$": 1, "(^a$)?": 1,
	} {
		var compiler policy.Compiler
		compiler.AllowList(path, &v1beta2.AllowList{AllowedRegex: pattern})
		if len(compiler.Warnings) != warnings {
			t.Errorf("%q draws %q", pattern, compiler.Warnings)
		}
	}
}

func TestAnAbsentSelectorMatchesAllAndAnInvalidOneNothing(t *testing.T) {
	for name, c := range map[string]struct {
		selector *metav1.LabelSelector
		matches  bool
		problem  string
	}{
		"absent":  {matches: true},
		"empty":   {selector: &metav1.LabelSelector{}, matches: true},
		"other":   {selector: &metav1.LabelSelector{MatchLabels: labels.Set{"a": "2"}}},
		"invalid": {selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "b", Operator: "NotIn"}}}, problem: `spec.field: Invalid value: "b NotIn []"`},
	} {
		var compiler policy.Compiler
		matches := compiler.Selector(path, c.selector).Matches(labels.Set{"a": "1"})
		if matches != c.matches || len(compiler.Problems) != min(len(c.problem), 1) || (c.problem != "" && !strings.HasPrefix(compiler.Problems[0].Error(), c.problem)) {
			t.Errorf("%s: matches %t, problems %v", name, matches, compiler.Problems)
		}
	}
}

func TestParseSelectorAgreesWithKubernetesAndWithItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.SampledFrom([]string{"a", "b", "c", "a", "b", "c", "not valid", "nor this"})
		term := rapid.Custom(func(t *rapid.T) metav1.LabelSelectorRequirement {
			operator := rapid.SampledFrom([]metav1.LabelSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist"}).Draw(t, "operator")
			return metav1.LabelSelectorRequirement{Key: word.Draw(t, "key"), Operator: operator, Values: rapid.SliceOfN(word, 0, 1).Draw(t, "values")}
		})
		selector := &metav1.LabelSelector{
			MatchLabels: rapid.MapOfN(word, word, 0, 3).Draw(t, "labels"), MatchExpressions: rapid.SliceOfN(term, 0, 2).Draw(t, "terms"),
		}
		want, wantErr := metav1.LabelSelectorAsSelector(selector)
		got, err := policy.ParseSelector(selector)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("got the error %v, want %v", err, wantErr)
		}
		if err != nil {
			for range 10 {
				if _, again := policy.ParseSelector(selector); again.Error() != err.Error() {
					t.Fatalf("the error is now %v and now %v", err, again)
				}
			}
			return
		}
		if object := labels.Set(rapid.MapOf(word, word).Draw(t, "object")); got.Matches(object) != want.Matches(object) || got.Empty() != want.Empty() {
			t.Fatalf("%q is not %q", got, want)
		}
	})
}

func TestMessagesNameWhatIsForbiddenAndStayShort(t *testing.T) {
	var compiler policy.Compiler
	describe := func(pattern, listed string) string {
		return compiler.DenyList(path, &v1beta2.DenyList{Denied: strings.Fields(listed), DeniedRegex: pattern}).String()
	}
	for want, got := range map[string]string{
		"none":                                    describe("", ""),
		`keys matching "x"`:                       describe("x", ""),
		`a, b and keys matching "x"`:              describe("x", "a b"),
		"0, 1, 2, 3, 4, 5, 6, 7, 8, 9":            describe("", "0 1 2 3 4 5 6 7 8 9"),
		"0, 1, 2, 3, 4, 5, 6, 7, 8, 9 and 2 more": describe("", "0 1 2 3 4 5 6 7 8 9 a b"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
