package filtering

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/test/harness"
)

func tooMany(t *testing.T, answer reply) {
	t.Helper()
	answer.failure(t, http.StatusTooManyRequests)
	if answer.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
}

func TestLimitsPerTenant(t *testing.T) {
	t.Parallel()
	proxy := cluster.StartProxy(t, "--max-watches-per-caller=2", "--max-reads-per-caller=1")
	team := newTeam(t, 1)
	owner, other := team.owner.direct.Via(t, proxy), cluster.TenantUser(t).Via(t, proxy)
	awaitKeys(t, owner, namespaces.all(), team.namespaces...)
	forwarded := secrets.in(team.namespaces[0])

	t.Run("watches", func(t *testing.T) {
		target := namespaces.all() + "?watch=true"
		first := openWatch(t, owner, request{target: target})
		openWatch(t, owner, request{target: secrets.all() + "?watch=true"})
		tooMany(t, get(t, owner, target))
		// The limit is the Tenant's, however many accounts its owner makes.
		account := cluster.ServiceAccount(t, team.namespaces[0], "another").Via(t, proxy)
		tooMany(t, get(t, account, target))

		openWatch(t, other, request{target: target})
		openWatch(t, owner, request{target: forwarded + "?watch=true"})
		mustList(t, owner, namespaces.all())
		first.stop()
		awaitRoomForAWatch(t, owner)
	})

	t.Run("a stalled watcher holds up nobody and is dropped", func(t *testing.T) {
		checkStalledWatcher(t, cluster.TenantUser(t).Via(t, proxy))
	})

	t.Run("reads", func(t *testing.T) {
		// The API server holds a list for some seconds while it waits for a version from the future.
		ctx, release := context.WithCancel(t.Context())
		var holder sync.WaitGroup
		holder.Go(func() {
			for ctx.Err() == nil {
				_, _ = request{target: namespaces.all() + "?resourceVersion=999999999999"}.do(ctx, owner)
			}
		})
		defer holder.Wait()
		defer release()

		var answer reply
		harness.Eventually(t, func() error {
			answer = get(t, owner, tenants.named(team.tenant.Name))
			return answer.is(http.StatusTooManyRequests)
		})
		tooMany(t, answer)
		mustList(t, other, namespaces.all())
		mustList(t, owner, forwarded)
		release()
		awaitKeys(t, owner, namespaces.all(), team.namespaces...)
	})
}

func awaitRoomForAWatch(t *testing.T, user *harness.User) {
	t.Helper()
	harness.Eventually(t, func() error {
		events, err := startWatch(t.Context(), user, request{target: namespaces.all() + "?watch=true"})
		if err != nil {
			return err
		}
		defer events.stop()
		return events.accepted()
	})
}

// checkStalledWatcher needs a proxy that allows two watches.
func checkStalledWatcher(t *testing.T, user *harness.User) {
	t.Helper()
	labels := uniqueLabels()
	key := ingressClasses.create(t, "", labels)
	grant(t, user.Subject, entry(ingressClasses, labels))
	awaitKeys(t, user, ingressClasses.all(), key)

	security, err := rest.TLSConfigFor(user.Config)
	harness.Must(t, err)
	smallBuffer := &http.Transport{
		TLSClientConfig: security, ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 1 << 10},
	}
	follow(t, user.With(t, func(config *rest.Config) {
		config.Wrap(func(http.RoundTripper) http.RoundTripper { return smallBuffer })
	}), ingressClasses, key)
	events := follow(t, user, ingressClasses, key)

	ingressClasses.patch(t, key, `{"metadata":{"annotations":{"ballast":"`+strings.Repeat("x", 16<<10)+`"}}}`)
	events.expect(t, watch.Modified, key)
	for range 10 {
		version := ingressClasses.touch(t, key).ResourceVersion
		harness.WantEqual(t, events.expect(t, watch.Modified, key).ResourceVersion, version)
	}

	// The one that is dropped to make room must be the stalled one.
	awaitRoomForAWatch(t, user)
	ingressClasses.remove(t, key)
	events.expect(t, watch.Deleted, key)
}
