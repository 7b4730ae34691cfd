package hostname

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
)

// Stored objects are looked up in a cache. A reservation covers a new hostname until every replica's cache must have it.

// MaxReserved bounds the hostnames that one Tenant has in the ledger.
const MaxReserved = 256

// Claim is what one write does to the hostnames of its Tenant.
type Claim struct {
	View
	Tenant string
	// Object tells the object from the Tenant's others.
	Object string
	// Added are new to the Tenant. Those among the Shareable may also be another's.
	Added     []Name
	Shareable sets.Set[string]
	// Dropped are no longer in the object.
	Dropped []string
}

// DeniedError holds the violations of a Claim.
type DeniedError []policy.Violation

func (e DeniedError) Error() string { return e[0].String() }

// Key returns the name of the claim's entry in the ledger.
func (c *Claim) Key() string {
	digest := sha256.Sum256([]byte(c.Object))
	return fmt.Sprintf("%s/%x", c.Tenant, digest[:8])
}

// AddTo returns the ledger with the claim, or a DeniedError.
func (c *Claim) AddTo(ledger quota.Ledger, now time.Time) (quota.Ledger, error) {
	open := c.Release(ledger, now)
	entry := quota.Entry{Usage: quota.Usage{Amounts: corev1.ResourceList{}}, Expires: now.Add(quota.ReservationLifetime)}
	maps.Copy(entry.Amounts, open[c.Key()].Amounts)
	var denied DeniedError
	for _, name := range c.Added {
		if !c.Shareable.Has(name.Text) && c.reservedByOther(open, name.Text) {
			denied = append(denied, Taken(name))
		}
		if name.Role == Route || !isWildcard(name.Text) {
			entry.Amounts[corev1.ResourceName(name.Text)] = *resource.NewQuantity(1, resource.DecimalSI)
		}
	}
	if len(denied) > 0 {
		return nil, denied
	}
	open[c.Key()] = entry
	if c.reserved(open) > MaxReserved {
		c.dropSeen(open)
	}
	if c.reserved(open) > MaxReserved {
		detail := fmt.Sprintf("a Tenant may add %d hostnames at once; split the object, or try again in a minute", MaxReserved)
		return nil, DeniedError{{Detail: detail}}
	}
	return open, nil
}

// Release returns the ledger without the Dropped hostnames, and without what has expired.
func (c *Claim) Release(ledger quota.Ledger, now time.Time) quota.Ledger {
	open := ledger.Settle(nil, now)
	c.drop(open, c.Key(), func(host string) bool { return slices.Contains(c.Dropped, host) })
	return open
}

// dropSeen makes room, as for a restore, by taking out the Tenant's hostnames that this replica has seen stored.
func (c *Claim) dropSeen(ledger quota.Ledger) {
	for key := range ledger {
		if c.owns(key) {
			c.drop(ledger, key, func(host string) bool {
				own, _ := c.Standing(c.Tenant, host)
				return own
			})
		}
	}
}

// drop replaces the entry, since its amounts are shared with the ledger that was read.
func (c *Claim) drop(ledger quota.Ledger, key string, unwanted func(host string) bool) {
	entry := ledger[key]
	entry.Amounts = maps.Clone(entry.Amounts)
	maps.DeleteFunc(entry.Amounts, func(host corev1.ResourceName, _ resource.Quantity) bool { return unwanted(string(host)) })
	ledger[key] = entry
	if len(entry.Amounts) == 0 {
		delete(ledger, key)
	}
}

func (c *Claim) owns(key string) bool { return strings.HasPrefix(key, c.Tenant+"/") }

func (c *Claim) reserved(ledger quota.Ledger) (count int) {
	for key, entry := range ledger {
		if c.owns(key) {
			count += len(entry.Amounts)
		}
	}
	return count
}

func (c *Claim) reservedByOther(ledger quota.Ledger, host string) bool {
	for key, entry := range ledger {
		for other := range entry.Amounts {
			if !c.owns(key) && Overlaps(host, string(other)) {
				return true
			}
		}
	}
	return false
}
