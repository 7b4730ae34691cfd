package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/classic"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/events"
	"github.com/tenure-project/tenure/internal/manager/ledger"
)

// demand is what a write takes from one budget.
type demand struct {
	budget ledger.Budget
	usage  quota.Usage
	// key replaces the object's namespace and name in the ledger. title names a shared budget.
	key, title string
	// grows says that the write takes more than the stored object has, and shrinks that it gives something back.
	grows, shrinks bool
	// refuse words an excess.
	refuse func(*quota.ExceededError) []policy.Violation
}

func (w *Webhooks) demandsOf(req *request, g *guarded) []demand {
	return slices.Concat(w.routeDemands(req, g), w.countDemands(req, g))
}

// reserve adds the budgets to a verdict. A request that is refused anyway still hears of them, but
// claims nothing. g is nil where no Tenant's checks apply.
func (w *Webhooks) reserve(ctx context.Context, req *request, g *guarded, verdict *tenancy.Verdict) error {
	demands, err := w.meteredDemands(ctx, req, verdict)
	var doomed []policy.Violation
	if len(demands) > 0 && !req.dryRun() && verdict.Allowed() {
		doomed, err = w.foreseeNative(ctx, req)
	}
	if err != nil {
		return err
	}
	if g != nil {
		demands = append(w.demandsOf(req, g), demands...)
	}
	// With several budgets, a rehearsal spares the first a claim that the last would take back.
	if req.dryRun() || !verdict.Allowed() || len(doomed) > 0 || len(demands) > 1 {
		if err := w.claimAll(ctx, req, demands, verdict, true); err != nil {
			return err
		}
	}
	if verdict.Allowed() {
		verdict.Violations = doomed
	}
	if req.dryRun() || !verdict.Allowed() {
		return nil
	}
	return w.claimAll(ctx, req, demands, verdict, false)
}

// claimAll claims in all of the budgets or in none.
func (w *Webhooks) claimAll(ctx context.Context, req *request, demands []demand, verdict *tenancy.Verdict, rehearsal bool) error {
	var made []ledger.Undo
	for _, d := range demands {
		if !d.grows {
			if d.shrinks && !rehearsal {
				w.settle(ctx, d.budget)
			}
			continue
		}
		key := cmp.Or(d.key, ledger.KeyOf(req.updated))
		undo, err := w.Reservations.Claim(ctx, unlessTaken(d.budget, key, req, verdict), key, d.usage, rehearsal)
		if exceeded, is := errors.AsType[*quota.ExceededError](err); is {
			verdict.Violations, err = append(verdict.Violations, d.refuse(exceeded)...), nil
		} else if errors.Is(err, ledger.ErrUnmeasurable) {
			verdict.Violations, err = append(verdict.Violations, policy.Violation{Detail: fmt.Sprintf("%s does not know its usage: %v", d.title, err)}), nil
		}
		if err != nil || !rehearsal && !verdict.Allowed() {
			takeBack(ctx, made)
			return err
		}
		if undo != nil {
			made = append(made, undo)
		}
	}
	return nil
}

// takeBack never fails a write, since claims expire by themselves.
func takeBack(ctx context.Context, claims []ledger.Undo) {
	for _, undo := range claims {
		if err := undo(ctx); err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Could not take back a claim")
		}
	}
}

// unlessTaken ends the create of an object that exists in the API server's own conflict. Its claim
// could never arrive, and would outlast the deletion of that object.
func unlessTaken(budget ledger.Budget, key string, req *request, verdict *tenancy.Verdict) ledger.Budget {
	if req.old != nil || !verdict.Allowed() {
		return budget
	}
	list := budget.Stored
	budget.Stored = func(ctx context.Context) (quota.Stored, error) {
		stored, err := list(ctx)
		if _, taken := stored[key]; taken {
			return nil, nameTakenError{req.resource(), req.updated.Name}
		}
		return stored, err
	}
	return budget
}

// nameTakenError is no API error, which the ledger's store would take for a conflict of its own.
type nameTakenError struct {
	resource schema.GroupResource
	name     string
}

func (e nameTakenError) Error() string {
	return fmt.Sprintf("%s %q already exists", e.resource, e.name)
}

