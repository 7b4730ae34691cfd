package snapshot

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// ReadBudgets reads a cluster's Tenants and every kind that limits them. What the config may not read becomes a gap.
func ReadBudgets(ctx context.Context, config *rest.Config) (objects []client.Object, gaps []string, err error) {
	r, err := connect(config)
	if err != nil {
		return nil, nil, err
	}
	for _, kind := range []client.Object{
		&v1beta2.Tenant{}, &v1beta2.GlobalResourceQuota{}, &v1beta2.GlobalCustomQuota{}, &v1beta2.ResourcePool{}, &v1beta2.CustomQuota{}, &corev1.ResourceQuota{},
	} {
		found, gap, err := r.read(ctx, collection{kind: kind})
		if err != nil {
			return nil, nil, err
		}
		if objects = append(objects, found...); gap != "" {
			gaps = append(gaps, gap)
		}
		for _, tenant := range All[*v1beta2.Tenant](found) {
			r.namespaces = append(r.namespaces, tenant.Status.Namespaces...)
		}
	}
	return objects, gaps, nil
}
