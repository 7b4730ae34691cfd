package tenancy

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Caller is an authenticated identity.
type Caller struct {
	Name   string
	Groups []string
	// Assumed makes the caller an administrator, or a tenant user who owns every Tenant. It is for the commands, which
	// do not know who will apply a manifest. No real caller has it.
	Assumed Class
	// AssignsNamespaces makes the caller an administrator for one write of a Namespace, since it may update all Tenants.
	AssignsNamespaces bool
	// ClusterWide says that the caller's cluster-wide rights are known to allow the request.
	ClusterWide bool
}

// Class says how tenancy treats a caller.
type Class int

// The classes of caller.
const (
	// Outsider is anyone whom the configuration does not mention, cluster admins included.
	Outsider Class = iota
	// TenantUser works within the Tenants that it owns and is bound by their rules.
	TenantUser
	// Administrator owns every Tenant.
	Administrator
)

// KubeSystemAccounts is the group of the ServiceAccounts that are never tenant users.
const KubeSystemAccounts = serviceaccount.ServiceAccountGroupPrefix + "kube-system"

// Classify returns the class of a caller.
func (m *Model) Classify(caller Caller) Class {
	switch {
	case caller.Assumed != Outsider:
		return caller.Assumed
	case caller.ReplicatesForTenant():
		return TenantUser
	case caller.AssignsNamespaces, caller.Name == m.manager && m.manager != "", caller.Name == Replicator:
		return Administrator
	case caller.inAny(m.config.Spec.IgnoreUserWithGroups):
		return Outsider
	case slices.ContainsFunc(m.config.Spec.Administrators, caller.Is):
		return Administrator
	case slices.Contains(caller.Groups, KubeSystemAccounts):
		return Outsider
	case m.TenantOf(caller.Home()) != nil, m.awaitsTenant(m.namespaces[caller.Home()]),
		slices.ContainsFunc(caller.Subjects(), m.mayProvision):
		return TenantUser
	}
	return Outsider
}

// Confines reports whether the cordon and the rules for tenant users bind a caller. An owner can give anyone a role in
// their namespaces, so being unknown to Tenure is not enough to be exempt.
func (m *Model) Confines(caller Caller) bool {
	if class := m.Classify(caller); class != Outsider {
		return class == TenantUser
	}
	return !caller.ClusterWide && !caller.IsKubernetes() && !caller.inAny(m.config.Spec.IgnoreUserWithGroups) &&
		!caller.inAny([]string{user.SystemPrivilegedGroup, GlobalReplications})
}

// Is reports whether the subject names the caller or one of its groups.
func (c Caller) Is(subject v1beta2.Subject) bool {
	if subject.Kind == v1beta2.GroupOwner {
		return slices.Contains(c.Groups, subject.Name)
	}
	return subject.Name == c.Name
}

// Subjects returns the caller's own subject, followed by one for each group.
func (c Caller) Subjects() []v1beta2.Subject {
	subjects := make([]v1beta2.Subject, 0, 1+len(c.Groups))
	subjects = append(subjects, Account(c.Name))
	for _, group := range c.Groups {
		subjects = append(subjects, v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: group})
	}
	return subjects
}

// Home returns the namespace of a ServiceAccount, and "" for any other caller.
func (c Caller) Home() string {
	namespace, _, err := serviceaccount.SplitUsername(c.Name)
	if err != nil || !slices.Contains(c.Groups, serviceaccount.AllServiceAccountsGroup) {
		return ""
	}
	return namespace
}

func (c Caller) inAny(groups []string) bool {
	return slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(c.Groups, group) })
}

// Account returns the subject for a username: a ServiceAccount if it has that form, else a User.
func Account(username string) v1beta2.Subject {
	if strings.HasPrefix(username, serviceaccount.ServiceAccountUsernamePrefix) {
		if _, _, err := serviceaccount.SplitUsername(username); err == nil {
			return v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: username}
		}
	}
	return v1beta2.Subject{Kind: v1beta2.UserOwner, Name: username}
}

// Canonical gives a User with a ServiceAccount's name the kind ServiceAccount, as RBAC does.
func Canonical(subject v1beta2.Subject) v1beta2.Subject {
	if subject.Kind == v1beta2.UserOwner {
		return Account(subject.Name)
	}
	return subject
}

// CompareSubjects orders subjects by kind, then by name.
func CompareSubjects(a, b v1beta2.Subject) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// The manager never writes a replicated object as itself, since the webhooks do not validate
// its own writes. It impersonates a user, and adds a group that says what the write is for.
const (
	// Replicator is the user for replications that have neither a ServiceAccount nor an author.
	Replicator = "system:tenure:replicator"
	// TenantReplications is the group of the requests that are made for a TenantResource.
	TenantReplications = "system:tenure:tenant-replications"
	// GlobalReplications is that of the ones that are made for a GlobalTenantResource.
	GlobalReplications = "system:tenure:global-replications"
)

// ReplicatesForTenant reports whether the caller acts for a TenantResource. It is then a tenant
// user, whoever else it is.
func (c Caller) ReplicatesForTenant() bool { return slices.Contains(c.Groups, TenantReplications) }
