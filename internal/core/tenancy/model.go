// Package tenancy decides who is who, which namespace belongs to which Tenant, and what each caller
// may do to it. It is pure: no client and no I/O. Everything is derived from specs, never from status.
package tenancy

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
)

// Model holds the declarations of a cluster, indexed so that a question costs in proportion to its
// own Tenant. It keeps the objects that it is given and never changes them, and what it hands out
// stays valid after later updates. Writes must not overlap with any other call.
type Model struct {
	manager   string
	observers []func(Change)
	retains   bool

	// next is no later than the first of the timers' times after now.
	now, next time.Time
	timers    map[Referrer]timer

	config       *Configuration
	classes      []*tenure.TenantClass
	tenants      map[string]*Tenant
	namespaces   map[string]*metav1.ObjectMeta
	tenantOwners map[string]*v1beta2.TenantOwner
	accounts     Nested[string, string, labels.Set] // the labels of promoted ServiceAccounts, by namespace and name

	referencing Relation[string, string]          // Tenant name to the namespaces that reference it
	declaring   Relation[string, string]          // namespace to the Tenants that have it in spec.namespaces
	aggregated  Relation[v1beta2.Subject, string] // subject to the TenantOwners that make it a tenant user
	owned       Relation[v1beta2.Subject, string] // owner to Tenant names
	bound       Relation[v1beta2.Subject, string] // subject to the provisioner bindings that hold it
	owners      map[string][]Owner                // Tenant name to its owner set
	labelled    Relation[label, string]           // label to the TenantOwners that have it

	reserved  sets.Set[string]           // names of namespaces
	referrers Relation[string, Referrer] // namespace to the objects that name its ServiceAccounts
	referred  Relation[Referrer, string] // the reverse

	ruleContexts   map[string]ruleContext         // by Tenant name
	ruleGrants     map[string]func() []RuleGrant  // by Tenant name
	namespaceRules map[string]*namespaceRules     // by namespace, if its Tenant has rules
	ruleStatuses   map[string]*v1beta2.RuleStatus // the managed one of each namespace
	rulesObserver  func(namespaces ...string)
}

// Change says what one update of the model affected.
type Change struct {
	// Tenants had their declaration, owners or namespaces changed.
	Tenants []string
	// Subjects gained or lost a Tenant, or may have changed class.
	Subjects []v1beta2.Subject
	// Namespace is set if the update was of a namespace, and so changed no declaration.
	Namespace string
	// Moved is the namespace that joined or left a Tenant, if any.
	Moved string
	// Class is the TenantClass that has changed, if any.
	Class string
	// Configuration is set when any caller may have changed class.
	Configuration bool
}

// NewModel returns an empty model under the default configuration. manager is the username of the
// manager's ServiceAccount, if known.
func NewModel(manager string) *Model {
	return &Model{
		manager:      manager,
		timers:       map[Referrer]timer{},
		config:       CompileConfiguration(&v1beta2.CapsuleConfiguration{}),
		tenants:      map[string]*Tenant{},
		namespaces:   map[string]*metav1.ObjectMeta{},
		tenantOwners: map[string]*v1beta2.TenantOwner{},
		accounts:     Nested[string, string, labels.Set]{},
		referencing:  Relation[string, string]{},
		declaring:    Relation[string, string]{},
		aggregated:   Relation[v1beta2.Subject, string]{},
		owned:        Relation[v1beta2.Subject, string]{},
		bound:        Relation[v1beta2.Subject, string]{},
		owners:       map[string][]Owner{},
		labelled:     Relation[label, string]{},

		reserved: sets.New[string](), referrers: Relation[string, Referrer]{}, referred: Relation[Referrer, string]{},

		ruleContexts:   map[string]ruleContext{},
		ruleGrants:     map[string]func() []RuleGrant{},
		namespaceRules: map[string]*namespaceRules{},
		ruleStatuses:   map[string]*v1beta2.RuleStatus{},
		rulesObserver:  func(...string) {},
	}
}

