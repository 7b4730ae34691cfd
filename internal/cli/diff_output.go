package cli

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/tenure-project/tenure/internal/cli/effects"
	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/guardrail"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// diffLine is an effect, or a change of access in all the Tenants in which it is made.
type diffLine struct {
	root, heading, word string
	// who is "" for an effect.
	who, text, source   string
	tenants, namespaces []string
	rule                string
	risky               bool
}

var (
	headings = map[guardrail.Area]string{
		effects.Deletion: "Deleted", effects.Freeze: "Frozen", effects.Move: "Moved", guardrail.Isolation: "Isolation",
		guardrail.Policy: "Guardrails", guardrail.Budget: "Budgets", guardrail.Generated: "Generated objects", effects.Access: "Access",
	}
	directionWords = map[guardrail.Direction]string{
		effects.Destroys: "destroys", guardrail.Loosens: "looser", guardrail.Tightens: "tighter", guardrail.Changes: "changed",
		effects.Remains: "note",
	}
)

func (a *diffAnswer) effectLines() (lines []diffLine) {
	for _, e := range a.Effects {
		lines = append(lines, diffLine{
			root: e.Root, heading: headings[e.Kind], word: directionWords[e.Direction], text: e.Text, source: e.Source,
			tenants: e.Tenants, namespaces: e.Namespaces, rule: string(e.Kind), risky: e.Risky(),
		})
	}
	return lines
}

func (a *diffAnswer) accessLines() []diffLine {
	changes := slices.Concat(a.Removed, a.Added)
	lines, order := make([]diffLine, len(changes)), make([]int, len(changes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		return cmp.Or(cmp.Compare(changes[i].Root, changes[j].Root), query.CompareFacts(changes[i].Fact, changes[j].Fact))
	})
	for position, i := range order {
		change, added := changes[i], i >= len(a.Removed)
		line := diffLine{root: change.Root, word: "removed", who: whoOf(change.Fact), text: change.Access, source: change.Source, rule: "access"}
		if added {
			line.word, line.risky = "added", true
		}
		if tenant := cmp.Or(change.Tenant, tenantInSource(change.Source)); tenant != "" {
			line.tenants = []string{tenant}
		}
		line.namespaces = []string{change.Namespace}
		line.heading = change.Tenant
		lines[position] = line
	}
	return effects.Merge(lines, func(l *diffLine) (*[]string, []*string) {
		return &l.tenants, []*string{&l.root, &l.word, &l.who, &l.text, &l.source, &l.namespaces[0], &l.heading}
	})
}

// tenantInSource returns the Tenant that declares a cluster-wide grant, or "".
func tenantInSource(source string) string {
	object, _, _ := strings.Cut(source, " ")
	if name, is := strings.CutPrefix(object, "Tenant/"); is {
		return name
	}
	return ""
}

func whoOf(fact query.Fact) string {
	switch {
	case fact.Subject.Kind != "":
		return fact.Subject.String()
	case fact.Tenant != "":
		return "Everyone in the Tenant " + fact.Tenant
	}
	return "Everyone in any Tenant"
}

// where is "" for what holds cluster-wide.
func (l diffLine) where() string {
	var parts []string
	switch names := policy.Enumerate(l.tenants); {
	case len(l.tenants) > 1:
		parts = append(parts, fmt.Sprintf("%d Tenants (%s)", len(l.tenants), names))
	case len(l.tenants) == 1 && (l.who == "" || l.heading != "" && l.namespaces[0] == ""):
		parts = append(parts, "Tenant "+names)
	}
	if cmp.Or(l.namespaces...) != "" {
		parts = append(parts, "namespace "+policy.Enumerate(l.namespaces))
	}
	return strings.Join(parts, ", ")
}

func (a *diffAnswer) summary() string {
	var parts []string
	if risky := len(slices.DeleteFunc(slices.Clone(a.Effects), func(e rootedEffect) bool { return !e.Risky() })); len(a.Effects) > 0 {
		parts = append(parts, fmt.Sprintf("Effects: %d, of which %d may loosen or destroy.", len(a.Effects), risky))
	}
	if len(a.Added)+len(a.Removed) > 0 {
		parts = append(parts, fmt.Sprintf("Access changes: %d added, %d removed.", len(a.Added), len(a.Removed)))
	}
	if len(a.Impact) > 0 {
		parts = append(parts, "Impact on the cluster: "+counted(len(a.Impact), "finding")+".")
	}
	if a.Partial {
		parts = append(parts, "The answer is partial, so there may be changes that it does not show.")
	}
	return cmp.Or(strings.Join(parts, " "), "No change of access or of any limit.")
}

