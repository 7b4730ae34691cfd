// Package rules compiles a Tenant's spec.rules to checks. Each ruleField extracts one kind of value
// from an object, and evaluator.go decides on all of them alike. It is pure: no client and no I/O.
package rules

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// Path is where a Tenant has its rules.
var Path = field.NewPath("spec", "rules")

// Set is the compiled rules of one Tenant. It is immutable.
type Set struct{ declared []declared }

// declared is one item of the list.
type declared struct {
	path     *field.Path
	selector labels.Selector
	// rule is compiled from the text as written, and is nil without an enforce block.
	rule      *rule
	templates templates
	// pinned is what the rule manages on Namespaces, if it binds everyone.
	pinned v1beta2.Metadata
	// broken is why the rule cannot be rendered for any namespace.
	broken error
}

// Compile compiles the rules of a Tenant, valid or not. It leaves their permissions to the caller.
func Compile(c *policy.Compiler, tenant *v1beta2.Tenant) *Set {
	set, quotas := &Set{}, quotaChecker{tenant: tenant.Name}
	for i, written := range tenant.Spec.Rules {
		d, body := declared{path: Path.Index(i)}, v1beta2.RuleBody{Audience: written.Audience, Enforce: written.Enforce}
		d.selector = c.Selector(d.path.Child("namespaceSelector"), written.NamespaceSelector)
		d.compile(c, body)
		if !policy.IsValid(d.selector) {
			d.compile(&policy.Compiler{}, onlyDenials(body))
		}
		if d.rule != nil && len(body.Audience) == 0 {
			d.pinned = managedBy([]*rule{d.rule})[policy.NamespaceKind]
		}
		quotas.check(c, d.path.Child("quota"), written.Quota)
		set.declared = append(set.declared, d)
	}
	return set
}

func (d *declared) compile(c *policy.Compiler, body v1beta2.RuleBody) {
	problems := len(c.Problems)
	d.templates = parseTemplates(c, d.path, body)
	d.broken = c.Problems[problems:].ToAggregate()
	d.rule = compileRule(c, d.path, body)
}

// onlyDenials returns the part of a rule that holds in the whole Tenant while its selector is invalid. An allow does not, and
// neither does a label that the rule writes, which may open something.
func onlyDenials(body v1beta2.RuleBody) v1beta2.RuleBody {
	if body.Enforce == nil || body.Enforce.Action == allow {
		return v1beta2.RuleBody{}
	}
	body = *body.DeepCopy()
	for _, item := range body.Enforce.Metadata {
		for _, keys := range []map[string]v1beta2.MetadataValueRule{item.Labels, item.Annotations} {
			for key, values := range keys {
				values.Default, values.Managed = nil, nil
				keys[key] = values
			}
		}
	}
	return body
}

// Selects reports whether the rule at that index applies to a namespace.
func (s *Set) Selects(index int, namespace *metav1.ObjectMeta) bool {
	return s.declared[index].selector.Matches(labels.Set(namespace.Labels))
}

// SelectsAll reports whether the rule at that index applies to every namespace, whatever its labels.
func (s *Set) SelectsAll(index int) bool { return s.declared[index].selector.Empty() }

// Selector returns that of the rule at an index.
func (s *Set) Selector(index int) labels.Selector { return s.declared[index].selector }

// Writes reports whether any rule has a default or a managed value for a label.
func (s *Set) Writes(label string) bool {
	return slices.ContainsFunc(s.declared, func(d declared) bool {
		return d.rule != nil && slices.ContainsFunc(d.rule.metadata, func(item metadataItem) bool {
			return slices.ContainsFunc(item.keys, func(k keyRule) bool { return k.field == labelsField && k.source == label && k.writes() })
		})
	})
}

// For selects and renders the rules of a namespace. Only rules with templates are compiled again.
func (s *Set) For(namespace *metav1.ObjectMeta, context Context) (Effective, error) {
	var selected []*rule
	data := context.dataFor(namespace)
	for i, d := range s.declared {
		if d.rule == nil || policy.IsValid(d.selector) && !s.Selects(i, namespace) {
			continue
		}
		r, err := d.render(data)
		if err != nil {
			return Effective{}, fmt.Errorf("the rules cannot be rendered for the namespace %q: %w", namespace.Name, err)
		}
		selected = append(selected, r)
	}
	return assemble(selected), nil
}

// Checks returns the checks of all rules, unselected and unrendered. They need every request that those of any namespace do.
func (s *Set) Checks() policy.Checks {
	var all []*rule
	for _, d := range s.declared {
		if d.rule != nil {
			all = append(all, d.rule)
		}
	}
	return assemble(all).Checks
}

// MayRead reports whether any template can depend on the part of the context at that path.
func (s *Set) MayRead(path ...string) bool {
	for _, d := range s.declared {
		for _, parsed := range d.templates {
			if parsed.MayRead(path...) {
				return true
			}
		}
	}
	return false
}

// Pins reports whether a rule sets a label on every Namespace, whoever writes it.
func (s *Set) Pins(key string) bool {
	return slices.ContainsFunc(s.declared, func(d declared) bool {
		_, pinned := d.pinned.Labels[key]
		return pinned && d.selector.Empty()
	})
}

// PinnedOn returns the part of a Namespace's metadata whose keys its rules set, whoever writes it.
func (s *Set) PinnedOn(namespace *metav1.ObjectMeta) v1beta2.Metadata {
	found := ManagedValues{}
	for i, d := range s.declared {
		for _, f := range metadataFields {
			for key := range f.in(d.pinned) {
				if value, present := f.get(namespace)[key]; present && s.Selects(i, namespace) {
					found.put(policy.NamespaceKind, f, key, value)
				}
			}
		}
	}
	return found[policy.NamespaceKind]
}
