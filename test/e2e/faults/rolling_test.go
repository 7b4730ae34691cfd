package faults

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

const shutdownDelay = "--shutdown-delay=1500ms"

func TestRollingRestartDropsNoRequest(t *testing.T) {
	team := cluster.NewTeam(t)
	restartManagers(t, shutdownDelay)
	proxies := []*harness.Replica{cluster.StartProxy(t, shutdownDelay), cluster.StartProxy(t, shutdownDelay)}

	// Each round is a filtered list, and a write that meets a webhook. No client tries anything twice.
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var (
		load   errgroup.Group
		rounds atomic.Int64
	)
	for _, protocol := range []string{"h2", "http/1.1", "h2", "http/1.1"} {
		api := team.Owner.With(t, func(config *rest.Config) {
			config.NextProtos, config.Dial = []string{protocol}, dialReady(proxies)
		}).Clientset.CoreV1().RESTClient()
		load.Go(func() error {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				list, err := api.Get().Resource("namespaces").MaxRetries(0).DoRaw(t.Context())
				write := api.Post().Namespace(team.Namespace.Name).Resource("services").Param("dryRun",
					"All").Body(newService(team.Namespace.Name))
				if err := errors.Join(err, harness.Contains(string(list), team.Namespace.Name),
					write.MaxRetries(0).Do(t.Context()).Error()); err != nil {
					stop()
					return fmt.Errorf("over %s: %w", protocol, err)
				}
				rounds.Add(1)
			}
			return nil
		})
	}
	awaitTraffic := func() {
		before := rounds.Load()
		harness.Eventually(t, func() error { return harness.Equal(rounds.Load() > before+20 || ctx.Err() != nil, true) })
	}

	leader, follower := awaitLeader(t)
	first := leaseHolder(t)
	for i, pair := range [][]*harness.Replica{{leader, proxies[0]}, {follower, proxies[1]}} {
		awaitTraffic()
		var stopping errgroup.Group
		for _, replica := range pair {
			stopping.Go(func() error { return harness.Equal(replica.Stop(), true) })
		}
		for _, replica := range pair {
			// Unready comes first, while the process still answers.
			harness.Eventually(t, func() error { return harness.Failed(replica.Probe(t.Context(), "/readyz"), "serving failed") })
		}
		harness.Must(t, stopping.Wait())
		if i == 0 && leaseHolder(t) == first {
			t.Error("the leader left without releasing its Lease")
		}
		for _, replica := range pair {
			replica.Start(t)
		}
	}
	awaitTraffic()
	stop()
	harness.Must(t, load.Wait())
}

// dialReady is a Service: it gives each new connection to a ready replica, and leaves it there.
func dialReady(replicas []*harness.Replica) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, _ string) (net.Conn, error) {
		i := slices.IndexFunc(replicas, func(replica *harness.Replica) bool { return replica.Probe(ctx, "/readyz") == nil })
		if i < 0 {
			return nil, errors.New("no replica is ready")
		}
		return new(net.Dialer).DialContext(ctx, network, replicas[i].Port.Address())
	}
}

func leaseHolder(t *testing.T) string {
	t.Helper()
	var lease coordinationv1.Lease
	harness.Must(t, cluster.ClusterAdmin.Get(t.Context(),
		client.ObjectKey{Namespace: harness.Namespace, Name: "42c733ea.clastix.capsule.io"}, &lease))
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}
