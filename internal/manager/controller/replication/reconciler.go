package replication

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/routing"
)

// workTime leaves a reconcile that cannot finish the time to save what it did. The next one goes on from there.
const workTime = 90 * time.Second

// errOutdated ends a reconcile that has written nothing. The edit has queued the next.
var errOutdated = errors.New("the replication has changed")

// reconciliation is the state of one reconcile of one replication.
type reconciliation struct {
	*Reconciler
	name    string
	object  client.Object
	subject replication.Replication
	memory  *memory
	began   time.Time
	// current ends when the object is edited or deleted.
	current context.Context //nolint:containedctx // It is state of this reconcile.

	identity replication.Identity
	actor    *actor
	tenants  []replication.Tenant
	// unselected has the UIDs of the other Tenants, from the same reading.
	unselected map[string]types.UID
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

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	rc := &reconciliation{began: time.Now(), Reconciler: r, name: key.String(), object: emptyObject(key)}
	var done func()
	rc.current, done = r.running.Begin(ctx, key)
	defer done()
	if err := r.Client.Get(ctx, key, rc.object); err != nil {
		r.sources.settle(rc.name)
		r.memories.forget(rc.name)
		return client.IgnoreNotFound(err)
	}
	rc.subject, rc.memory = replication.Of(rc.object), r.memories.of(rc.name, rc.object.GetUID())
	rc.inventory = slices.Clone(rc.subject.Status.ProcessedItems)
	period := ptr.Deref(rc.subject.Spec.ResyncPeriod, metav1.Duration{}).Duration

	outcome := rc.run(ctx, period)
	if errors.Is(outcome, errOutdated) {
		// The whole reconcile may have run out of time instead.
		return ctx.Err()
	}
	if unsaved, is := errors.AsType[unsavedError](outcome); is && reconciler.LostRace(unsaved.error) {
		return unsaved.error
	}
	if err := rc.finish(ctx, outcome); err != nil || rc.paused() {
		return err
	}
	// Failures here are mostly the tenant's own. They belong in the status, and not in the manager's log and alerts.
	return reconciler.RecheckError(rc.memory.next(period, outcome != nil))
}

func (rc *reconciliation) deleting() bool { return rc.subject.DeletionTimestamp != nil }

func (rc *reconciliation) paused() bool { return rc.subject.Spec.Cordoned && !rc.deleting() }

func (rc *reconciliation) run(ctx context.Context, period time.Duration) error {
	if rc.paused() {
		rc.sources.settle(rc.name)
		rc.memory.checked = time.Time{}
		return nil
	}
	if err := rc.prepare(ctx); err != nil {
		return err
	}
	work, cancel := context.WithTimeout(rc.current, workTime)
	defer cancel()

	var plan replication.Plan
	if !rc.deleting() {
		cluster := &reader{
			reconciliation: rc, ctx: work, answers: map[replication.Query]answer{}, kinds: map[schema.GroupVersionKind]metav1.APIResource{},
		}
		plan = rc.subject.Plan(work, rc.tenants, cluster)
		rc.freezeAbsent(ctx, &plan)
		rc.sources.settle(rc.name, cluster.asked...)
	}
	thorough := rc.memory.checked.IsZero() || rc.memory.resyncDue(period) ||
		rc.subject.Annotations[v1beta2.RequestedAtAnnotation] != "" || rc.subject.Status.ObservedGeneration != rc.subject.Generation
	jobs := rc.jobs(ctx, plan)

	rc.forEach(jobs, func(j *job) { j.inspect(work, thorough) })
	if rc.current.Err() != nil {
		return errOutdated
	}
	if err := rc.announce(ctx); err != nil {
		return unsavedError{err}
	}
	rc.forEach(jobs, func(j *job) { j.carryOut(work) })

	rc.memory.receipts = map[replication.Key]receipt{}
	for _, j := range jobs {
		rc.memory.receipts[j.Key] = j.receipt
	}
	if thorough {
		rc.memory.checked = time.Now()
	}
	if err := summarize(plan.Failures, jobs); err != nil || rc.deleting() {
		return err
	}
	return rc.checkProtected(ctx)
}

// checkProtected holds Ready back until the webhooks name each cluster-scoped kind in the inventory.
func (rc *reconciliation) checkProtected(ctx context.Context) error {
	resources := routing.ReplicatedResources(rc.Discovery.Snapshot().Resources, rc.subject)
	if len(resources) == 0 {
		return nil
	}
	var published registration.ValidatingWebhookConfigurationList
	if err := rc.Client.List(ctx, &published, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing the webhook configurations: %w", err)
	}
	for _, resource := range resources {
		if !routing.Protects(published.Items, resource) {
			return reconciler.PendingError("Waiting for the webhooks to protect the replicated " + resource.Resource)
		}
	}
	return nil
}

// prepare finds out as whom and for whom the reconcile works, and whether it may.
func (rc *reconciliation) prepare(ctx context.Context) (err error) {
	var config v1beta2.CapsuleConfiguration
	if err := rc.Client.Get(ctx, client.ObjectKey{Name: rc.ConfigurationName}, &config); err != nil {
		return fmt.Errorf("reading the configuration: %w", err)
	}
	settings := ptr.Deref(config.Spec.Impersonation, v1beta2.ImpersonationConfiguration{})
	owners := model.Ask(rc.Model, func(m *model.Model) []tenancy.Owner { return m.OwnersIn(rc.subject.Namespace) })
	if rc.identity, err = rc.subject.Identity(settings, owners); err != nil {
		return err
	}
	if rc.actor, err = rc.impersonate(ctx, rc.identity, settings); err != nil {
		return err
	}
	if rc.deleting() && rc.subject.Global != nil {
		return nil
	}
	if rc.tenants, rc.unselected, err = rc.served(ctx, rc.subject); err != nil || rc.deleting() {
		return err
	}
	rc.selected = []string{}
	for _, tenant := range rc.tenants {
		if tenant.DeletionTimestamp == nil {
			rc.selected = append(rc.selected, tenant.Name)
		}
	}
	if rc.subject.Global == nil && len(rc.tenants) == 0 {
		return fmt.Errorf("the namespace %q belongs to no Tenant", rc.subject.Namespace)
	}
	return rc.subject.Blocked(func(name string) (replication.Replication, bool) {
		key := client.ObjectKey{Namespace: rc.subject.Namespace, Name: name}
		dependency := emptyObject(key)
		err := rc.Client.Get(ctx, key, dependency)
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
func (rc *reconciliation) account() *v1beta2.AccountReference {
	return cmp.Or(rc.identity.Account, &rc.Account).DeepCopy()
}
