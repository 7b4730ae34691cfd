package harness

import (
	"slices"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Team is a user at work in one Ready namespace of a Ready Tenant.
type Team struct {
	Owner     *User
	Tenant    *v1beta2.Tenant
	Namespace *corev1.Namespace

	cluster *Cluster
}

// NewTeam creates a tenant user, a Tenant that they own with the changes applied, and a namespace.
func (c *Cluster) NewTeam(t *testing.T, changes ...func(*v1beta2.Tenant)) Team {
	t.Helper()
	return c.NewEmptyTeam(t, changes...).InNewNamespace(t, nil)
}

// NewEmptyTeam is NewTeam without the namespace.
func (c *Cluster) NewEmptyTeam(t *testing.T, changes ...func(*v1beta2.Tenant)) Team {
	t.Helper()
	owner := c.TenantUser(t)
	return c.TeamOf(owner, c.CreateTenant(t, owner.Subject, changes...), nil)
}

// NewOutsider returns the cluster admin in a new namespace that belongs to no Tenant.
func (c *Cluster) NewOutsider(t *testing.T) Team {
	t.Helper()
	namespace := c.ClusterAdmin.CreateNamespace(t, "plain")
	c.EnsureDefaultAccount(t, namespace.Name)
	return c.TeamOf(c.ClusterAdmin, nil, namespace)
}

// TeamOf returns a team of the given objects. It stores nothing.
func (c *Cluster) TeamOf(owner *User, tenant *v1beta2.Tenant, namespace *corev1.Namespace) Team {
	return Team{Owner: owner, Tenant: tenant, Namespace: namespace, cluster: c}
}

// EnsureDefaultAccount creates the ServiceAccount without which the API server denies Pods, ahead of Kubernetes' own controller.
func (c *Cluster) EnsureDefaultAccount(t *testing.T, namespace string) {
	t.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: NamedIn(namespace, "default")}
	Must(t, client.IgnoreAlreadyExists(c.ClusterAdmin.Create(t.Context(), account)))
}

// InNewNamespace has the owner create a namespace with the labels, and returns the team in it once it is Ready.
func (m Team) InNewNamespace(t *testing.T, labels map[string]string) Team {
	t.Helper()
	m.Namespace = &corev1.Namespace{ObjectMeta: Labelled(UniqueName(m.Tenant.Name), labels)}
	Must(t, m.Owner.Create(t.Context(), m.Namespace))
	m.cluster.AwaitTenant(t, m.Tenant, m.Namespace.Name)
	m.cluster.EnsureDefaultAccount(t, m.Namespace.Name)
	if slices.ContainsFunc(m.Tenant.Status.Owners, func(owner v1beta2.Owner) bool {
		return owner.Subject == m.Owner.Subject && slices.Contains(owner.ClusterRoles, "admin")
	}) {
		// The authorizer sees the RoleBindings a moment after the manager does.
		m.Owner.AwaitAccess(t, authorizationv1.ResourceAttributes{Verb: "list", Resource: "configmaps", Namespace: m.Namespace.Name})
	}
	return m
}

// Adopt has the administrator move a namespace into the Tenant, and returns the team in it once it is Ready.
func (m Team) Adopt(t *testing.T, namespace *corev1.Namespace) Team {
	t.Helper()
	Must(t, m.cluster.Administrator.SetLabel(t, namespace, TenantLabel, m.Tenant.Name))
	m.cluster.AwaitTenant(t, m.Tenant, namespace.Name)
	m.Namespace = namespace
	return m
}

// As returns the team with another user in the owner's place.
func (m Team) As(user *User) Team {
	m.Owner = user
	return m
}

// Named returns the metadata of an object in the team's namespace.
func (m Team) Named(name string) metav1.ObjectMeta { return NamedIn(m.Namespace.Name, name) }

// Create has the owner create the object in the team's namespace, under a unique name unless it has one.
func (m Team) Create(t *testing.T, object client.Object, options ...client.CreateOption) error {
	t.Helper()
	object.SetNamespace(m.Namespace.Name)
	if object.GetName() == "" {
		object.SetName(UniqueName("object"))
	}
	return m.Owner.Create(t.Context(), object, options...)
}

// DryRun is Create as a dry run.
func (m Team) DryRun(t *testing.T, object client.Object) error {
	t.Helper()
	return m.Create(t, object, client.DryRunAll)
}

// WantDenied wants Create to be denied with a message that names the Tenant and the parts, and an event with the reason.
func (m Team) WantDenied(t *testing.T, object client.Object, reason string, parts ...string) {
	t.Helper()
	if err := Denied(m.Create(t, object), append(parts, m.Tenant.Name)...); err != nil {
		t.Error(err)
		return
	}
	m.cluster.AwaitEvent(t, object, "Warning ValidationDenied "+reason)
}

// MustCreate ends the test unless the team can create the object, and returns it as stored.
func MustCreate[T client.Object](t *testing.T, m Team, object T) T {
	t.Helper()
	Must(t, m.Create(t, object))
	return object
}

// WantAdmitted wants the team's dry run to succeed, and returns the object as it would be stored.
func WantAdmitted[T client.Object](t *testing.T, m Team, object T) T {
	t.Helper()
	if err := m.DryRun(t, object); err != nil {
		t.Errorf("want it admitted: %v", err)
	}
	return object
}
