package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Target says where documents are applied.
type Target struct {
	// Tenant, if set, gets the objects from one of its owners. Namespace is for those that name none.
	Tenant, Namespace string

	// existing are the Namespaces among the documents that are taken to be there already.
	existing sets.Set[string]
}

// Place puts the documents that name no namespace into the target's, and returns the objects that must be applied after them: a
// new namespace if one is needed, and the owner's Namespaces with the Tenant's label. base has the Tenant, and knows the kinds.
func (t *Target) Place(documents []manifests.Document, base *snapshot.Snapshot) (namespaces []client.Object) {
	fresh, used := t.Tenant+"-new", sets.New[string]()
	for _, document := range documents {
		kind := snapshot.KeyOf(document.Object).GroupKind
		resource, known := base.Resources.Find(served.ByKind(kind))
		// Without its CRD, only the name tells the scope of a kind.
		if resource.Namespaced || !known && !strings.HasPrefix(kind.Kind, "Cluster") {
			document.Object.SetNamespace(cmp.Or(document.Object.GetNamespace(), t.Namespace, fresh))
			used.Insert(document.Object.GetNamespace())
		}
	}
	if used.Has(fresh) && t.Namespace == "" && base.Namespace(fresh) == nil {
		namespaces = append(namespaces, snapshot.NewNamespace(fresh, t.Tenant))
	}
	t.existing = sets.New[string]()
	for _, document := range documents {
		namespace, is := document.Object.(*corev1.Namespace)
		switch {
		case !is || base.Namespace(namespace.Name) != nil:
		case namespace.Labels[v1beta2.TenantLabel] == "":
			labelled := namespace.DeepCopy()
			labelled.Labels = labels.Merge(labelled.Labels, labels.Set{v1beta2.TenantLabel: t.Tenant})
			namespaces = append(namespaces, labelled)
		case !base.HasCluster() && used.Has(namespace.Name):
			// It stands beside its Tenant, and may have been adopted under a name that no new one could have.
			t.existing.Insert(namespace.Name)
		}
	}
	return namespaces
}

func (c *checker) outsideTarget(namespace string) Finding {
	const field = "metadata.namespace"
	if c.Namespace(namespace) != nil {
		return refusal(TenantRules, field, fmt.Sprintf("%q is not a namespace of the Tenant %q", namespace, c.target.Tenant))
	}
	known := slices.DeleteFunc(c.Members(c.Tenant(c.target.Tenant)), snapshot.IsPlaceholder)
	return refusal(UnknownNamespace, field, fmt.Sprintf("the namespace %q is unknown, and so are the rules in it; add its Namespace to the "+
		"input, or name one of the Tenant's: %s", namespace, policy.Enumerate(known)))
}

// ownerRights finds an object that RBAC lets none of the target's owners create.
func (c *checker) ownerRights(document manifests.Document, resource metav1.APIResource) []Finding {
	if c.target.Tenant == "" || !resource.Namespaced && c.describesPlatform(document) {
		return nil
	}
	owners := slices.DeleteFunc(slices.Clone(c.Owners(c.target.Tenant)), func(owner tenancy.Owner) bool {
		return !slices.ContainsFunc(owner.Routes, func(route tenancy.Route) bool { return route.Kind != tenancy.Administering })
	})
	object := document.Object
	if len(owners) == 0 && resource.Namespaced || slices.ContainsFunc(owners, func(owner tenancy.Owner) bool {
		return c.MayCreate("the owner "+owner.Name, callerOf(owner.Subject), resource, object)
	}) {
		return nil
	}
	who := fmt.Sprintf("no owner of the Tenant %q may create", c.target.Tenant)
	switch {
	case !resource.Namespaced:
		return []Finding{refusal(OwnerRights, "", who+" this cluster-scoped object; leave it out, and ask an administrator to apply it")}
	case resource.Group == rbacv1.GroupName:
		return []Finding{refusal(OwnerRights, "", who+" it: that takes the right to, and every right that it gives")}
	case !c.HasCluster() && !snapshot.IsKubernetes(resource):
		return []Finding{warning(OwnerRights, "", who+" this kind, unless the cluster aggregates that right into a role of theirs")}
	}
	return []Finding{refusal(OwnerRights, "", who+" this kind; an administrator must apply it, or give them a role for it")}
}

// describesPlatform reports whether a cluster-scoped object is in the input to say what the cluster has, and is no part of the
// application: Tenure's own kinds, the roles that those bind, and the classes and volumes in a Tenant's own file.
func (c *checker) describesPlatform(document manifests.Document) bool {
	key, kind := snapshot.KeyOf(document.Object), model.KindOf(document.Object)
	switch {
	case key.Kind == "Namespace", kind != nil && kind.Check != nil:
		return true
	case key.Kind == "ClusterRole":
		return slices.ContainsFunc(c.documents, func(other manifests.Document) bool {
			return snapshot.KeyOf(other.Object).Group != rbacv1.GroupName &&
				slices.ContainsFunc(rolesUsedBy(other.Object), func(use roleUse) bool { return use.Name == key.Name })
		})
	case strings.HasSuffix(key.Kind, "Class"), key.Kind == "PersistentVolume", key.Kind == "Node":
		return slices.ContainsFunc(c.documents, func(other manifests.Document) bool {
			_, isTenant := other.Object.(*v1beta2.Tenant)
			return isTenant && other.File == document.File
		})
	}
	return false
}
