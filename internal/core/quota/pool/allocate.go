// Package pool shares out a ResourcePool among its claims. It is pure: no client and no I/O.
//
// The pool's status is the only record of who holds what. The ResourceQuotas and the claims' status
// derive from it, so a controller that saves it first can stop at any point and lose nothing.
package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// State is what a plan is made from. Nothing in it is changed.
type State struct {
	// Pool is nil if it does not exist.
	Pool       *v1beta2.ResourcePool
	Namespaces []corev1.Namespace
	// Claims are those that name the pool.
	Claims []v1beta2.ResourcePoolClaim
	// Quotas are the pool's ResourceQuotas, by namespace.
	Quotas map[string]*corev1.ResourceQuota
}

// Plan is what should become of a pool and its claims.
type Plan struct {
	Members []string
	// Outcomes has an entry for each claim, oldest first.
	Outcomes []*Outcome

	pool *v1beta2.ResourcePool
	book *book
}

// Phase is how far a claim has come.
type Phase string

// The phases of a claim.
const (
	Detached Phase = "detached"
	// Short and Queued claims wait: the one for capacity, the other behind an older claim.
	Short  Phase = "short"
	Queued Phase = "queued"
	// Unused and Needed claims are allocated.
	Unused Phase = "unused"
	Needed Phase = "needed"
)

// Outcome is what should become of one claim.
type Outcome struct {
	Claim *v1beta2.ResourcePoolClaim
	Phase Phase
	// DetachReason says why the claim is Detached.
	DetachReason error

	pool          *v1beta2.ResourcePool
	releaseDigest string
	// shortOf is set on a Short claim, and shortage on any that waits.
	shortOf  []corev1.ResourceName
	shortage string
}

// Allocated reports whether the claim has its share.
func (o *Outcome) Allocated() bool { return o.Phase == Unused || o.Phase == Needed }

// Allocate makes the plan. It makes none for an invalid pool, whose limits then stay as they are.
func Allocate(state State) (*Plan, error) {
	plan := &Plan{pool: state.Pool, book: newBook(nil)}
	shares := map[types.UID]corev1.ResourceList{}
	if pool := state.Pool; pool != nil && pool.DeletionTimestamp == nil {
		if problems := Check(pool).Problems; len(problems) > 0 {
			return nil, problems.ToAggregate()
		}
		plan.Members, plan.book = Members(pool, state.Namespaces...), newBook(pool.Spec.Quota.Hard)
		for _, namespace := range plan.Members {
			offered := quota.Mask(held(&pool.Status, namespace), namesOf(pool.Spec.Quota.Hard))
			plan.book.occupy(namespace, occupied(offered, pool.Spec.Defaults, state.Quotas[namespace]))
			if stored := state.Quotas[namespace]; stored != nil {
				plan.book.used[namespace] = excess(stored.Status.Used, pool.Spec.Defaults)
			}
			for _, share := range pool.Status.Claims[namespace] {
				shares[share.UID] = share.Claims
			}
		}
	}

	for i := range state.Claims {
		_, recorded := shares[state.Claims[i].UID]
		plan.Outcomes = append(plan.Outcomes, plan.assign(&state.Claims[i], recorded))
	}
	slices.SortFunc(plan.Outcomes, func(a, b *Outcome) int {
		return cmp.Or(a.Claim.CreationTimestamp.Compare(b.Claim.CreationTimestamp.Time),
			cmp.Compare(a.Claim.Name, b.Claim.Name), cmp.Compare(a.Claim.Namespace, b.Claim.Namespace))
	})
	plan.keepShares(shares)
	// A second round allocates nothing, but explains each wait by what is free in the end.
	if plan.serveQueue() {
		plan.serveQueue()
	}
	plan.markNeeded(state.Quotas)
	return plan, nil
}

