package hostname_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/internal/core/hostname"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// claim is made in a cluster whose stored hostnames are all the Tenant's.
func claim(tenant string, stored []string, hosts ...string) *hostname.Claim {
	c := &hostname.Claim{Tenant: tenant, Object: hosts[0], View: hostname.View{
		TenantOf: func(string) string { return tenant },
		Overlapping: func(host string) []hostname.Use {
			if !slices.Contains(stored, host) {
				return nil
			}
			return []hostname.Use{{Name: hostname.Name{Value: policy.Value{Text: host}}}}
		},
	}}
	for _, host := range hosts {
		c.Added = append(c.Added, hostname.Name{Value: policy.Value{Text: host}})
	}
	return c
}

func TestAReservationCoversAHostnameUntilItIsSeen(t *testing.T) {
	first := claim("oil", nil, "a.example", "*.b.example")
	ledger, err := first.AddTo(nil, start)
	if err != nil {
		t.Fatal(err)
	}
	sharing := claim("gas", nil, "a.example")
	sharing.Shareable = sets.New("a.example")
	first.Dropped = []string{"a.example"}
	for name, c := range map[string]struct {
		claim  *hostname.Claim
		ledger quota.Ledger
		after  time.Duration
		denied bool
	}{
		"the same name":          {claim("gas", nil, "a.example"), ledger, 0, true},
		"a wildcard over it":     {claim("gas", nil, "*.example"), ledger, 0, true},
		"under the wildcard":     {claim("gas", nil, "c.b.example"), ledger, 0, true},
		"a longer Tenant's name": {claim("oil-2", nil, "a.example"), ledger, 0, true},
		"another name":           {claim("gas", nil, "c.example"), ledger, 0, false},
		"the same Tenant":        {claim("oil", nil, "c.b.example"), ledger, 0, false},
		"one that may share":     {sharing, ledger, 0, false},
		"after it expired":       {claim("gas", nil, "a.example"), ledger, quota.ReservationLifetime, false},
		"after it was dropped":   {claim("gas", nil, "a.example"), first.Release(ledger, start), 0, false},
		"what was not dropped":   {claim("gas", nil, "c.b.example"), first.Release(ledger, start), 0, true},
	} {
		if _, err := c.claim.AddTo(c.ledger, start.Add(c.after)); (err != nil) != c.denied {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOneTenantCannotFillTheLedger(t *testing.T) {
	var many []string
	for i := range hostname.MaxReserved {
		many = append(many, fmt.Sprintf("h%d.example", i))
	}
	full, err := claim("oil", nil, many...).AddTo(nil, start)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := claim("oil", nil, "more.example").AddTo(full, start); !strings.Contains(fmt.Sprint(err), "may add 256 hostnames at once") {
		t.Errorf("one more: got %v", err)
	}
	for name, c := range map[string]*hostname.Claim{"once they are stored": claim("oil", many, "more.example"), "a neighbour": claim("gas", nil, "more.example")} {
		if _, err := c.AddTo(full, start); err != nil {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheIndexFindsWhatOverlaps(t *testing.T) {
	host := rapid.StringMatching(`(\*\.)?([ab]{1,2}\.){0,2}[ab]`)
	rapid.Check(t, func(t *rapid.T) {
		wanted, stored := host.Draw(t, "wanted"), host.Draw(t, "stored")
		found := sets.New(hostname.IndexKeys(stored)...).HasAny(hostname.SearchKeys(wanted)...)
		if found != hostname.Overlaps(wanted, stored) || !hostname.Overlaps(wanted, wanted) {
			t.Fatalf("a search for %s finds %s: %t", wanted, stored, found)
		}
	})
}