// Observe adds a function that is told of every change, after it is made.
func (m *Model) Observe(observer func(Change)) { m.observers = append(m.observers, observer) }

// SetConfiguration replaces the active configuration.
func (m *Model) SetConfiguration(object *v1beta2.CapsuleConfiguration) {
	previous := m.config
	m.config = CompileConfiguration(object)
	if previous.UID != object.UID || previous.Generation != object.Generation || previous.DefaultLevel != m.config.DefaultLevel ||
		!equality.Semantic.DeepEqual(previous.Spec, m.config.Spec) {
		m.changed(Change{Tenants: m.TenantNames(), Configuration: true})
	}
}

// SetTenant adds or replaces a Tenant.
func (m *Model) SetTenant(object *v1beta2.Tenant) {
	if known := m.tenants[object.Name]; known != nil && known.declares(object) {
		return
	}
	m.storeTenant(CompileTenant(object, m.classes...))
	m.changed(Change{Tenants: []string{object.Name}})
}

func (m *Model) storeTenant(tenant *Tenant) {
	m.indexDeclared(tenant.Name, m.declaring.Remove)
	tenant.Retains, m.tenants[tenant.Name] = m.retainsFor(tenant), tenant
	m.indexDeclared(tenant.Name, m.declaring.Add)
	m.SetReferences(Referrer{Kind: tenantKind, Name: tenant.Name}, subjectsOf(&tenant.Spec))
}

// RemoveTenant forgets a Tenant.
func (m *Model) RemoveTenant(object *v1beta2.Tenant) {
	m.indexDeclared(object.Name, m.declaring.Remove)
	delete(m.tenants, object.Name)
	m.SetReferences(Referrer{Kind: tenantKind, Name: object.Name}, nil)
	m.changed(Change{Tenants: []string{object.Name}})
}

// SetNamespace adds or replaces a namespace.
func (m *Model) SetNamespace(object *corev1.Namespace) {
	m.replaceNamespace(object.Name, &object.ObjectMeta)
}

// RemoveNamespace forgets a namespace.
func (m *Model) RemoveNamespace(object *corev1.Namespace) { m.replaceNamespace(object.Name, nil) }

func (m *Model) replaceNamespace(name string, namespace *metav1.ObjectMeta) {
	previous := m.namespaces[name]
	before, after := ReferenceOf(previous), ReferenceOf(namespace)
	if namespace == nil {
		delete(m.namespaces, name)
	} else {
		m.namespaces[name] = namespace
	}

	change := Change{Namespace: name}
	if before != after {
		change.Moved = name
	}
	if before.Name != "" {
		m.referencing.Remove(before.Name, name)
		change.Tenants = append(change.Tenants, before.Name)
	}
	if after.Name != "" {
		m.referencing.Add(after.Name, name)
		change.Tenants = append(change.Tenants, after.Name)
	}
	change.Tenants = sets.List(sets.New(change.Tenants...).Union(m.declaring[name]))
	if len(change.Tenants) == 0 {
		return
	}
	if !sameForRules(previous, namespace) {
		m.deriveRules(name)
	}
	m.changed(change)
}

// SetTenantOwner adds or replaces a TenantOwner.
func (m *Model) SetTenantOwner(object *v1beta2.TenantOwner) {
	m.replaceTenantOwner(object.Name, object)
}

// RemoveTenantOwner forgets a TenantOwner.
func (m *Model) RemoveTenantOwner(object *v1beta2.TenantOwner) {
	m.replaceTenantOwner(object.Name, nil)
}

