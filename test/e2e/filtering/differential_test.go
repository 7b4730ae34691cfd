package filtering

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenure-project/tenure/test/harness"
)

func TestReadsAndReviewsAgreeWithTheOracle(t *testing.T) {
	t.Parallel()
	forEachSeed(t, "1,2", func(t *testing.T, seed uint64) {
		t.Helper()
		w := newFixture(t, seed, false)
		var seen getCounts
		for round := range 3 {
			for range 5 * min(round, 1) {
				w.change(t)
			}
			w.awaitManager(t)
			compareAll(t, w, round, &seen)
		}
		if seen.shown.Load() == 0 || seen.hidden.Load() == 0 {
			t.Errorf("%d objects were shown and %d hidden, which proves nothing", seen.shown.Load(), seen.hidden.Load())
		}
	})
}

// getCounts counts the gets that the oracle admitted and denied.
type getCounts struct{ shown, hidden atomic.Int64 }

// compareAll asks each question of one replica, and of the other in the next round.
func compareAll(t *testing.T, w *fixture, round int, seen *getCounts) {
	t.Helper()
	var checks []check
	for i, p := range w.people {
		proxied := p.replicas[(i+round)%len(p.replicas)]
		for _, k := range []kind{namespaces, tenants, gadgets, betaGadgets, ingressClasses, secrets, configMaps} {
			checks = append(checks, check{fmt.Sprintf("round %d, %s, %s", round, p.Subject, k), func(ctx context.Context) error {
				return errors.Join(
					compareCollection(ctx, question{w, p, k, "list"}, proxied),
					compareCollection(ctx, question{w, p, k, "watch"}, proxied),
					compareGets(ctx, question{w, p, k, "get"}, proxied, seen),
				)
			}})
		}
	}
	awaitAll(t, checks)
}

type check struct {
	name string
	run  func(context.Context) error
}

// awaitAll runs the checks side by side, and repeats those that fail for as long as a replica may lag.
func awaitAll(t *testing.T, pending []check) {
	t.Helper()
	harness.Eventually(t, func() error {
		results := make([]error, len(pending))
		var running sync.WaitGroup
		for i, c := range pending {
			running.Go(func() { results[i] = c.run(t.Context()) })
		}
		running.Wait()

		var failed []check
		var failures error
		for i, err := range results {
			if err != nil {
				failed = append(failed, pending[i])
				failures = errors.Join(failures, fmt.Errorf("%s: %w", pending[i].name, err))
			}
		}
		pending = failed
		if failures != nil {
			// Retrying at once would take CPU from the replicas that have to catch up.
			time.Sleep(250 * time.Millisecond)
		}
		return failures
	})
}

func compareCollection(ctx context.Context, q question, proxied *harness.User) error {
	want, err := q.visible(ctx)
	if err != nil {
		return err
	}
	var got []string
	if q.verb == "watch" {
		got, err = readAsStream(ctx, proxied, q.kind)
	} else {
		got, err = readInPages(ctx, proxied, q.kind, 5)
	}
	if err != nil {
		return err
	}
	if err := harness.Equal(got, want); err != nil {
		return fmt.Errorf("%s: %w", q.verb, err)
	}
	return reviewSays(ctx, q, proxied, "", true)
}

func readInPages(ctx context.Context, user *harness.User, k kind, limit int) (keys []string, err error) {
	for token := ""; ; {
		page, err := fetchList(ctx, user, k.page(limit, token))
		keys = append(keys, keysOf(page.Items)...)
		token = page.Continue
		if err != nil || token == "" {
			return keys, err
		}
	}
}

func readAsStream(ctx context.Context, user *harness.User, k kind) ([]string, error) {
	s, err := startWatch(ctx, user, request{target: k.all() + "?" + streamingList})
	if err != nil {
		return nil, err
	}
	defer s.stop()
	if err := s.accepted(); err != nil {
		return nil, err
	}
	return s.initialState()
}

func compareGets(ctx context.Context, q question, proxied *harness.User, seen *getCounts) error {
	everything, err := fetchList(ctx, cluster.ClusterAdmin, q.kind.all()+"?labelSelector="+fixtureLabel+"="+q.name)
	if err != nil {
		return err
	}
	for _, object := range everything.Items {
		key := keyOf(&object)
		want, err := q.mayGet(ctx, &object)
		if err != nil {
			return err
		}
		answer, err := request{target: q.kind.named(key)}.do(ctx, proxied)
		if err != nil {
			return err
		}
		switch {
		case want && answer.code == http.StatusOK:
			seen.shown.Add(1)
		case !want && (answer.code == http.StatusNotFound || answer.code == http.StatusForbidden):
			seen.hidden.Add(1)
		default:
			return fmt.Errorf("get of %s with labels %v gives %d, but the oracle says %t", key, object.Labels, answer.code, want)
		}
		if err := reviewSays(ctx, q, proxied, key, want); err != nil {
			return err
		}
	}
	return nil
}

func reviewSays(ctx context.Context, q question, proxied *harness.User, key string, want bool) error {
	got, err := canI(ctx, proxied, q.verb, q.kind, key)
	if err == nil && got != want {
		return fmt.Errorf("can-i %s %q says %t, but doing it says %t", q.verb, key, got, want)
	}
	return err
}
