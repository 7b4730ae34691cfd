package tenancy

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	psa "k8s.io/pod-security-admission/api"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
)

// ruleContext is what the rules of a Tenant's namespaces were last derived from.
type ruleContext struct {
	rules.Context
	tenant *Tenant
	owners []v1beta2.Owner
}

// namespaceRules does its work when first asked, so that a model which admits nothing renders nothing.
type namespaceRules struct {
	rendered func() (rules.Effective, error)
	checks   func() policy.Checks
}

// NamespaceRules is the rules of one member namespace.
type NamespaceRules struct {
	Tenant *Tenant
	// Effective is empty if there is an Err.
	rules.Effective
	Err error
	// Routed says that the namespace has the labels that bring its writes before the rules.
	Routed bool
	// CheckSettles says whether forcing the managed values on the Namespace would ever end.
	CheckSettles func() error
}

// Forcible returns those of the keys that a rule may set on an existing object, or take off it. The manager's own
// writes meet no webhook, so this keeps a rule from moving a namespace, or from fighting over a generated object.
func Forcible(object *metav1.ObjectMeta, keys v1beta2.Metadata) v1beta2.Metadata {
	switch {
	case object.Namespace == "":
		keys = *keys.DeepCopy()
		delete(keys.Labels, v1beta2.TenantLabel)
		delete(keys.Annotations, v1beta2.TenantUIDAnnotation)
		remove(keys, &ownKeys)
		if IsIsolated(object) {
			// Isolate sets a rule's level too, and leaves no moment without one.
			delete(keys.Labels, psa.EnforceLevelLabel)
		}
	case IsManaged(object):
		return v1beta2.Metadata{}
	}
	return keys
}

// RulesIn returns the rules that the Tenant gives a namespace now, or nil if it has no Tenant.
func (m *Model) RulesIn(name string) *NamespaceRules {
	tenant, namespace := m.TenantOf(name), m.namespaces[name]
	if tenant == nil {
		return nil
	}
	context := m.ruleContexts[tenant.Name]
	found := &NamespaceRules{
		Tenant:       tenant,
		Routed:       tenant.Routes(namespace),
		CheckSettles: func() error { return tenant.rules.CheckSettles(namespace, context.Context) },
	}
	if derived := m.namespaceRules[name]; derived != nil {
		found.Effective, found.Err = derived.rendered()
	}
	return found
}

// Routes reports whether a namespace has the labels that send its writes to the webhooks that the Tenant needs.
func (t *Tenant) Routes(namespace *metav1.ObjectMeta) bool {
	return labels.SelectorFromSet(routingLabels(t.WebhookScope)).Matches(labels.Set(namespace.Labels))
}

// RulesError says why the Tenant's rules cannot be rendered for a namespace, or is nil.
func (m *Model) RulesError(namespace string) (err error) {
	if derived := m.namespaceRules[namespace]; derived != nil {
		_, err = derived.rendered()
	}
	return err
}

// ObserveRules names a function that is told of each namespace whose RulesIn may have changed.
func (m *Model) ObserveRules(observer func(namespaces ...string)) { m.rulesObserver = observer }

// SetRuleStatus adds or replaces a RuleStatus. Only the managed one matters: it holds the last rules
// that could be rendered, and so gives every replica the same ones, after a restart too.
func (m *Model) SetRuleStatus(object *v1beta2.RuleStatus) {
	if object.Name != v1beta2.ManagedRuleStatusName {
		return
	}
	delete(m.ruleStatuses, object.Namespace)
	if IsManaged(&object.ObjectMeta) {
		m.ruleStatuses[object.Namespace] = object
	}
	if derived := m.namespaceRules[object.Namespace]; derived != nil {
		m.setRules(object.Namespace, derived.rendered)
	}
}

// refreshRules derives the rules of a Tenant's namespaces anew, if anything that they depend on has changed.
func (m *Model) refreshRules(name string) {
	tenant, previous := m.tenants[name], m.ruleContexts[name]
	var owners []v1beta2.Owner
	if tenant != nil && tenant.rules.MayRead("tenant", "rbac") {
		for _, owner := range m.owners[name] {
			owners = append(owners, owner.Owner)
		}
	}
	if previous.tenant == tenant && equality.Semantic.DeepEqual(previous.owners, owners) {
		return
	}
	delete(m.ruleContexts, name)
	if tenant != nil {
		m.ruleContexts[name] = ruleContext{rules.NewContext(tenant.object, owners), tenant, owners}
	}
	for namespace := range m.referencing[name] {
		m.deriveRules(namespace)
	}
}

