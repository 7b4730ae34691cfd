// Package templating renders one Go template at a time, with an allow-list of functions and limits
// on work and output. It is pure: a template reaches no environment, network or file of its choosing.
package templating

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

const rootName = "template"

// Template is a parsed template. It is immutable.
type Template struct {
	trees map[string]*parse.Tree
	outline
}

// IsTemplate reports whether rendering could change the text.
func IsTemplate(text string) bool { return strings.Contains(text, "{{") }

// Parse checks the syntax, and that every function is in the set.
func Parse(text string, set Set) (*Template, error) {
	t := &Template{trees: map[string]*parse.Tree{}, outline: outline{calls: map[string]bool{}}}
	root := parse.New(rootName)
	root.Mode = parse.SkipFuncCheck
	if _, err := root.Parse(text, "", "", t.trees); err != nil {
		return nil, err
	}
	for name, tree := range t.trees {
		t.list(tree.Root, scope{dotIsData: name == rootName, dollarIsData: name == rootName})
	}
	for _, name := range slices.Sorted(maps.Keys(t.calls)) {
		switch f, known := library()[name]; {
		case slices.Contains(harmlessBuiltins, name):
			delete(t.calls, name)
		case !known:
			return nil, fmt.Errorf("the function %q is not available", name)
		case f.set > set:
			return nil, fmt.Errorf("the function %q is not available here: it is slow, or depends on chance or the clock", name)
		}
	}
	return t, nil
}

// Render executes the template. A missing map key is an error, and the data is never changed.
func (t *Template) Render(data map[string]any) (string, error) {
	return t.RenderWith(context.Background(), data, "error")
}

// RenderWith is Render with a value for the option missingkey of text/template. It ends with the context.
func (t *Template) RenderWith(ctx context.Context, data map[string]any, missingKey string) (string, error) {
	if !slices.Contains([]string{"invalid", "zero", "error"}, missingKey) {
		return "", fmt.Errorf("missingKey is %q; it must be invalid, zero or error", missingKey)
	}
	run := newLimiter(ctx)
	functions, input := template.FuncMap{printGuard: run.printable}, any(data)
	for name := range t.calls {
		functions[name] = run.guard(library()[name])
	}
	if slices.ContainsFunc(mutators, func(name string) bool { return t.calls[name] }) {
		input = deepCopy(data)
	}

	executable := template.New(rootName).Option("missingkey=" + missingKey).Funcs(functions)
	for name, tree := range t.trees {
		if _, err := executable.AddParseTree(name, tree); err != nil {
			return "", err
		}
	}
	if err := executable.Execute(run, input); err != nil {
		return "", err
	}
	return run.output.String(), nil
}

// MayRead reports whether the outcome can depend on the part of the data at that path.
func (t *Template) MayRead(path ...string) bool {
	return slices.ContainsFunc(t.reads, func(read []string) bool {
		shared := min(len(read), len(path))
		return slices.Equal(read[:shared], path[:shared])
	})
}

// QuotesForRegexp reports whether all that the template prints has passed through regexQuoteMeta.
func (t *Template) QuotesForRegexp() bool { return !t.printsUnquoted }

// RolesBySubject is what templates see as .tenant.rbac.
func RolesBySubject(owners []v1beta2.Owner, additional []v1beta2.AdditionalRoleBinding) []any {
	// Every owner counts here, not only those of the spec.
	bindings := &v1beta2.Tenant{Spec: v1beta2.TenantSpec{AdditionalRoleBindings: additional}}
	for _, owner := range owners {
		bindings.Spec.Owners = append(bindings.Spec.Owners, v1beta2.OwnerSpec{Owner: owner})
	}
	subjects, byKind := []any{}, bindings.GetClusterRolesBySubject(nil)
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		for _, name := range slices.Sorted(maps.Keys(byKind[kind])) {
			roles := slices.Sorted(slices.Values(byKind[kind][name].ClusterRoles))
			subjects = append(subjects, map[string]any{"Kind": kind, "Name": name, "Roles": roles})
		}
	}
	return subjects
}
