package quota_test

import (
	"errors"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/internal/core/quota"
)

var start = time.Unix(0, 0)

func pods(count int) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(int64(count), resource.DecimalSI)}
}

func onePod(uid string) quota.Usage { return quota.Usage{UID: types.UID(uid), Amounts: pods(1)} }

func TestAClaimHoldsUntilItsObjectArrivesOrItExpires(t *testing.T) {
	ledger, err := quota.Ledger{}.Reserve("a", onePod("first"), pods(1), nil, start)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		stored quota.Stored
		after  time.Duration
		open   int
	}{
		"on its way":            {after: quota.ReservationLifetime - time.Second, open: 1},
		"never stored":          {after: quota.ReservationLifetime},
		"stored":                {stored: quota.Stored{"a": onePod("first")}},
		"another has that name": {stored: quota.Stored{"a": onePod("second")}, open: 1},
	} {
		if open := ledger.Settle(c.stored, start.Add(c.after)); len(open) != c.open {
			t.Errorf("%s: open claims are %v", name, open)
		}
	}

	if _, err := ledger.Reserve("a", onePod("retry"), pods(1), nil, start); err != nil {
		t.Errorf("a retry of the same name was charged again: %v", err)
	}
	var exceeded *quota.ExceededError
	if _, err := ledger.Reserve("b", onePod("other"), pods(1), nil, start); !errors.As(err, &exceeded) {
		t.Errorf("got %v, want the limit exceeded", err)
	}
}

func TestNoOrderOfEventsOvershoots(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 3).Draw(t, "limit")
		keys := rapid.SampledFrom([]string{"a", "b", "c", "d", "e"})
		ledger, stored, now := quota.Ledger{}, quota.Stored{}, start
		// inFlight holds the last admitted write of each key, which may be stored until its reservation's time is up.
		inFlight, requests := quota.Stored{}, 0

		t.Repeat(map[string]func(*rapid.T){
			"admit": func(t *rapid.T) {
				requests++
				key, usage := keys.Draw(t, "key"), onePod(strconv.Itoa(requests))
				if reserved, err := ledger.Reserve(key, usage, pods(limit), stored, now); err == nil {
					ledger, inFlight[key] = reserved, usage
				} else if len(stored)+len(ledger.Settle(stored, now)) < limit {
					t.Fatalf("refused with room left: %v", err)
				}
			},
			"store": func(t *rapid.T) {
				key := keys.Draw(t, "key")
				if _, exists := stored[key]; !exists && inFlight[key].UID != "" {
					stored[key] = inFlight[key]
				}
				delete(inFlight, key)
			},
			"delete": func(t *rapid.T) { delete(stored, keys.Draw(t, "key")) },
			"settle": func(*rapid.T) { ledger = ledger.Settle(stored, now) },
			"wait":   func(*rapid.T) { now, inFlight = now.Add(quota.ReservationLifetime), quota.Stored{} },
			"": func(t *rapid.T) {
				if len(stored) > limit {
					t.Fatalf("%d objects exist under a limit of %d", len(stored), limit)
				}
			},
		})
	})
}

func TestNoNamespaceOrTenantCanFillALedger(t *testing.T) {
	ledger := quota.Ledger{}
	reserve := func(key, tenant, namespace string) error {
		_, err := ledger.Reserve(key, quota.Usage{Origin: quota.Origin{Tenant: tenant, Namespace: namespace}}, nil, nil, start)
		return err
	}
	for _, c := range []struct {
		tenant, namespace string
		room              int
	}{
		{"oil", "oil-a", quota.MaxInNamespace}, {"oil", "oil-b", quota.MaxInNamespace}, {"oil", "oil-c", 0},
		{"gas", "gas-a", quota.MaxInNamespace}, {"", "plain", quota.MaxInNamespace}, {"sun", "sun-a", 0},
	} {
		for i := range c.room {
			if i == c.room-1 && reserve("last", c.tenant, c.namespace) != nil {
				t.Fatalf("%s is refused too early", c.namespace)
			}
			origin := quota.Origin{Tenant: c.tenant, Namespace: c.namespace}
			ledger[c.namespace+strconv.Itoa(i)] = quota.Entry{Usage: quota.Usage{Origin: origin}, Expires: start.Add(time.Second)}
		}
		if err := reserve("more", c.tenant, c.namespace); !errors.Is(err, quota.ErrTooManyReservations) {
			t.Errorf("%s: got %v", c.namespace, err)
		}
	}
	if err := reserve("oil-a0", "oil", "oil-a"); err != nil {
		t.Errorf("a renewal: %v", err)
	}
}