// assign detaches a claim, or puts it in the queue.
func (p *Plan) assign(claim *v1beta2.ResourcePoolClaim, recorded bool) *Outcome {
	outcome := &Outcome{Claim: claim, Phase: Detached, DetachReason: whyUnassignable(p.pool, p.Members, claim), pool: p.pool}
	if outcome.DetachReason != nil {
		return outcome
	}
	if AsksForRelease(claim) || claim.Status.ReleaseDigest != "" && !recorded {
		if digest := releaseDigest(p.pool, p.Members, claim); AsksForRelease(claim) || digest == claim.Status.ReleaseDigest {
			outcome.DetachReason, outcome.releaseDigest = errReleased, digest
			return outcome
		}
	}
	outcome.Phase = Queued
	return outcome
}

// keepShares lets allocated claims keep their shares, or less. One that asks for more goes ahead of
// the queue, but loses all if that does not fit.
func (p *Plan) keepShares(shares map[types.UID]corev1.ResourceList) {
	var growing []*Outcome
	for _, outcome := range p.Outcomes {
		claim := outcome.Claim
		switch share, recorded := shares[claim.UID]; {
		case !recorded || outcome.Phase == Detached:
		case len(excess(claim.Spec.Claim, share)) == 0:
			p.grant(outcome)
		default:
			p.book.grant(claim.Namespace, share)
			growing = append(growing, outcome)
		}
	}
	for _, outcome := range growing {
		claim := outcome.Claim
		p.book.revoke(claim.Namespace, shares[claim.UID])
		if len(shortOf(claim.Spec.Claim, p.book.freeFor(claim.Namespace))) == 0 {
			p.grant(outcome)
		}
	}
}

// serveQueue goes through the waiting claims, oldest first, and reports whether it allocated any.
func (p *Plan) serveQueue() (granted bool) {
	var awaited corev1.ResourceList
	for _, outcome := range p.Outcomes {
		if outcome.Phase != Short && outcome.Phase != Queued {
			continue
		}
		request, free := outcome.Claim.Spec.Claim, p.book.freeInQueue(outcome.Claim.Namespace)
		short, blocked := shortOf(request, free), quota.Mask(awaited, namesOf(request))
		switch {
		case len(blocked) > 0 && p.pool.Spec.Config.OrderedQueue:
			outcome.Phase, outcome.shortage = Queued, compare(request, namesOf(blocked), "queued", blocked)
		case len(short) > 0:
			outcome.Phase, outcome.shortage, outcome.shortOf = Short, compare(request, short, "available", free), short
		default:
			p.grant(outcome)
			granted = true
		}
		awaited = quota.Add(awaited, quota.Mask(request, short))
	}
	return granted
}

func (p *Plan) grant(outcome *Outcome) {
	outcome.Phase = Unused
	p.book.grant(outcome.Claim.Namespace, outcome.Claim.Spec.Claim)
}

func compare(request corev1.ResourceList, names []corev1.ResourceName, label string, others corev1.ResourceList) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = fmt.Sprintf("%s: requested %s, %s %s", name, text(request[name]), label, text(others[name]))
	}
	return strings.Join(parts, "; ")
}

// markNeeded picks, in each namespace, the claims that cover its usage, the most helpful first.
func (p *Plan) markNeeded(quotas map[string]*corev1.ResourceQuota) {
	allocated := map[string][]*Outcome{}
	for _, outcome := range p.Outcomes {
		if namespace := outcome.Claim.Namespace; outcome.Allocated() && quotas[namespace] != nil {
			allocated[namespace] = append(allocated[namespace], outcome)
		}
	}
	for namespace, candidates := range allocated {
		uncovered := quotas[namespace].Status.Used
		covers := func(outcome *Outcome) corev1.ResourceList { return overlap(outcome.Claim.Spec.Claim, uncovered) }
		for len(candidates) > 0 {
			best := slices.MaxFunc(candidates, func(a, b *Outcome) int { return magnitude(covers(a)).Cmp(*magnitude(covers(b))) })
			if len(covers(best)) == 0 {
				break
			}
			best.Phase, uncovered = Needed, excess(uncovered, best.Claim.Spec.Claim)
			candidates = slices.DeleteFunc(candidates, func(outcome *Outcome) bool { return outcome == best })
		}
	}
}
