// Package effects finds what a change does besides access: what it deletes, freezes or moves, and which limits it loosens or tightens.
package effects

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/guardrail"
)

// The kinds and directions beyond those of guardrails.
const (
	Deletion guardrail.Area = "deletion"
	Freeze   guardrail.Area = "freeze"
	Move     guardrail.Area = "move"
	// Access is a remark on the changes of access.
	Access guardrail.Area = "access"

	Destroys guardrail.Direction = "destroys"
	// Remains says that something does not change, although it seems to.
	Remains guardrail.Direction = "remains"
)

// Kinds are in the order in which effects are reported.
var Kinds = []guardrail.Area{Deletion, Freeze, Move, guardrail.Isolation, guardrail.Policy, guardrail.Budget, guardrail.Generated, Access}

// Effect is one thing that a change does, in all the Tenants in which it does it.
type Effect struct {
	Kind      guardrail.Area      `json:"kind"`
	Direction guardrail.Direction `json:"direction"`
	// Tenants is empty for what concerns the cluster. With several, <tenant> in a text stands for each.
	Tenants []string `json:"tenants,omitempty"`
	// Namespaces is empty if it holds throughout the Tenants. An entry with spaces describes namespaces that do not exist yet.
	Namespaces []string `json:"namespaces,omitempty"`
	Text       string   `json:"text"`
	// Source is a declaration behind it.
	Source string `json:"source,omitempty"`
}

// Risky reports whether the effect may loosen or destroy.
func (e Effect) Risky() bool { return e.Direction != guardrail.Tightens && e.Direction != Remains }

// Between returns the effects of going from one snapshot to another, whose changes of access are given.
func Between(before, after *snapshot.Snapshot, access query.Difference) []Effect {
	all := slices.Concat(fates(before, after), limits(before, after), remainingRoles(after, access.Removed))
	merged := Merge(all, func(e *Effect) (*[]string, []*string) {
		texts := []*string{&e.Text, &e.Source, new(string(e.Kind) + string(e.Direction))}
		for i := range e.Namespaces {
			texts = append(texts, &e.Namespaces[i])
		}
		return &e.Tenants, texts
	})
	slices.SortFunc(merged, func(a, b Effect) int {
		return cmp.Or(slices.Index(Kinds, a.Kind)-slices.Index(Kinds, b.Kind), slices.Compare(a.Tenants, b.Tenants),
			slices.Compare(a.Namespaces, b.Namespaces), cmp.Compare(a.Text, b.Text))
	})
	return merged
}

// AnyTenant stands for the name of each of several Tenants.
const AnyTenant = "<tenant>"

// Merge joins the entries that differ only in the name of their one Tenant. parts returns an entry's Tenants and all its texts.
// Where the name makes a text differ, that text gets AnyTenant.
func Merge[T any](entries []T, parts func(*T) (tenants *[]string, texts []*string)) []T {
	merged := []T{}
	groups := map[string]int{}
	for _, entry := range entries {
		tenants, texts := parts(&entry)
		general := make([]string, len(texts))
		for i, text := range texts {
			general[i] = replaceWord(*text, cmp.Or(*tenants...), AnyTenant)
		}
		key := strings.Join(general, "\x00")
		position, seen := groups[key]
		if !seen || len(*tenants) == 0 {
			if len(*tenants) > 0 {
				groups[key] = len(merged)
			}
			merged = append(merged, entry)
			continue
		}
		theirTenants, theirTexts := parts(&merged[position])
		*theirTenants = append(*theirTenants, *tenants...)
		for i, text := range theirTexts {
			if *text != *texts[i] {
				*text = general[i]
			}
		}
	}
	return merged
}

// replaceWord replaces a word wherever no letter or digit adjoins it.
func replaceWord(text, word, replacement string) string {
	if word == "" {
		return text
	}
	joined := func(i int) bool {
		return 0 <= i && i < len(text) && ('a' <= text[i]|0x20 && text[i]|0x20 <= 'z' || '0' <= text[i] && text[i] <= '9')
	}
	var replaced strings.Builder
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], word) && !joined(i-1) && !joined(i+len(word)) {
			replaced.WriteString(replacement)
			i += len(word) - 1
		} else {
			replaced.WriteByte(text[i])
		}
	}
	return replaced.String()
}

func tenantList(name string) []string {
	if name == "" {
		return nil
	}
	return []string{name}
}
