package weight_test

import (
	"regexp/syntax"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/core/weight"
)

func TestAPatternWeighsAboutWhatItCompilesTo(t *testing.T) {
	for _, source := range []string{`^registry\.example\.com$`, `a{1000}`, `([a-z0-9]{1,63}\.){1,10}`, `(ab|cd){30}x{5,}`} {
		tree, err := syntax.Parse(source, syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		program, err := syntax.Compile(tree.Simplify())
		if got, want := weight.OfPattern(source), len(program.Inst); err != nil || got < want*3/4 || got > 2*want {
			t.Errorf("%s: got %d, want about %d (%v)", source, got, want, err)
		}
	}
}

func TestAliasesCountEachTimeTheyAreUsed(t *testing.T) {
	for text, want := range map[string]weight.Document{
		"":                            {},
		"a: bc":                       {Values: 4, TextBytes: 3},
		"a\n---\nb\n---\n[":           {Values: 4, TextBytes: 2},
		"[&a [xyz], &b [*a, *a], *b]": {Values: 14, TextBytes: 15},
	} {
		if got := weight.OfYAML(text); got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestSmallMapsWeighFarMoreThanTheirText(t *testing.T) {
	text := strings.Repeat("x", 1000)
	if got := weight.OfValue([]any{text}); got < 1000 || got > 1100 {
		t.Errorf("a text of 1000 bytes weighs %d", got)
	}
	if got := weight.OfValue(map[string]any{"a": int64(1)}); got < 300 || got > 400 {
		t.Errorf("a map of one entry weighs %d, and takes 336 bytes", got)
	}
}
