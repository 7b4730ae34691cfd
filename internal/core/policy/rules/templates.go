package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/templating"
)

// templates holds those of one rule, by their text.
type templates map[string]*templating.Template

func parseTemplates(c *policy.Compiler, path *field.Path, body v1beta2.RuleBody) templates {
	found := templates{}
	rewriter(func(path *field.Path, text string, isPattern bool) string {
		if !templating.IsTemplate(text) {
			return text
		}
		parsed, err := templating.Parse(text, templating.Repeatable)
		if err != nil {
			c.Invalid(path, text, err.Error())
			return text
		}
		found[text] = parsed
		if isPattern && !parsed.QuotesForRegexp() {
			c.Warn(path, "puts a template's output into a regular expression as it is; end each action with | regexQuoteMeta")
		}
		return text
	}).body(path, body)
	return found
}

func (t templates) mayRead(path []string) bool {
	for _, parsed := range t {
		if parsed.MayRead(path...) {
			return true
		}
	}
	return false
}

// render renders each string on its own, so that no output can change the rule's structure.
func (d declared) render(data func() (map[string]any, error)) (*rule, error) {
	if d.broken != nil || len(d.templates) == 0 {
		return d.rule, d.broken
	}
	values, err := data()
	if err != nil {
		return nil, err
	}
	body := rewriter(func(path *field.Path, text string, _ bool) string {
		if parsed := d.templates[text]; parsed != nil && err == nil {
			text, err = parsed.Render(values)
			if err != nil {
				err = fmt.Errorf("%s: %w", path, err)
			}
		}
		return text
	}).body(d.path, d.rule.body)
	if err != nil {
		return nil, err
	}
	var c policy.Compiler
	rendered := compileRule(&c, d.path, body)
	return rendered, c.Problems.ToAggregate()
}

// rewriter replaces each string of a rule that may hold a template.
type rewriter func(path *field.Path, text string, isPattern bool) string

// body returns a rewritten copy.
func (w rewriter) body(path *field.Path, original v1beta2.RuleBody) v1beta2.RuleBody {
	body := *original.DeepCopy()
	for i, member := range body.Audience {
		body.Audience[i].Name = w(path.Child("audience").Index(i).Child("name"), member.Name, false)
	}
	enforce := body.Enforce
	path = path.Child("enforce")
	if enforce == nil {
		return body
	}
	if workloads, path := enforce.Workloads, path.Child("workloads"); workloads != nil {
		for i := range workloads.Registries {
			w.matcher(path.Child("registries").Index(i), &workloads.Registries[i].Matcher)
			rewriteAll(w, path.Child("registries").Index(i).Child("policy"), workloads.Registries[i].Policy)
		}
		rewriteAll(w, path.Child("qosClasses"), workloads.QoSClasses)
		w.matchers(path.Child("schedulers"), workloads.Schedulers)
	}
	if services := enforce.Services; services != nil && services.ExternalNames != nil {
		w.matchers(path.Child("services", "externalNames", "hostnames"), services.ExternalNames.Hostnames)
	}
	if enforce.Ingress != nil {
		w.matchers(path.Child("ingress", "hostnames"), enforce.Ingress.Hostnames)
	}
	for i := range enforce.Metadata {
		item, path := &enforce.Metadata[i], path.Child("metadata").Index(i)
		rewriteAll(w, path.Child("apiGroups"), item.APIGroups)
		rewriteAll(w, path.Child("kinds"), item.Kinds)
		item.Labels, item.Annotations = w.keys(path.Child("labels"), item.Labels), w.keys(path.Child("annotations"), item.Annotations)
	}
	return body
}

func (w rewriter) keys(path *field.Path, keys map[string]v1beta2.MetadataValueRule) map[string]v1beta2.MetadataValueRule {
	rewritten := map[string]v1beta2.MetadataValueRule{}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		values, path := keys[key], path.Key(key)
		w.matchers(path.Child("values"), values.Values)
		if values.Default != nil {
			values.Default = ptr.To(w(path.Child("default"), *values.Default, false))
		}
		if values.Managed != nil {
			values.Managed = ptr.To(w(path.Child("managed"), *values.Managed, false))
		}
		// A key that renders to another's adds to it, and cannot replace it.
		key = w(path, key, false)
		if other, taken := rewritten[key]; taken {
			values = v1beta2.MetadataValueRule{
				Required: other.Required || values.Required, Values: slices.Concat(other.Values, values.Values),
				Default: cmp.Or(other.Default, values.Default), Managed: cmp.Or(other.Managed, values.Managed),
			}
		}
		rewritten[key] = values
	}
	return rewritten
}

func (w rewriter) matchers(path *field.Path, matchers []v1beta2.Matcher) {
	for i := range matchers {
		w.matcher(path.Index(i), &matchers[i])
	}
}

func (w rewriter) matcher(path *field.Path, matcher *v1beta2.Matcher) {
	rewriteAll(w, path.Child("exact"), matcher.Exact)
	matcher.Exp = w(path.Child("exp"), matcher.Exp, true)
}

func rewriteAll[T ~string](w rewriter, path *field.Path, texts []T) {
	for i, text := range texts {
		texts[i] = T(w(path.Index(i), string(text), false))
	}
}
