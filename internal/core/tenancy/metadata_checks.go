package tenancy

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	psa "k8s.io/pod-security-admission/api"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// keyRules restricts either the labels or the annotations of a namespace.
type keyRules struct {
	field     string
	reason    string
	forbidden policy.DenyList
	required  map[string]policy.Pattern
}

func compileRequired(c *policy.Compiler, path *field.Path, patterns map[string]string) map[string]policy.Pattern {
	required := map[string]policy.Pattern{}
	for _, key := range sortedKeys(patterns) {
		required[key] = c.Pattern(path.Key(key), patterns[key])
	}
	return required
}

// checkNamespaceMetadata validates a write to a member namespace. old is nil on create.
func (t *Tenant) checkNamespaceMetadata(verdict *Verdict, confined bool, old, updated *metav1.ObjectMeta) {
	rules, before := &t.metadata, metadataOf(old)
	if confined {
		managed := t.ApplyMetadata(updated.DeepCopy(), nil)
		for key := range isolationKeys.Labels {
			managed.Labels[key] = updated.Labels[key]
		}
		for key := range recordKeys.Annotations {
			managed.Annotations[key] = updated.Annotations[key]
		}
		managed.Labels[psa.EnforceLevelLabel] = updated.Labels[v1beta2.IsolatedLabel]
		overlay(managed, t.identityLabels(updated.Name))
		managed.Annotations[v1beta2.TenantUIDAnnotation] = string(t.UID)
		request := &policy.Request{Kind: policy.NamespaceKind.WithVersion("v1")}
		had, has := policy.OwnLabels.Without(request, before.Labels), policy.OwnLabels.Without(request, updated.Labels)
		rules.labels.checkForbidden(verdict, had, has, managed.Labels, rules.exclusive)
		rules.annotations.checkForbidden(verdict, before.Annotations, updated.Annotations, managed.Annotations, rules.exclusive)
	}
	rules.labels.checkRequired(verdict, before.Labels, updated.Labels, old == nil)
	rules.annotations.checkRequired(verdict, before.Annotations, updated.Annotations, old == nil)

	t.checkRouting(verdict, before.Labels, updated.Labels)

	const key = v1beta2.NodeSelectorAnnotation
	// The stored value passes too, until the controller has brought an edited selector here.
	if wanted, value := rules.derived.Annotations[key], updated.Annotations[key]; wanted != "" &&
		value != wanted && (value == "" || value != before.Annotations[key]) {
		verdict.deny(ReasonForbiddenNodeSelector, rules.annotations.path(key), "is %q, but spec.nodeSelector requires %q", value, wanted)
	}
}

func (r keyRules) checkForbidden(verdict *Verdict, before, after, managed map[string]string, mayRemove bool) {
	for _, key := range sortedKeys(labels.Merge(before, after)) {
		_, present := after[key]
		if !r.forbidden.Forbids(key) || sameEntry(before, after, key) {
			continue
		}
		switch {
		case present && !sameEntry(managed, after, key):
			verdict.deny(r.reason, r.path(key), "may not be set to %q; tenant users may use any key but %s", after[key], r.forbidden)
		case !present && !mayRemove:
			verdict.deny(r.reason, r.path(key), "may not be removed; tenant users may change any key but %s", r.forbidden)
		}
	}
}

func (r keyRules) checkRequired(verdict *Verdict, before, after map[string]string, creating bool) {
	for _, key := range sortedKeys(r.required) {
		if !creating && sameEntry(before, after, key) {
			continue
		}
		pattern := r.required[key]
		switch value, present := after[key]; {
		case !present && pattern.Source == "":
			verdict.deny(r.reason, r.path(key), "is required, with any value")
		case present && value == "" && !strings.Contains(pattern.Source, "^$"):
			verdict.deny(r.reason, r.path(key), "is required, and may not be empty")
		case !present:
			verdict.deny(r.reason, r.path(key), "is required, with a value matching %q", pattern.Source)
		case pattern.Source != "" && !pattern.Allows(value):
			verdict.deny(r.reason, r.path(key), "is %q, but must match %q", value, pattern.Source)
		}
	}
}

func (r keyRules) path(key string) string { return "metadata." + r.field + "[" + key + "]" }

// sameEntry reports whether the key is absent from both maps or has one value in both.
func sameEntry(a, b map[string]string, key string) bool {
	inA, hasA := a[key]
	inB, hasB := b[key]
	return hasA == hasB && inA == inB
}
