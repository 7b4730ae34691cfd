package replication

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// workTime leaves a pass that cannot finish the time to save what it did. The next one goes on from there.
const workTime = 90 * time.Second

// pass is one reconciliation of one replication.
type pass struct {
	*Reconciler
	name    string
	object  client.Object
	subject replication.Replication
	memory  *memory
	began   time.Time

	identity replication.Identity
	actor    *actor
	tenants  []replication.Tenant
	// selected has the names of the Tenants that are not being deleted. It is nil until they are known.
	selected []string
	// inventory is what the status is to list.
	inventory []v1beta2.ProcessedItem
}

func emptyObject(key client.ObjectKey) client.Object {
	if key.Namespace == "" {
		return &v1beta2.GlobalTenantResource{}
	}
	return &v1beta2.TenantResource{}
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	p := &pass{began: time.Now(), Reconciler: r, name: req.String(), object: emptyObject(req.NamespacedName)}
	if err := r.Client.Get(ctx, req.NamespacedName, p.object); err != nil {
		r.sources.settle(p.name)
		r.memories.forget(p.name)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	p.subject, p.memory = replication.Of(p.object), r.memories.of(p.name, p.object.GetUID())
	p.inventory = slices.Clone(p.subject.Status.ProcessedItems)
	period := ptr.Deref(p.subject.Spec.ResyncPeriod, metav1.Duration{}).Duration

	outcome := p.run(ctx, period)
	var unsaved unsavedError
	if errors.As(outcome, &unsaved) && reconciler.LostRace(unsaved.error) {
		return reconciler.Result(unsaved.error)
	}
	if err := p.finish(ctx, outcome); err != nil || p.paused() {
		return reconciler.Result(err)
	}
	return reconcile.Result{RequeueAfter: p.memory.next(period, outcome != nil)}, nil
}

func (p *pass) deleting() bool { return p.subject.DeletionTimestamp != nil }

func (p *pass) paused() bool { return p.subject.Spec.Cordoned && !p.deleting() }

func (p *pass) run(ctx context.Context, period time.Duration) error {
	if p.paused() {
		p.sources.settle(p.name)
		p.memory.checked = time.Time{}
		return nil
	}
	if err := p.prepare(ctx); err != nil {
		return err
	}
	work, cancel := context.WithTimeout(ctx, workTime)
	defer cancel()

	var plan replication.Plan
	if !p.deleting() {
		cluster := &reader{pass: p, ctx: work, answers: map[replication.Query]answer{}, kinds: map[schema.GroupVersionKind]metav1.APIResource{}}
		plan = p.subject.Plan(p.tenants, cluster)
		p.sources.settle(p.name, slices.Collect(maps.Keys(cluster.answers))...)
	}
	thorough := p.memory.checked.IsZero() || p.memory.resyncDue(period) ||
		p.subject.Annotations[v1beta2.RequestedAtAnnotation] != "" || p.subject.Status.ObservedGeneration != p.subject.Generation
	jobs := p.jobs(ctx, plan)

	p.forEach(jobs, func(j *job) { j.inspect(work, thorough) })
	if err := p.announce(ctx); err != nil {
		return unsavedError{err}
	}
	p.forEach(jobs, func(j *job) { j.carryOut(work) })

	p.memory.receipts = map[replication.Key]receipt{}
	for _, j := range jobs {
		p.memory.receipts[j.Key] = j.receipt
	}
	if thorough {
		p.memory.checked = time.Now()
	}
	return summarize(plan.Failures, jobs)
}

// prepare finds out as whom and for whom the pass works, and whether it may.
func (p *pass) prepare(ctx context.Context) (err error) {
	var config v1beta2.CapsuleConfiguration
	if err := p.Client.Get(ctx, client.ObjectKey{Name: p.ConfigurationName}, &config); err != nil {
		return fmt.Errorf("reading the configuration: %w", err)
	}
	settings := ptr.Deref(config.Spec.Impersonation, v1beta2.ImpersonationConfiguration{})
	if p.identity, err = p.subject.Identity(settings); err != nil {
		return err
	}
	if p.actor, err = p.impersonate(ctx, p.identity, settings); err != nil {
		return err
	}
	if p.deleting() && p.subject.Global != nil {
		return nil
	}
	if p.tenants, err = p.served(ctx, p.subject); err != nil || p.deleting() {
		return err
	}
	p.selected = []string{}
	for _, tenant := range p.tenants {
		if tenant.DeletionTimestamp == nil {
			p.selected = append(p.selected, tenant.Name)
		}
	}
	if p.subject.Global == nil && len(p.tenants) == 0 {
		return fmt.Errorf("the namespace %q belongs to no Tenant", p.subject.Namespace)
	}
	return p.subject.Blocked(func(name string) (replication.Replication, bool) {
		key := client.ObjectKey{Namespace: p.subject.Namespace, Name: name}
		dependency := emptyObject(key)
		err := p.Client.Get(ctx, key, dependency)
		return replication.Of(dependency), err == nil
	})
}

// summarize names the first few failures. Those of items are also on the items.
func summarize(failures []error, jobs []*job) error {
	const named = 3
	var items []error
	for _, j := range jobs {
		for _, item := range j.Items() {
			if item.Status.Status == metav1.ConditionFalse && !slices.Contains(j.Frozen, item) {
				items = append(items, fmt.Errorf("%s: %s", j.Key, item.Status.Message))
			}
		}
	}
	count := func(noun string, all []error) error {
		if len(all) == 0 {
			return nil
		}
		return fmt.Errorf("%d %s(s) failed: %w", len(all), noun, errors.Join(all[:min(len(all), named)]...))
	}
	return errors.Join(count("target", failures), count("item", items))
}

// account returns what status.serviceAccount shows.
func (p *pass) account() *v1beta2.AccountReference {
	return cmp.Or(p.identity.Account, &p.Account).DeepCopy()
}
