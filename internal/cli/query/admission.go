package query

import (
	"cmp"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var writeVerbs = []string{"create", "update", "patch", "delete", "deletecollection"}

const confinedToOwned = "admission confines a tenant user to the namespaces of the Tenants that it owns"

// needsOwnership reports whether admission lets a tenant user make the request only in a Tenant that it owns.
func (q Question) needsOwnership() bool {
	return q.aboutNamespaces() && (q.Verb == "create" || q.Verb == "update" || q.Verb == "patch")
}

// refusal returns why the webhooks would refuse the request in a namespace, whatever its body, or "".
func (a *asker) refusal(caller tenancy.Caller, namespace string) string {
	stored := a.Model.Namespace(namespace)
	if stored == nil && namespace != "" && !a.Live() {
		stored = &metav1.ObjectMeta{Name: namespace}
	}
	var verdict tenancy.Verdict
	switch {
	case !slices.Contains(writeVerbs, a.Verb):
	// A server-side apply creates what is absent.
	case a.aboutNamespaces() && (!a.aboutOne() || (a.Absent && a.Verb == "patch")):
		return a.creationRefusal(caller)
	case a.aboutNamespaces() && stored != nil && a.Verb == "delete":
		verdict = a.ValidateNamespaceDelete(caller, stored)
	case a.aboutNamespaces() && stored != nil:
		verdict = a.ValidateNamespaceUpdate(caller, a.Subresource, stored, stored)
	case a.Resource.Group == v1beta2.GroupVersion.Group && a.Resource.Name == "tenants" && a.Verb == "delete":
		if tenant := a.Model.Tenant(a.Name); tenant != nil {
			verdict = tenancy.ValidateTenantDelete(tenant.Object())
		}
	case stored != nil && (a.Subresource == "" || slices.Contains(tenancy.CordonedSubresources, a.Subresource)):
		verdict = a.ValidateWrite(tenancy.Write{
			Caller: caller, Resource: a.resource().GroupResource(), Subresource: a.Subresource, Namespace: namespace,
			Cordoned: stored.Labels[v1beta2.CordonedLabel] == "true", Old: a.managedBinding(namespace),
		})
	}
	if verdict.Allowed() {
		return ""
	}
	return verdict.Message()
}

// managedBinding returns the RoleBinding that the question names, if the manager maintains it.
func (a *asker) managedBinding(namespace string) *metav1.ObjectMeta {
	tenant := a.TenantOf(namespace)
	if tenant == nil || !a.aboutOne() || a.resource().GroupResource() != rbacv1.Resource("rolebindings") {
		return nil
	}
	if binding := a.RoleBindings(tenant)[a.Name]; binding != nil {
		return &binding.ObjectMeta
	}
	return nil
}

// creationRefusal tries each Tenant that the caller owns, if the question names neither one nor the namespace.
func (a *asker) creationRefusal(caller tenancy.Caller) (refusal string) {
	tenants := []string{a.Tenant}
	if a.Tenant == "" && a.Name == "" && a.Classify(caller) == tenancy.TenantUser {
		for _, subject := range caller.Subjects() {
			tenants = append(tenants, a.TenantsOwnedBy(subject)...)
		}
	}
	for _, tenant := range tenants {
		namespace := &metav1.ObjectMeta{Name: cmp.Or(a.Name, cmp.Or(tenant, "a")+"-new")}
		if tenant != "" {
			metav1.SetMetaDataLabel(namespace, v1beta2.TenantLabel, tenant)
		}
		a.MutateNamespaceCreate(caller, namespace)
		verdict := a.ValidateNamespaceCreate(caller, namespace)
		if refusal = quotaRefusal(a.Snapshot, verdict.Tenant); !verdict.Allowed() {
			refusal = verdict.Message()
		}
		if refusal == "" {
			break
		}
	}
	return refusal
}

func quotaRefusal(w *snapshot.Snapshot, tenant *tenancy.Tenant) string {
	if tenant == nil {
		return ""
	}
	if limit, limited := tenant.NamespaceQuota(); limited && int64(len(realNamespaces(w, tenant))) >= limit {
		return fmt.Sprintf("tenant %q: spec.namespaceOptions.quota: all %d namespaces are in use", tenant.Name, limit)
	}
	return ""
}
