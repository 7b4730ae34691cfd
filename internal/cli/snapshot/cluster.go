package snapshot

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	netbird "github.com/tenure-project/tenure/api/netbird/v1alpha1"
)

// collection is a kind that the model is made from.
type collection struct {
	kind client.Object
	// aside says that no verdict depends on it.
	aside bool
}

var collections = []collection{
	{kind: &v1beta2.CapsuleConfiguration{}}, {kind: &v1beta2.Tenant{}}, {kind: &v1beta2.TenantOwner{}},
	{kind: &v1beta1.GlobalProxySettings{}}, {kind: &v1beta1.ProxySetting{}},
	{kind: &corev1.Namespace{}}, {kind: &corev1.ServiceAccount{}},
	{kind: &rbacv1.ClusterRole{}}, {kind: &rbacv1.ClusterRoleBinding{}}, {kind: &rbacv1.Role{}}, {kind: &rbacv1.RoleBinding{}},
	{kind: &netbird.ClusterProxy{}, aside: true}, {kind: &netbird.Policy{}, aside: true}, {kind: &netbird.Group{}, aside: true}, {kind: &netbird.SetupKey{}, aside: true},
}

func isModelled(object client.Object) bool {
	return slices.ContainsFunc(collections, func(c collection) bool { return reflect.TypeOf(c.kind) == reflect.TypeOf(object) })
}

// FromCluster reads a cluster. What the config may not read becomes a gap. Where a namespaced kind
// cannot be read whole, it is tried in the given namespaces.
func FromCluster(ctx context.Context, config *rest.Config, options Options, namespaces ...string) (*Snapshot, error) {
	r, err := connect(config, namespaces...)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(r.served, func(resource metav1.APIResource) bool { return resource.Group == v1beta2.GroupVersion.Group }) {
		return nil, fmt.Errorf("the cluster at %s has no Tenant CRDs; to ask about manifests, use -f", config.Host)
	}

	found, gaps := make([][]client.Object, len(collections)), make([]string, len(collections))
	group, reading := errgroup.WithContext(ctx)
	for i, wanted := range collections {
		group.Go(func() (err error) {
			found[i], gaps[i], err = r.read(reading, wanted)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	w := newSnapshot(slices.Concat(found...), options)
	w.Resources = r.served
	for i, gap := range gaps {
		if gap != "" && !collections[i].aside {
			w.Gaps = append(w.Gaps, gap)
		} else if gap != "" && len(w.Gaps) == 0 {
			w.asides = append(w.asides, gap+", so what is said of NetBird may be incomplete")
		}
	}
	w.Assumptions = append(w.Assumptions, w.asides...)
	w.Stored, w.allRoles, w.cluster = slices.Clip(w.Objects), len(w.Gaps) == 0, r
	w.configure(w.Objects)
	w.feed(w.Objects)
	return w, nil
}
