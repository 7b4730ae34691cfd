package access

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzMatchWildcard(f *testing.F) {
	for _, seed := range [][2]string{
		{"", ""}, {"", "a"}, {"*", ""}, {"*.k8s.io", "node.k8s.io"}, {"*.k8s.io", "node.k8s.io.example"}, {"kyverno.io/*", "policies.kyverno.io/v1"},
		{"a*a", "a"}, {"a*b*b", "ab"}, {"*a**b*", "a\nb"}, {"a.c", "abc"}, {"\xc3*", "é"},
	} {
		f.Add(seed[0], seed[1])
	}
	// Package regexp refuses invalid UTF-8, so each byte stands for a character of its own.
	widen := func(text string) string {
		var wide []rune
		for i := range len(text) {
			wide = append(wide, rune(text[i]))
		}
		return string(wide)
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		literals := strings.Split(widen(pattern), "*")
		for i := range literals {
			literals[i] = regexp.QuoteMeta(literals[i])
		}
		want := regexp.MustCompile(`(?s)^` + strings.Join(literals, ".*") + `$`).MatchString(widen(text))
		if got := matchWildcard(pattern, text); got != want {
			t.Errorf("matchWildcard(%q, %q) is %t", pattern, text, got)
		}
	})
}
