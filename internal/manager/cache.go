package manager

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/manager/controller/tenant"
)

// cacheOptions restricts the cache to the objects that the manager reads.
func cacheOptions(options Options) (ctrlcache.Options, error) {
	ownNamespace := ctrlcache.ByObject{Namespaces: map[string]ctrlcache.Config{options.Namespace: {}}}
	selection := cache.Selection(model.Manager, options.ConfigurationName)
	selection[&corev1.Secret{}] = ownNamespace
	selection[&coordinationv1.Lease{}] = ownNamespace
	return ctrlcache.Options{ByObject: selection, DefaultTransform: ctrlcache.TransformStripManagedFields()}, tenant.SelectGenerated(selection)
}
