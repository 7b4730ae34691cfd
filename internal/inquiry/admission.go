package inquiry

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/tenancy"
)

var writeVerbs = []string{"create", "update", "patch", "delete", "deletecollection"}

// refusal returns why the webhooks would refuse the request in a namespace, whatever its body, or "".
func (a *asker) refusal(caller tenancy.Caller, namespace string) string {
	stored := a.Model.Namespace(namespace)
	var verdict tenancy.Verdict
	switch {
	case !slices.Contains(writeVerbs, a.Verb):
	case a.aboutNamespaces() && !a.aboutOne():
		return a.creationRefusal(caller)
	case a.aboutNamespaces() && stored != nil && a.Verb == "delete":
		verdict = a.JudgeDelete(caller, stored)
	case a.aboutNamespaces() && stored != nil:
		verdict = a.JudgeUpdate(caller, a.Subresource, stored, stored)
	case a.Resource.Group == v1beta2.GroupVersion.Group && a.Resource.Name == "tenants" && a.Verb == "delete":
		if tenant := a.Model.Tenant(a.Name); tenant != nil {
			verdict = tenant.JudgeDeletion()
		}
	case stored != nil && (a.Subresource == "" || slices.Contains(tenancy.CordonedSubresources, a.Subresource)):
		verdict = a.JudgeWrite(tenancy.Write{
			Caller: caller, Resource: a.resource().GroupResource(), Subresource: a.Subresource, Namespace: namespace,
			Cordoned: stored.Labels[v1beta2.CordonedLabel] == "true",
		})
	}
	if verdict.Allowed() {
		return ""
	}
	return verdict.Message()
}

// creationRefusal tries each Tenant that the caller owns, if the question names neither one nor the namespace.
func (a *asker) creationRefusal(caller tenancy.Caller) (refusal string) {
	tenants := []string{a.Question.Tenant}
	if a.Question.Tenant == "" && a.Name == "" && a.Classify(caller) == tenancy.TenantUser {
		for _, subject := range caller.Subjects() {
			tenants = append(tenants, a.TenantsOwnedBy(subject)...)
		}
	}
	for _, tenant := range tenants {
		namespace := &metav1.ObjectMeta{Name: cmp.Or(a.Name, tenant+"-new")}
		if tenant != "" {
			metav1.SetMetaDataLabel(namespace, v1beta2.TenantLabel, tenant)
		}
		a.Assign(caller, namespace)
		verdict := a.JudgeCreate(caller, namespace)
		if refusal = a.quotaRefusal(verdict.Tenant); !verdict.Allowed() {
			refusal = verdict.Message()
		}
		if refusal == "" {
			break
		}
	}
	return refusal
}

func (a *asker) quotaRefusal(tenant *tenancy.Tenant) string {
	if tenant == nil {
		return ""
	}
	if limit, limited := tenant.NamespaceQuota(); limited && int64(len(realNamespaces(a.World, tenant))) >= limit {
		return fmt.Sprintf("tenant %q: spec.namespaceOptions.quota: all %d namespaces are in use", tenant.Name, limit)
	}
	return ""
}
