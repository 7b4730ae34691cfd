package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/templating"
)

// Context is all that a namespace's rules depend on, besides the namespace.
type Context struct {
	tenant func() (map[string]any, error)
}

// NewContext returns the context of a Tenant with that owner set. It does no work until a template needs it.
func NewContext(tenant *v1beta2.Tenant, owners []v1beta2.Owner) Context {
	return Context{tenant: sync.OnceValues(func() (map[string]any, error) {
		shown := *tenant
		shown.TypeMeta = metav1.TypeMeta{APIVersion: v1beta2.GroupVersion.String(), Kind: "Tenant"}
		shown.ObjectMeta = trimmed(tenant.ObjectMeta)
		data, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&shown)
		if err != nil {
			return nil, fmt.Errorf("reading the Tenant: %w", err)
		}
		data["rbac"] = templating.RolesBySubject(owners, tenant.Spec.AdditionalRoleBindings)
		return data, nil
	})}
}

// dataFor returns what templates see. A Namespace's spec and phase follow from its metadata.
func (c Context) dataFor(namespace *metav1.ObjectMeta) func() (map[string]any, error) {
	return sync.OnceValues(func() (map[string]any, error) {
		tenant, err := c.tenant()
		if err != nil {
			return nil, err
		}
		shown := corev1.Namespace{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: policy.NamespaceKind.Kind}, ObjectMeta: trimmed(*namespace),
			Spec:   corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
			Status: corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
		}
		if namespace.DeletionTimestamp != nil {
			shown.Status.Phase = corev1.NamespaceTerminating
		}
		data, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&shown)
		if err != nil {
			return nil, fmt.Errorf("reading the namespace: %w", err)
		}
		return map[string]any{"tenant": tenant, "namespace": data}, nil
	})
}

func trimmed(object metav1.ObjectMeta) metav1.ObjectMeta {
	object.UID, object.ResourceVersion, object.Generation, object.OwnerReferences, object.ManagedFields = "", "", 0, nil, nil
	object.Annotations = maps.Clone(object.Annotations)
	delete(object.Annotations, corev1.LastAppliedConfigAnnotation)
	return object
}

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
			values.Default = new(w(path.Child("default"), *values.Default, false))
		}
		if values.Managed != nil {
			values.Managed = new(w(path.Child("managed"), *values.Managed, false))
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