func (m *Model) deriveRules(name string) {
	delete(m.namespaceRules, name)
	if tenant := m.TenantOf(name); tenant != nil && tenant.Err != nil {
		m.setRules(name, func() (rules.Effective, error) { return rules.Effective{}, tenant.Err })
	} else if tenant != nil && len(tenant.Spec.Rules) > 0 {
		namespace, context := m.namespaces[name], m.ruleContexts[tenant.Name]
		m.setRules(name, sync.OnceValues(func() (rules.Effective, error) { return tenant.rules.For(namespace, context.Context) }))
	}
	m.rulesObserver(name)
}

func (m *Model) setRules(name string, rendered func() (rules.Effective, error)) {
	tenant, recorded, own := m.TenantOf(name), m.ruleStatuses[name], m.TenantOf(name).checksIn(m.namespaces[name])
	m.namespaceRules[name] = &namespaceRules{rendered: rendered, checks: sync.OnceValue(func() policy.Checks {
		effective, err := rendered()
		switch {
		case err == nil:
		case recorded != nil && GeneratorOf(recorded) == tenant.Reference():
			effective = rules.Load(recorded.Spec)
		case tenant.Err == nil:
			effective = rules.Unavailable(err)
		}
		return slices.Concat(own, effective.Checks)
	})}
}

// sameForRules reports whether two versions of a namespace are bound to have the same rules.
func sameForRules(a, b *metav1.ObjectMeta) bool {
	return a != nil && b != nil && a.UID == b.UID && ReferenceOf(a) == ReferenceOf(b) && a.DeletionTimestamp.Equal(b.DeletionTimestamp) &&
		sameMetadata(a, b) && slices.Equal(a.Finalizers, b.Finalizers)
}

func sameMetadata(a, b *metav1.ObjectMeta) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations)
}

// sameForTemplates compares the parts of a Tenant that only templates read. The status changes often, so it counts only if one does.
func (t *Tenant) sameForTemplates(object *v1beta2.Tenant) bool {
	reads := func(path ...string) bool { return t.rules.MayRead(append([]string{"tenant"}, path...)...) }
	return (!reads("metadata", "finalizers") || slices.Equal(t.object.Finalizers, object.Finalizers)) &&
		(!reads("status") || equality.Semantic.DeepEqual(t.object.Status, object.Status))
}

// CheckRuleStatus returns what is wrong with a RuleStatus in a cluster that serves those resources.
func CheckRuleStatus(object *v1beta2.RuleStatus, served []metav1.APIResource) Findings {
	var c policy.Compiler
	rules.CheckBodies(&c, object.Spec)
	for i, body := range object.Spec {
		c.Problems = append(c.Problems, rules.Unserved(specPath.Index(i), body.Enforce, served)...)
	}
	if object.Name != v1beta2.ManagedRuleStatusName {
		c.Warn(specPath, "has no effect: only the rules of a Tenant are enforced")
	}
	return Findings(c)
}

// CheckRulesIn returns the findings about the Tenant's rules that depend on the cluster.
func (t *Tenant) CheckRulesIn(config *Configuration, served []metav1.APIResource) Findings {
	var c policy.Compiler
	for i, rule := range t.Spec.Rules {
		c.Problems = append(c.Problems, rules.Unserved(rules.Path.Index(i), rule.Enforce, served)...)
		loose := slices.DeleteFunc(policy.KeysOf(t.rules.Selector(i)), t.pins)
		if len(loose) > 0 && !config.Spec.Rules.ReserveSelectorLabels {
			c.Warnings = append(c.Warnings, policy.Warning{
				Field: rules.Path.Index(i).Child("namespaceSelector").String(), FieldIsSubject: true, Advice: true,
				Detail: "reads labels that owners set on a new namespace, and so choose their rules: " + policy.Enumerate(loose) +
					"; unless that is meant, pin them, or set spec.rules.reserveSelectorLabels in the CapsuleConfiguration",
			})
		}
	}
	return Findings(c)
}

// pins reports whether the Tenant keeps its owners from choosing a label of their namespaces.
func (t *Tenant) pins(key string) bool {
	_, managed := labels.Merge(t.managedMetadata("", nil).Labels, t.identityLabels("").Labels)[key]
	return managed || t.metadata.exclusive || t.metadata.labels.forbidden.Forbids(key) || t.rules.Pins(key)
}
