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
	"k8s.io/utils/lru"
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
	timeout     = time.Second
	// remembered is far more versions of Leases than can be current at once.
	remembered = 1024
)

// Set is this replica's view of all replicas.
type Set struct {
	live          client.Client
	cached        client.Reader
	model         *cache.Model
	elected       <-chan struct{}
	own           metav1.ObjectMeta
	joined, leads atomic.Bool
	firstSeen     *lru.Cache
}

// NewSet returns the set of replicas in a namespace. elected closes when this one becomes the leader.
func NewSet(live client.Client, cached client.Reader, model *cache.Model, namespace string, elected <-chan struct{}) *Set {
	own := metav1.ObjectMeta{Namespace: namespace, Name: "tenure-replica-" + rand.String(10)}
	return &Set{live: live, cached: cached, model: model, elected: elected, own: own, firstSeen: lru.New(remembered)}
}

// Joined reports whether the leader can know of this replica. Until then it should get no traffic.
func (s *Set) Joined() bool { return s.joined.Load() }

// NeedLeaderElection is false: it is the followers who report.
func (s *Set) NeedLeaderElection() bool { return false }

// Start reports until this replica leads or stops.
func (s *Set) Start(ctx context.Context) error {
	// Every replica notes the others' renewals all along, so that a new leader knows at once who is dead.
	go wait.UntilWithContext(ctx, func(ctx context.Context) { _, _ = s.followers(ctx, s.cached) }, time.Second)
	if s.model.WaitForSync(ctx) == nil {
		s.follow(ctx)
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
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
			s.leads.Store(true)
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
		lease.Spec.RenewTime = new(metav1.NowMicro())
		return nil
	})
	return err
}

// HaveSeen reports whether every live follower has seen the objects, and waits up to a second for that.
func (s *Set) HaveSeen(ctx context.Context, objects ...client.Object) bool {
	lags := func(lease coordinationv1.Lease) bool {
		var seen cache.Versions
		err := json.Unmarshal([]byte(lease.Annotations[seenAnnotation]), &seen)
		return err != nil || slices.ContainsFunc(objects, func(object client.Object) bool { return !seen.Cover(object) })
	}
	return wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, timeout, true, func(ctx context.Context) (bool, error) {
		alive, err := s.followers(ctx, s.cached)
		return err == nil && !slices.ContainsFunc(alive, lags), err
	}) == nil
}

// OthersAlive reports whether the API server knows of a live follower other than this replica.
func (s *Set) OthersAlive(ctx context.Context) bool {
	alive, _ := s.followers(ctx, s.live)
	return len(alive) > 0
}

// followers returns the Leases of the other live replicas. The leader deletes those of the dead.
func (s *Set) followers(ctx context.Context, reader client.Reader) (alive []coordinationv1.Lease, _ error) {
	var leases coordinationv1.LeaseList
	if err := reader.List(ctx, &leases, client.InNamespace(s.own.Namespace), client.HasLabels{Label}); err != nil {
		return nil, err
	}
	for _, lease := range leases.Items {
		switch {
		case lease.Name == s.own.Name:
		case s.silentFor(&lease) <= silence:
			alive = append(alive, lease)
		case s.leads.Load():
			// If this fails, the next call tries again.
			_ = s.live.Delete(ctx, &lease, client.Preconditions{ResourceVersion: &lease.ResourceVersion})
		}
	}
	return alive, nil
}

// silentFor returns how long ago this process first saw the Lease as it is. The time in the Lease is another machine's.
func (s *Set) silentFor(lease *coordinationv1.Lease) time.Duration {
	version := lease.Name + "/" + lease.ResourceVersion
	first, known := s.firstSeen.Get(version)
	if !known {
		first = time.Now()
		s.firstSeen.Add(version, first)
	}
	return time.Since(first.(time.Time))
}
