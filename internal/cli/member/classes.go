package member

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"

	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
)

// Classes returns the TenantClasses if the caller may list them all. A part would not do, since any could be the default.
func (c *Client) Classes(ctx context.Context) (classes []*tenure.TenantClass, whole bool, err error) {
	if whole, err = c.ListsAll(ctx, tenure.GroupVersion.WithResource("tenantclasses").GroupResource()); !whole {
		return nil, false, err
	}
	var list tenure.TenantClassList
	if err := c.List(ctx, &list); err != nil && !meta.IsNoMatchError(err) {
		return nil, false, err
	}
	for i := range list.Items {
		classes = append(classes, &list.Items[i])
	}
	return classes, true, nil
}