// text has colours if out is a terminal.
func (a *diffAnswer) text(out io.Writer) string {
	var text strings.Builder
	lines := append(a.effectLines(), a.accessLines()...)
	slices.SortStableFunc(lines, func(a, b diffLine) int { return cmp.Compare(a.root, b.root) })
	var last diffLine
	for _, line := range lines {
		if line.root != last.root {
			fmt.Fprintf(&text, "== %s ==\n", output.Safe(line.root))
		}
		if heading := cmp.Or(line.who, line.heading); line.root != last.root || heading != cmp.Or(last.who, last.heading) {
			fmt.Fprintln(&text, output.Safe(heading))
		}
		colour := output.Green
		if line.risky {
			colour = output.Red
		}
		text.WriteString("  " + output.Paint(out, colour, line.sentence()))
		if last = line; line.source != "" {
			text.WriteString("  (" + output.Safe(line.source) + ")")
		}
		text.WriteString("\n")
	}
	if len(a.Impact) > 0 {
		text.WriteString("Impact\n")
		for line := range strings.Lines(findingsText(out, a.Impact)) {
			text.WriteString("  " + line)
		}
	}
	return text.String() + a.summary() + "\n"
}

func (l diffLine) sentence() string {
	switch where := l.where(); {
	case l.who == "":
		return l.word + ": " + strings.TrimPrefix(where+": ", ": ") + l.text
	case where == "" || strings.HasPrefix(l.who, "Everyone") && len(l.tenants) == 1 && l.namespaces[0] == "":
		return l.sign() + l.text
	default:
		return l.sign() + l.text + " in " + where
	}
}

func (l diffLine) sign() string {
	if l.risky {
		return "+ "
	}
	return "- "
}

// place is where for a table, which has no heading for the root.
func (l diffLine) place() string {
	return strings.TrimPrefix(l.root+": ", ": ") + cmp.Or(l.where(), "cluster-wide")
}

func (a *diffAnswer) markdown() string {
	ofEffects := output.Table{Header: []string{"Effect", "Where", "What", "Source"}}
	for _, line := range a.effectLines() {
		ofEffects.Add(line.heading+": "+line.word, line.place(), line.text, line.source)
	}
	ofAccess := output.Table{Header: []string{"Change", "Who", "Where", "Access", "Source"}}
	for _, line := range a.accessLines() {
		ofAccess.Add(line.word, line.who, line.place(), line.text, line.source)
	}
	return "**" + a.summary() + "**\n" + ofEffects.Markdown() + findingsTable(a.Impact).Markdown() + ofAccess.Markdown()
}

func (a *diffAnswer) annotations() (annotations []output.Annotation) {
	declared := map[string]manifests.Document{}
	for _, document := range a.documents {
		key := snapshot.KeyOf(document.Object)
		name := path.Join(key.Kind, key.Namespace, key.Name)
		declared[name], declared[document.Root+" "+name] = document, document
	}
	for _, line := range append(a.effectLines(), a.accessLines()...) {
		annotation := output.Annotation{Level: output.Note, Rule: line.rule, Message: strings.TrimSpace(line.who + " " + line.sentence())}
		if line.risky {
			annotation.Level = output.Warning
		}
		words := strings.Fields(strings.ReplaceAll(cmp.Or(line.source, "Tenant/"+effects.AnyTenant), effects.AnyTenant, cmp.Or(line.tenants...)))
		object, field := strings.TrimSuffix(words[0], ";"), strings.TrimSuffix(cmp.Or(words[1:]...), ";")
		for _, name := range []string{object, line.root + " " + object} {
			if document, found := declared[name]; found {
				annotation.File, annotation.Line = document.Locate(field)
			}
		}
		annotations = append(annotations, annotation)
	}
	return append(annotations, annotationsOf(a.Impact)...)
}