// release drops an object's claims while it can still be seen to have arrived, so that its deletion frees them at once.
func (w *Webhooks) release(ctx context.Context, req *request, g *guarded) {
	for _, d := range w.demandsOf(req, g) {
		if d.shrinks && !req.dryRun() {
			w.settle(ctx, d.budget)
		}
	}
}

// settle never fails a write, since claims expire by themselves.
func (w *Webhooks) settle(ctx context.Context, budget ledger.Budget) {
	if err := w.Reservations.Settle(ctx, budget); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Could not settle a ledger", "budget", budget.Name)
	}
}

func (w *Webhooks) routeDemands(req *request, g *guarded) []demand {
	options := g.tenant.Spec.IngressOptions
	if req.resource() != ingresses || options == nil || options.HostnameCollisionScope == "" || options.HostnameCollisionScope == v1beta2.HostnameCollisionScopeDisabled {
		return nil
	}
	stored, _ := g.Old.(*networkingv1.Ingress)
	submitted, _ := g.New.(*networkingv1.Ingress)
	had, wanted := classic.RoutesOf(stored), classic.RoutesOf(submitted)
	added := maps.Clone(wanted)
	maps.DeleteFunc(added, func(route classic.Route, _ string) bool { return had[route] != "" })

	d := demand{grows: len(added) > 0, shrinks: len(had) > len(wanted)-len(added), usage: ledger.RouteUsage(req.object().UID, wanted)}
	configuration := model.Ask(w.Model, (*model.Model).Configuration)
	d.budget = w.Reservations.RouteBudget(configuration, g.tenant, req.Namespace, added)
	d.refuse = func(exceeded *quota.ExceededError) (violations []policy.Violation) {
		for route, field := range added {
			if slices.ContainsFunc(exceeded.Excesses, func(excess quota.Excess) bool { return excess.Resource == ledger.RouteName(route) }) {
				// The other Ingress may be another Tenant's, so it is not named.
				violations = append(violations, policy.Violation{Reason: "IngressHostnameCollision", Field: field, Detail: fmt.Sprintf(
					"the host %q with the path %q is taken by another Ingress in the %s (spec.ingressOptions.hostnameCollisionScope); use another host or path",
					route.Host, route.Path, strings.ToLower(string(options.HostnameCollisionScope)))})
			}
		}
		slices.SortFunc(violations, func(a, b policy.Violation) int { return strings.Compare(a.Field, b.Field) })
		return violations
	}
	return []demand{d}
}

func (w *Webhooks) countDemands(req *request, g *guarded) []demand {
	counts := slices.DeleteFunc(slices.Clone(g.tenant.Counts), func(count policy.ObjectCount) bool { return count.Resource != req.resource() })
	if len(counts) == 0 || req.SubResource != "" {
		return nil
	}
	// Keys that differ in version alone limit the same objects.
	count := slices.MinFunc(counts, func(a, b policy.ObjectCount) int { return cmp.Compare(a.Limit, b.Limit) })
	return []demand{{
		budget: w.Reservations.CountBudget(g.tenant, g.Kind, count), usage: ledger.CountUsage(req.object().UID),
		grows: g.Old == nil, shrinks: g.New == nil,
		refuse: func(exceeded *quota.ExceededError) []policy.Violation {
			violation := policy.Violation{Field: "metadata.annotations[" + v1beta2.ObjectCountAnnotationPrefix + count.Suffix + "]", Detail: fmt.Sprintf(
				"the Tenant has %s of the %d %s that it may have; delete one or ask for a higher limit", exceeded.Excesses[0].Used.String(), count.Limit, count.Resource)}
			tenant := g.tenant.OwnerReference()
			w.record(req, events.Event{
				Type: corev1.EventTypeWarning, Action: "ValidationDenied", Reason: tenancy.ReasonOverprovisioned, Note: violation.String(), Tenant: g.tenant,
				Regarding: corev1.ObjectReference{APIVersion: tenant.APIVersion, Kind: tenant.Kind, Name: tenant.Name, UID: tenant.UID},
			})
			return []policy.Violation{violation}
		},
	}}
}