func (m *Model) replaceTenantOwner(name string, owner *v1beta2.TenantOwner) {
	previous := m.tenantOwners[name]
	if previous != nil && owner != nil && maps.Equal(previous.Labels, owner.Labels) &&
		equality.Semantic.DeepEqual(previous.Spec, owner.Spec) && sameEntry(previous.Annotations, owner.Annotations, v1beta2.OwnersAnnotation) {
		m.tenantOwners[name] = owner
		return
	}

	var change Change
	if previous != nil {
		m.SetReferences(Referrer{Kind: tenantOwnerKind, Name: name}, nil)
		delete(m.tenantOwners, name)
		delete(m.timers, Referrer{Kind: tenantOwnerKind, Name: name})
		indexLabels(previous, m.labelled.Remove)
		m.aggregated.Remove(Canonical(previous.Spec.Subject), name)
		change.Subjects = append(change.Subjects, Canonical(previous.Spec.Subject))
	}
	if owner != nil {
		m.tenantOwners[name] = owner
		m.SetReferences(Referrer{Kind: tenantOwnerKind, Name: name}, []v1beta2.Subject{owner.Spec.Subject})
		indexLabels(owner, m.labelled.Add)
		m.aggregate(owner)
		m.SetTimer(Referrer{Kind: tenantOwnerKind, Name: name}, func() {
			m.aggregate(owner)
			m.changed(Change{Subjects: []v1beta2.Subject{Canonical(owner.Spec.Subject)}})
		}, nil, owner.Spec.ExpiresAt)
		change.Subjects = append(change.Subjects, Canonical(owner.Spec.Subject))
	}
	for _, tenant := range m.tenants {
		if tenant.admits(previous) || tenant.admits(owner) {
			change.Tenants = append(change.Tenants, tenant.Name)
		}
	}
	m.changed(change)
}

// aggregate makes the subject a tenant user for as long as the TenantOwner says.
func (m *Model) aggregate(owner *v1beta2.TenantOwner) {
	m.aggregated.Remove(Canonical(owner.Spec.Subject), owner.Name)
	if (owner.Spec.Aggregate == nil || *owner.Spec.Aggregate) && !m.Passed(owner.Spec.ExpiresAt) {
		m.aggregated.Add(Canonical(owner.Spec.Subject), owner.Name)
	}
}

// SetServiceAccount adds or replaces a ServiceAccount. Only those labelled for promotion are kept.
func (m *Model) SetServiceAccount(account *corev1.ServiceAccount) {
	before := m.accounts[account.Namespace][account.Name]
	m.accounts.Delete(account.Namespace, account.Name)
	if account.Labels[v1beta2.OwnerPromotionLabel] == "true" || account.Labels[v1beta2.RulePromotionLabel] == "true" {
		m.accounts.Put(account.Namespace, account.Name, account.Labels)
	}
	if tenant := m.TenantOf(account.Namespace); tenant != nil && !maps.Equal(before, m.accounts[account.Namespace][account.Name]) {
		m.changed(Change{Tenants: []string{tenant.Name}})
	}
}

func (m *Model) changed(change Change) {
	for _, name := range change.Tenants {
		change.Subjects = append(change.Subjects, m.refreshOwners(name)...)
		m.refreshRules(name)
		m.refreshGrants(name)
		m.refreshExpiries(name)
	}
	for _, observer := range m.observers {
		observer(change)
	}
}

// Configuration returns the active configuration.
func (m *Model) Configuration() *Configuration { return m.config }

// Tenant returns the Tenant of that name, or nil.
func (m *Model) Tenant(name string) *Tenant { return m.tenants[name] }

// TenantNames returns the names of all Tenants, sorted.
func (m *Model) TenantNames() []string { return slices.Sorted(maps.Keys(m.tenants)) }

// Namespace returns the metadata of a namespace, or nil.
func (m *Model) Namespace(name string) *metav1.ObjectMeta { return m.namespaces[name] }

// Users returns every subject that is declared a tenant user, sorted.
func (m *Model) Users() []v1beta2.Subject {
	return slices.SortedFunc(maps.Keys(m.config.users.Union(sets.KeySet(m.aggregated))), CompareSubjects)
}

// IsConfiguredUser reports whether the configuration's users name a caller. A TenantOwner does not count.
func (m *Model) IsConfiguredUser(caller Caller) bool {
	return slices.ContainsFunc(caller.Subjects(), m.config.users.Has)
}

func (m *Model) isDeclaredUser(subject v1beta2.Subject) bool {
	return m.config.users.Has(subject) || len(m.aggregated[subject]) > 0
}
