package query

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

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
	case !slices.Contains(writeVerbs, a.Verb):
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
	resource := budget.NamespaceTargets[0].APIResource
	return s.AdmitBesideStored(snapshot.Write{Caller: caller, Resource: resource, New: snapshot.Encode(snapshot.NewNamespace(name, tenant))})
}
