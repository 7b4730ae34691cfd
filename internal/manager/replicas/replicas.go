// Package replicas lets the leader know when every replica has seen a declaration, so that Ready
// means in force whichever replica the API server calls. Each follower keeps a Lease that says how
// far its model has come.
package replicas

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure-project/tenure/internal/kube/cache"
)

const (
	// Label marks the Leases of this package.
	Label          = "tenure-project.github.io/replica"
	seenAnnotation = "tenure-project.github.io/seen"

	heartbeat = 5 * time.Second
	// A replica that has been silent for this long is taken to be dead.
	silence     = 15 * time.Second
	reportPause = 25 * time.Millisecond
	patience    = time.Second
)

// Set is this replica's view of all replicas.
type Set struct {
	live    client.Client
	cached  client.Reader
	model   *cache.Model
	elected <-chan struct{}
	own     metav1.ObjectMeta
	joined  atomic.Bool
}

// NewSet returns the set of replicas in a namespace. elected closes when this one becomes the leader.
func NewSet(live client.Client, cached client.Reader, model *cache.Model, namespace string, elected <-chan struct{}) *Set {
	own := metav1.ObjectMeta{Namespace: namespace, Name: "tenure-replica-" + rand.String(10)}
	return &Set{live: live, cached: cached, model: model, elected: elected, own: own}
}

// Joined reports whether the leader can know of this replica. Until then it should get no traffic.
func (s *Set) Joined() bool { return s.joined.Load() }

// NeedLeaderElection is false: it is the followers who report.
func (s *Set) NeedLeaderElection() bool { return false }

// Start reports until this replica leads or stops.
func (s *Set) Start(ctx context.Context) error {
	if s.model.WaitForSync(ctx) == nil {
		s.follow(ctx)
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	// A Lease left behind only delays the leader until it expires.
	_ = s.live.Delete(leaving, &coordinationv1.Lease{ObjectMeta: s.own})
	return nil
}

func (s *Set) follow(ctx context.Context) {
	var reported cache.Versions
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for {
		recovered := s.model.SyncChanged()
		all, changed := s.model.Seen()
		seen := all.Awaited()
		// A stale replica decides nothing, so the leader may as well take it for dead.
		if !maps.Equal(seen, reported) && s.model.Synced() {
			if err := s.report(ctx, seen); err != nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Could not report to the leader")
			} else {
				reported = seen
				s.joined.Store(true)
			}
			time.Sleep(reportPause)
		}
		select {
		case <-changed:
		case <-recovered:
			reported = nil
		case <-beat.C:
			reported = nil
		case <-s.elected:
			s.joined.Store(true)
			return
		case <-ctx.Done():
			return
		}
	}
}

func (s *Set) report(ctx context.Context, seen cache.Versions) error {
	encoded, err := json.Marshal(seen)
	if err != nil {
		return fmt.Errorf("encoding versions: %w", err)
	}
	lease := &coordinationv1.Lease{ObjectMeta: s.own}
	_, err = controllerutil.CreateOrUpdate(ctx, s.live, lease, func() error {
		lease.Labels = map[string]string{Label: "true"}
		lease.Annotations = map[string]string{seenAnnotation: string(encoded)}
		lease.Spec.RenewTime = ptr.To(metav1.NowMicro())
		return nil
	})
	return err
}

// HaveSeen reports whether every live follower has seen the objects, and waits up to a second for that.
func (s *Set) HaveSeen(ctx context.Context, objects ...client.Object) bool {
	return wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		var leases coordinationv1.LeaseList
		if err := s.cached.List(ctx, &leases, client.InNamespace(s.own.Namespace), client.HasLabels{Label}); err != nil {
			return false, err
		}
		return !slices.ContainsFunc(leases.Items, func(lease coordinationv1.Lease) bool { return s.lags(ctx, &lease, objects) }), nil
	}) == nil
}

// OthersAlive reports whether the API server knows of a live follower other than this replica.
func (s *Set) OthersAlive(ctx context.Context) bool {
	var leases coordinationv1.LeaseList
	err := s.live.List(ctx, &leases, client.InNamespace(s.own.Namespace), client.HasLabels{Label})
	return err == nil && slices.ContainsFunc(leases.Items, func(lease coordinationv1.Lease) bool { return lease.Name != s.own.Name && alive(&lease) })
}

func alive(lease *coordinationv1.Lease) bool {
	return lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) <= silence
}

func (s *Set) lags(ctx context.Context, lease *coordinationv1.Lease, objects []client.Object) bool {
	if lease.Name == s.own.Name {
		return false
	}
	if !alive(lease) {
		// If this fails, the next call tries again.
		_ = s.live.Delete(ctx, lease, client.Preconditions{ResourceVersion: &lease.ResourceVersion})
		return false
	}
	var seen cache.Versions
	if err := json.Unmarshal([]byte(lease.Annotations[seenAnnotation]), &seen); err != nil {
		return true
	}
	return slices.ContainsFunc(objects, func(object client.Object) bool { return !seen.Cover(object) })
}
