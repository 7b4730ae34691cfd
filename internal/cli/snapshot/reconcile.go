package snapshot

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// maxRounds bounds a chain of replications in which each depends on what another made.
const maxRounds = 8

// anyNamespace follows a Tenant's name, for a namespace that no manifest shows. No real one has a slash.
const anyNamespace = "/*"

// IsPlaceholder reports whether a namespace stands for any of a Tenant that has none in the manifests.
func IsPlaceholder(namespace string) bool { return strings.HasSuffix(namespace, anyNamespace) }

// reconcile does what the controllers would, by their own plans, until nothing changes.
func (s *Snapshot) reconcile() {
	for range maxRounds {
		s.reconcileNamespaces()
		s.reconcileContents()
		s.generate()
		s.aggregate()
		if !s.replicate() {
			return
		}
	}
	s.AddGap("the replications still change each other's input after %d rounds", maxRounds)
}

func (s *Snapshot) reconcileNamespaces() {
	empty := sets.New(s.TenantNames()...)
	for _, name := range s.TenantNames() {
		lacking := s.LackingNamespaces(s.Tenant(name))
		for _, absent := range lacking.Absent {
			namespace := NewNamespace(absent.Name, name)
			namespace.Labels = labels.Merge(absent.Labels, namespace.Labels)
			s.put(s.mutated(Administrator, nil, namespace))
			s.created.Insert(absent.Name)
		}
		for _, joined := range lacking.Inherited {
			s.put(withKind(&corev1.Namespace{ObjectMeta: *joined}))
		}
	}
	for _, namespace := range Stored[*corev1.Namespace](s) {
		if tenant := s.Tenant(namespace.Labels[v1beta2.TenantLabel]); tenant != nil && tenant.Heir.MayHave(namespace) {
			empty.Delete(tenant.Name)
			s.reconcileNamespace(tenant, namespace)
		}
	}
	for name := range empty {
		placeholder := NewNamespace(name+anyNamespace, name)
		s.reconcileNamespace(s.Tenant(name), s.mutated(Administrator, nil, placeholder).(*corev1.Namespace))
	}
}

// NewNamespace returns a Namespace with only a name and, unless that is "", the label of a Tenant.
func NewNamespace(name, tenant string) *corev1.Namespace {
	namespace := &corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Set{corev1.LabelMetadataName: name}},
	}
	if tenant != "" {
		namespace.Labels[v1beta2.TenantLabel] = tenant
	}
	return namespace
}

// reconcileNamespace repeats, since the metadata that it sets can change which items and rules select the namespace.
func (s *Snapshot) reconcileNamespace(tenant *tenancy.Tenant, namespace *corev1.Namespace) {
	s.put(namespace)
	// Kubernetes gives each namespace a default ServiceAccount. It matters only to a rule, which can promote it.
	account := withKind(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "default"}})
	if len(tenant.Spec.Rules) > 0 && s.get(KeyOf(account)) == nil {
		s.put(account)
	}
	var own, ofRules v1beta2.Metadata
	for range maxRounds {
		namespace = clone(namespace)
		tenant.SetMembership(&namespace.ObjectMeta)
		if rules := s.RulesIn(namespace.Name); rules != nil && rules.CheckSettles() == nil {
			tenancy.RemoveMetadata(&namespace.ObjectMeta, &ofRules)
			ofRules = tenancy.Forcible(&namespace.ObjectMeta, rules.Managed[KeyOf(namespace).GroupKind])
			setMetadata(namespace, ofRules)
		}
		own = tenant.ApplyMetadata(&namespace.ObjectMeta, &own)
		s.ApplyIsolation(tenant, &namespace.ObjectMeta)
		if !s.put(namespace) {
			return
		}
	}
}

// reconcileContents puts the values that rules manage on the objects in each namespace.
func (s *Snapshot) reconcileContents() {
	for _, object := range s.StoredObjects() {
		if rules := s.RulesIn(object.GetNamespace()); rules != nil && len(rules.Managed) > 0 {
			object = clone(object)
			setMetadata(object, tenancy.Forcible(MetadataOf(object), rules.Managed[KeyOf(object).GroupKind]))
			s.put(object)
		}
	}
}

func setMetadata(object client.Object, metadata v1beta2.Metadata) {
	object.SetLabels(labels.Merge(object.GetLabels(), metadata.Labels))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), metadata.Annotations))
}

// generate makes the objects that the manager derives from the configuration and from the Tenants.
func (s *Snapshot) generate() {
	for _, role := range s.Configuration().Roles() {
		s.put(role)
	}
	for _, binding := range s.ClusterBindings() {
		s.put(binding)
	}
	for _, name := range s.TenantNames() {
		tenant := s.Tenant(name)
		for _, item := range desired.RuleQuotas(tenant.Object()) {
			s.put(item.GlobalResourceQuota)
		}
		generator := desired.NewGenerator(tenant, nil)
		for _, namespace := range s.Members(tenant) {
			for _, objects := range generator.ForNamespace(s.RoleBindingsIn(tenant, namespace), nil) {
				for _, object := range objects {
					placed := desired.Copy(object)
					placed.SetNamespace(namespace)
					s.put(placed)
				}
			}
		}
	}
}

// aggregate fills each aggregated role with the rules of all that it selects, directly or through others.
func (s *Snapshot) aggregate() {
	roles := Stored[*rbacv1.ClusterRole](s)
	var gather func(role *rbacv1.ClusterRole, seen sets.Set[string]) []rbacv1.PolicyRule
	gather = func(role *rbacv1.ClusterRole, seen sets.Set[string]) (rules []rbacv1.PolicyRule) {
		seen.Insert(role.Name)
		if role.AggregationRule == nil {
			return role.Rules
		}
		for _, declared := range role.AggregationRule.ClusterRoleSelectors {
			selector, err := metav1.LabelSelectorAsSelector(&declared)
			for _, part := range roles {
				if err == nil && !seen.Has(part.Name) && selector.Matches(labels.Set(part.Labels)) {
					rules = append(rules, gather(part, seen)...)
				}
			}
		}
		return rules
	}
	for _, role := range roles {
		if role.AggregationRule != nil {
			filled := clone(role)
			filled.Rules = gather(role, sets.New[string]())
			s.put(filled)
		}
	}
}
