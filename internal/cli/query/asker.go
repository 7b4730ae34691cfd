package query

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// asker puts one question to a snapshot, for any number of callers.
type asker struct {
	*snapshot.Snapshot
	Question
	// allows holds each role's verdict, since thousands of bindings share a few roles.
	allows map[types.NamespacedName]bool
	// holders has the role holders of each Tenant that came up, by subject.
	holders map[string]map[v1beta2.Subject][]RoleHolder
}

func newAsker(s *snapshot.Snapshot, q Question) *asker {
	return &asker{
		Snapshot: s, Question: q, allows: map[types.NamespacedName]bool{}, holders: map[string]map[v1beta2.Subject][]RoleHolder{},
	}
}

// about returns the question for one namespace of its scope. If it is about namespaces, that one is its object.
func (a *asker) about(namespace string) *asker {
	if !a.aboutNamespaces() || a.Name != "" {
		return a
	}
	q := a.Question
	q.Name, q.Object = namespace, a.Model.Namespace(namespace)
	return newAsker(a.Snapshot, q)
}

// aboutNodes returns the same question about nodes. Their metrics have their names and labels.
func (a *asker) aboutNodes() *asker {
	q := a.Question
	q.Resource, _ = a.Resources.Find(served.ByResource(access.Nodes))
	return newAsker(a.Snapshot, q)
}

func (a *asker) roleAllows(role types.NamespacedName) bool {
	allows, known := a.allows[role]
	if !known {
		allows = a.RoleAllows(role, a.request())
		a.allows[role] = allows
	}
	return allows
}

