package manager

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/tenure-project/tenure/internal/controller/tenant"
	"github.com/tenure-project/tenure/internal/index"
)

// cacheOptions narrows the cache to what the manager reads.
func cacheOptions(options Options) (cache.Options, error) {
	own := cache.ByObject{Namespaces: map[string]cache.Config{options.Namespace: {}}}
	selection := index.TenancySelection(options.ConfigurationName)
	selection[&corev1.Secret{}] = own
	selection[&coordinationv1.Lease{}] = own
	return cache.Options{ByObject: selection, DefaultTransform: cache.TransformStripManagedFields()}, tenant.SelectGenerated(selection)
}
