package tenancy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Whoever creates a namespace owns its ServiceAccounts, and so every right that was given to them by name. This file keeps
// track of the names that are spoken for.

// Referrer is an object whose subjects may be the ServiceAccounts of some namespace.
type Referrer struct{ Kind, Namespace, Name string }

// The kinds of Referrer that the model knows by itself.
const (
	tenantKind      = "Tenant"
	tenantOwnerKind = "TenantOwner"
)

// SetReferences records the subjects that an object names, in place of those that it named before.
func (m *Model) SetReferences(from Referrer, subjects []v1beta2.Subject) {
	for namespace := range m.referred[from] {
		m.referrers.Remove(namespace, from)
	}
	delete(m.referred, from)
	for _, subject := range subjects {
		if namespace := HomeOf(subject); namespace != "" && namespace != from.Namespace {
			m.referrers.Add(namespace, from)
			m.referred.Add(from, namespace)
		}
	}
}

// HomeOf returns the namespace of a subject that is a ServiceAccount or the group of a namespace's accounts, and else "".
func HomeOf(subject v1beta2.Subject) string {
	if subject.Kind != v1beta2.GroupOwner {
		namespace, _, _ := serviceaccount.SplitUsername(subject.Name)
		return namespace
	}
	if namespace, is := strings.CutPrefix(subject.Name, serviceaccount.ServiceAccountGroupPrefix); is {
		return namespace
	}
	return ""
}

// subjectsOf returns whom a Tenant's spec gives anything.
func subjectsOf(spec *v1beta2.TenantSpec) (subjects []v1beta2.Subject) {
	bindings := slices.Clone(spec.AdditionalRoleBindings)
	for _, owner := range spec.Owners {
		subjects = append(subjects, owner.Subject)
	}
	for _, rule := range spec.Rules {
		bindings = append(bindings, ptr.Deref(rule.Permissions, v1beta2.RulePermissions{}).Bindings...)
		for _, audience := range rule.Audience {
			subjects = append(subjects, v1beta2.Subject{Kind: v1beta2.OwnerKind(audience.Kind), Name: audience.Name})
		}
	}
	for _, binding := range bindings {
		for _, subject := range binding.Subjects {
			subjects = append(subjects, SubjectOf(subject, ""))
		}
	}
	return subjects
}

// ReserveNames adds namespaces that only administrators may create in a Tenant.
func (m *Model) ReserveNames(names ...string) { m.reserved.Insert(names...) }

// ProbeNamespace is where the manager tries a Pod, if no namespace of Kubernetes' own shows the default Pod Security level.
const ProbeNamespace = "tenure-probe"

// topLevelDomains would let a Service answer for names outside the cluster, since a Pod tries NAME.svc.cluster.local first.
// Those that are also likely names of a team or a stage, such as dev, app, ci, qa, it and ai, are left out.
var topLevelDomains = sets.New(strings.Fields(`com net org edu gov mil int arpa info biz io co me sh cc tv xyz aws goog
	internal local localhost svc at au be br ca ch cn cz de dk es eu fi fr gr hk hu id ie il in ir jp kr mx nl no nz pl pt ro ru se
	sg tr tw ua uk us vn za`)...)

// WhyReserved says why a confined caller may not create a namespace of that name in a Tenant, or is "".
func (m *Model) WhyReserved(tenant *Tenant, name string) string {
	impersonation := ptr.Deref(m.config.Spec.Impersonation, v1beta2.ImpersonationConfiguration{})
	own := []string{
		ProbeNamespace, HomeOf(Account(m.manager)), m.config.Spec.Events.Namespace,
		impersonation.GlobalDefaultServiceAccountNamespace, impersonation.CASecretNamespace,
	}
	switch prefixed := m.longestPrefix(name); {
	case strings.HasPrefix(name, "kube-"), strings.HasPrefix(name+"-", "openshift-"):
		return "names that start with kube- or openshift- are the cluster's own"
	case m.reserved.Has(name), slices.Contains(own, name):
		return "Tenure or NetBird uses it"
	case topLevelDomains.Has(name):
		return "it is a top-level domain, so its Services would take other Pods' traffic to that domain"
	case m.declaring[name].Len() > 0 && !m.declaring[name].Has(tenant.Name):
		return "another Tenant declares it"
	case prefixed != "" && prefixed != tenant.Name:
		return fmt.Sprintf("the prefix %q is another Tenant's", prefixed+"-")
	}
	if kind := m.foreignReferrer(tenant, name); kind != "" {
		return fmt.Sprintf("a %s outside the Tenant refers to its ServiceAccounts, whose rights would pass to whoever creates it", kind)
	}
	return ""
}

// longestPrefix returns the Tenant with the longest name that, with a hyphen, starts a namespace's, or "".
func (m *Model) longestPrefix(name string) string {
	for end := strings.LastIndexByte(name, '-'); end > 0; end = strings.LastIndexByte(name[:end], '-') {
		if m.tenants[name[:end]] != nil {
			return name[:end]
		}
	}
	return ""
}

// foreignReferrer returns the kind of an object outside a Tenant that names a namespace's accounts, or "".
func (m *Model) foreignReferrer(tenant *Tenant, name string) string {
	atHome := func(subject v1beta2.Subject) bool { return HomeOf(subject) == name }
	var kinds []string
	// Being a tenant user is worth nothing but in the Tenants that one owns.
	owning := slices.ContainsFunc(m.owners[tenant.Name], func(owner Owner) bool { return atHome(owner.Subject) })
	spec := &m.config.Spec
	if slices.ContainsFunc(slices.Concat(spec.Administrators, spec.NamespaceAppliers), atHome) ||
		slices.Contains(spec.IgnoreUserWithGroups, serviceaccount.MakeNamespaceGroupName(name)) ||
		!owning && slices.ContainsFunc(m.config.users.UnsortedList(), atHome) {
		kinds = append(kinds, "CapsuleConfiguration")
	}
	for from := range m.referrers[name] {
		inside := from.Namespace != "" && m.TenantOf(from.Namespace) == tenant
		switch from.Kind {
		case tenantKind:
			inside = from.Name == tenant.Name
		case tenantOwnerKind:
			owned := m.owned[m.tenantOwners[from.Name].Spec.Subject]
			inside = len(owned) == 1 && owned.Has(tenant.Name)
		}
		if !inside {
			kinds = append(kinds, from.Kind)
		}
	}
	slices.Sort(kinds)
	return cmp.Or(kinds...)
}