// namesAllowed returns the only names for which a role allows a request that names no object, or another one.
func (a *asker) namesAllowed(role types.NamespacedName) []string {
	var names []string
	request := a.request()
	for _, rule := range a.RoleRules(role) {
		for _, request.Name = range rule.ResourceNames {
			if a.RoleAllows(role, request) && (a.Verb != "create" || a.Subresource != "") {
				names = append(names, request.Name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// rbacName spells a Role or RoleBinding, or without a namespace its cluster-wide counterpart.
func rbacName(kind string, name types.NamespacedName) string {
	if name.Namespace == "" {
		return "Cluster" + kind + "/" + name.Name
	}
	return kind + "/" + name.String()
}

func roleName(role types.NamespacedName) string { return rbacName("Role", role) }

func bindingName(binding access.Binding) string {
	return rbacName("RoleBinding", binding.NamespacedName)
}

// DescribeBinding names a binding with its role.
func DescribeBinding(binding access.Binding) string {
	return bindingName(binding) + " gives " + roleName(binding.Role)
}

// through names a binding with its role and, if the manager made it, the declaration behind it.
func (a *asker) through(binding access.Binding) string {
	text := DescribeBinding(binding)
	tenant := a.TenantOf(binding.Namespace)
	if by, replicated := replicationOf(a.Snapshot, a.StoredBinding(binding.NamespacedName)); replicated {
		return text + ", by " + by
	}
	if tenant == nil || !strings.HasPrefix(binding.Name, tenancy.BindingPrefix) {
		return text
	}
	if a.holders[tenant.Name] == nil {
		a.holders[tenant.Name] = map[v1beta2.Subject][]RoleHolder{}
		for _, held := range holdersOf(a.Snapshot, tenant, false) {
			a.holders[tenant.Name][held.Subject] = append(a.holders[tenant.Name][held.Subject], held)
		}
	}
	holders, inEach := a.holders[tenant.Name][binding.Subject], binding.Subject
	inEach.Name = strings.Replace(inEach.Name, ":"+binding.Namespace+":", ":"+eachNamespace+":", 1)
	if inEach.Kind == v1beta2.ServiceAccountOwner && inEach != binding.Subject {
		holders = slices.Concat(a.holders[tenant.Name][inEach], holders)
	}
	var sources []string
	for _, held := range holders {
		if held.Role == binding.Role.Name {
			for _, source := range held.Sources {
				sources = append(sources, source.Declaration)
			}
		}
	}
	if len(sources) == 0 {
		return text
	}
	return text + ", by " + strings.Join(sources, " and ")
}

var writeVerbs = []string{"create", "update", "patch", "delete", "deletecollection"}

const confinedToOwned = "admission confines a tenant user to the namespaces of the Tenants that it owns"

// needsOwnership reports whether admission lets a tenant user make the request only in a Tenant that it owns.
func (q Question) needsOwnership() bool {
	return q.aboutNamespaces() && (q.Verb == "create" || q.Verb == "update" || q.Verb == "patch")
}

// denies reports whether admission would deny the request in a namespace, whatever its body.
func (a *asker) denies(caller tenancy.Caller, namespace string) bool {
	return !a.admit(caller, namespace).Allowed()
}

// admit puts the request to admission, with a new object that is only a name or a change that is of no consequence.
func (a *asker) admit(caller tenancy.Caller, namespace string) *admit.Result {
	name, place := a.Name, namespace
	if a.aboutNamespaces() {
		name, place = namespace, ""
	}
	switch {
	case !slices.Contains(writeVerbs, a.Verb), a.Path != "":
		return &admit.Result{}
	// A server-side apply creates what is absent.
	case a.aboutNamespaces() && (!a.aboutOne() || a.Absent && a.Verb == "patch"):
		return a.admitNewNamespace(caller)
	case a.aboutNamespaces() && (name == "" || a.Absent), a.Resource.Namespaced && namespace == "":
		return &admit.Result{}
	}
	var object client.Object = &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: place, Name: name}}
	if name != "" && a.aboutOne() && a.Subresource == "" || a.aboutNamespaces() {
		if stored, _ := a.Find(a.Resource, place, name); stored != nil {
			object = stored
		}
	}
	write := snapshot.Write{Caller: caller, Resource: a.Resource, Subresource: a.Subresource, Namespace: place, Sketch: true}
	encoded := snapshot.Encode(object)
	if a.Verb != "create" {
		write.Old = encoded
	}
	if !strings.HasPrefix(a.Verb, "delete") {
		write.New = encoded
	}
	return a.AdmitBesideStored(write)
}

// admitNewNamespace tries each Tenant that the caller owns, if the question names neither one nor the namespace.
func (a *asker) admitNewNamespace(caller tenancy.Caller) (result *admit.Result) {
	tenants := []string{a.Tenant}
	if a.Tenant == "" && a.Name == "" && a.Classify(caller) == tenancy.TenantUser {
		for _, subject := range caller.Subjects() {
			tenants = append(tenants, a.TenantsOwnedBy(subject)...)
		}
	}
	for _, tenant := range tenants {
		result = createNamespace(a.Snapshot, caller, cmp.Or(a.Name, cmp.Or(tenant, "a")+"-new"), tenant)
		if result.Allowed() {
			break
		}
	}
	return result
}

// createNamespace puts a Namespace with only a name, and perhaps the label of a Tenant, to admission.
func createNamespace(s *snapshot.Snapshot, caller tenancy.Caller, name, tenant string) *admit.Result {
	encoded := snapshot.Encode(snapshot.NewNamespace(name, tenant))
	return s.AdmitBesideStored(snapshot.Write{Caller: caller, Resource: budget.NamespaceTargets[0].APIResource, New: encoded})
}

// grantLevel is Unknown for an object whose labels would decide.
func (a *asker) grantLevel(grant access.Grant) Level {
	switch {
	case a.Absent || !grant.Opens(a.resource(), a.Verb, a.Object):
		return None
	case a.Name == "" || a.Object != nil:
		return Filtered
	}
	switch opens, decided := grant.OpensName(a.resource(), a.Verb, a.Name); {
	case !decided:
		return Unknown
	case opens:
		return Filtered
	}
	return None
}
