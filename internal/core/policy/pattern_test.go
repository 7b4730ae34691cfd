package policy_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/internal/core/policy"
)

func TestThePatternsOfOneObjectAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		patterns []string
		refused  bool
	}{
		"a thousand hostnames": {patterns: []string{"^(" + strings.Repeat(`shop\.example\.com|`, 1000) + "x)$"}},
		"many plain ones":      {patterns: slices.Repeat([]string{`^[a-z0-9-]+\.example\.com$`}, 5000)},
		"some with lengths":    {patterns: slices.Repeat([]string{`^([a-z0-9]{1,63}\.){1,8}com$`}, 20)},
		"one that is too long": {[]string{strings.Repeat("a", 33<<10)}, true},
		"one that repeats":     {[]string{strings.Repeat("a{1000}", 30)}, true},
		"many that repeat":     {slices.Repeat([]string{"a{1000}"}, 30), true},
	} {
		var compiler policy.Compiler
		var last policy.Pattern
		for _, source := range c.patterns {
			last = compiler.Pattern(field.NewPath("exp"), source)
		}
		err := compiler.Problems.ToAggregate()
		if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "too large") || last.Forbids("?") != c.refused {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
}
