package snapshot

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/served"
)

// FromCluster reads a cluster. What the config may not read becomes a gap. Where a namespaced kind cannot be read
// whole, it is tried in the given namespaces. The context also bounds the look-ups of later questions.
func FromCluster(ctx context.Context, config *rest.Config, options Options, namespaces ...string) (*Snapshot, error) {
	c, err := connect(ctx, config, namespaces...)
	if err != nil {
		return nil, err
	}
	if !c.served.Has(served.ByKind(model.KindOf(&v1beta2.Tenant{}).GroupKind())) {
		return nil, fmt.Errorf("the cluster at %s has no Tenant CRDs; to ask about manifests, use -f", config.Host)
	}
	found, gaps := make([][]client.Object, len(model.Kinds)), make([]string, len(model.Kinds))
	var group errgroup.Group
	for i, kind := range model.Kinds {
		group.Go(func() (err error) {
			found[i], gaps[i], err = c.read(kind.New())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	unread := map[*model.Kind]string{}
	for i, kind := range model.Kinds {
		unread[kind] = gaps[i]
	}
	s := newSnapshot(slices.Concat(found...), options, c, unread)
	s.Resources, s.live = c.served, true
	for _, object := range s.Objects {
		s.put(object)
		if r := replication.Of(object); r.Spec != nil {
			s.track(r)
		}
	}
	s.DeriveGrants()
	return s, nil
}

// OwnObjects returns the objects of the kinds that admission checks, less those that Tenure generates.
func (s *Snapshot) OwnObjects() []client.Object {
	s.need(func(kind *model.Kind) bool { return kind.Check != nil })
	return slices.DeleteFunc(slices.Clone(s.Objects), func(object client.Object) bool {
		kind := model.KindOf(object)
		return kind == nil || kind.Check == nil || IsGenerated(object)
	})
}

// Read returns a live snapshot's objects of a kind that is not among model.Kinds. What cannot be read becomes a gap.
func (s *Snapshot) Read(kind client.Object) []client.Object {
	objects, gap, err := s.cluster.read(kind)
	if err != nil {
		gap = err.Error()
	}
	if gap != "" {
		s.AddGap("%s", gap)
	}
	return objects
}

// ReadBudgets reads a cluster's Tenants and every kind that limits them. What the config may not read becomes a gap.
func ReadBudgets(ctx context.Context, config *rest.Config) (objects []client.Object, gaps []string, err error) {
	c, err := connect(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	for _, kind := range []client.Object{
		&v1beta2.Tenant{}, &v1beta2.GlobalResourceQuota{}, &v1beta2.GlobalCustomQuota{}, &v1beta2.ResourcePool{},
		&v1beta2.CustomQuota{}, &corev1.ResourceQuota{},
	} {
		found, gap, err := c.read(kind)
		if err != nil {
			return nil, nil, err
		}
		objects = append(objects, found...)
		if gap != "" {
			gaps = append(gaps, gap)
		}
		for _, tenant := range All[*v1beta2.Tenant](found) {
			c.namespaces = append(c.namespaces, tenant.Status.Namespaces...)
		}
	}
	return objects, gaps, nil
}
