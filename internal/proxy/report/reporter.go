// Package report writes into the status of each object that declares grants what the proxy makes of them.
package report

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const maxRemembered = 50_000

// Reporter runs on every replica. Each writes only when its own findings change, so replicas with
// different flags do not fight.
type Reporter struct {
	Client    client.Client
	Discovery *discovery.Discovery
	Model     *cache.Model

	queue    workqueue.TypedRateLimitingInterface[access.Source]
	reported *lru.Cache
}

// New returns a reporter whose fields must be set before it starts.
func New() *Reporter {
	return &Reporter{
		queue:    workqueue.NewTypedRateLimitingQueue(reconciler.BackOff[access.Source]()),
		reported: lru.New(maxRemembered),
	}
}

// Notice queues a source whose findings may have changed. It does not block.
func (r *Reporter) Notice(source access.Source) { r.queue.Add(source) }

// Start reports until the context ends.
func (r *Reporter) Start(ctx context.Context) error {
	context.AfterFunc(ctx, r.queue.ShutDown)
	if r.Model.WaitForSync(ctx) != nil {
		return nil //nolint:nilerr // The context has ended.
	}
	go r.Discovery.Follow(ctx, func() {
		for _, source := range model.Ask(r.Model, (*model.Model).Sources) {
			r.Notice(source)
		}
	})
	for {
		source, stopped := r.queue.Get()
		if stopped {
			return nil
		}
		err := r.report(ctx, source)
		if err == nil {
			r.queue.Forget(source)
		} else {
			r.queue.AddRateLimited(source)
		}
		if err != nil && !reconciler.LostRace(err) && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Could not report on grants", "source", source.String())
		}
		r.queue.Done(source)
	}
}

func (r *Reporter) report(ctx context.Context, source access.Source) error {
	object, conditions, own := objectOf(source)
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: source.Namespace, Name: source.Name}, object); err != nil {
		return client.IgnoreNotFound(err)
	}
	served := r.Discovery.Snapshot().All()
	findings := strings.Join(model.Ask(r.Model, func(m *model.Model) []string { return m.Findings(source, served).Strings() }), "; ")
	verdict := fmt.Sprint(object.GetUID(), object.GetGeneration(), findings)
	if last, _ := r.reported.Get(source); last == verdict {
		return nil
	}

	effective := metav1.Condition{
		Type: v1beta2.GrantsEffectiveCondition, ObservedGeneration: object.GetGeneration(),
		Status: metav1.ConditionTrue, Reason: v1beta2.SucceededReason, Message: "every entry is in force",
	}
	if findings != "" {
		effective.Status, effective.Reason, effective.Message = metav1.ConditionFalse, v1beta2.IneffectiveEntriesReason, findings
	}
	err := reconciler.PatchStatus(ctx, r.Client, object, func() {
		if own != nil {
			reconciler.Report(own, object.GetGeneration(), nil)
		} else if findings == "" && meta.FindStatusCondition(*conditions, effective.Type) == nil {
			// The rest of a Tenant's status is the manager's, and most Tenants need no second writer.
			return
		}
		reconciler.SetCondition(conditions, effective)
	})
	if err == nil {
		r.reported.Add(source, verdict)
	}
	return err
}

// objectOf returns an empty object with its conditions, and its whole status if that is the proxy's own.
func objectOf(source access.Source) (client.Object, *[]metav1.Condition, *v1beta2.ObservedStatus) {
	switch source.Kind {
	case access.SettingKind:
		setting := &v1beta1.ProxySetting{}
		return setting, &setting.Status.Conditions, &setting.Status
	case access.GlobalSettingsKind:
		settings := &v1beta1.GlobalProxySettings{}
		return settings, &settings.Status.Conditions, &settings.Status
	}
	tenant := &v1beta2.Tenant{}
	return tenant, &tenant.Status.Conditions, nil
}
