package report

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const (
	settingsRetry = 30 * time.Second
	leavingLimit  = 2 * time.Second
)

// Settings keeps a replica's settings in the status of the configuration, for the commands to read. A replica that
// starts empties the list, so that no crashed one lingers. Running ones only ever add their own, and so cannot fight.
func Settings(ctx context.Context, mgr ctrl.Manager, name string, settings access.Settings) error {
	own, changed := v1beta2.ProxyFlags(settings), make(chan struct{}, 1)
	isOwn := func(recorded v1beta2.ProxyFlags) bool { return equality.Semantic.DeepEqual(recorded, own) }
	type list = []v1beta2.ProxyFlags
	record := func(ctx context.Context, reader client.Reader, edit func(list) list) error {
		config := &v1beta2.CapsuleConfiguration{}
		if err := reader.Get(ctx, client.ObjectKey{Name: name}, config); err != nil {
			return err
		}
		return reconciler.PatchStatus(ctx, mgr.GetClient(), config, func() { config.Status.Proxies = edit(config.Status.Proxies) })
	}
	join := func(recorded list) list {
		if slices.ContainsFunc(recorded, isOwn) {
			return recorded
		}
		return append(recorded, own)
	}
	leave := func(recorded list) list {
		// The last item stays, so that a restart writes nothing.
		if len(recorded) == 1 {
			return recorded
		}
		return slices.DeleteFunc(recorded, isOwn)
	}
	run := func(ctx context.Context) error {
		for edit := func(list) list { return list{own} }; ctx.Err() == nil; {
			if err := record(ctx, mgr.GetClient(), edit); err == nil {
				edit = join
			} else if !reconciler.LostRace(err) && ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Could not record the proxy's settings, so the commands need them as flags")
			}
			select {
			case <-changed:
			case <-time.After(settingsRetry):
			case <-ctx.Done():
			}
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leavingLimit)
		defer cancel()
		// After a failure, the commands say that the proxies disagree until another one starts.
		_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { return record(ctx, mgr.GetAPIReader(), leave) })
		return nil
	}
	informer, err := mgr.GetCache().GetInformer(ctx, &v1beta2.CapsuleConfiguration{})
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(discovery.OnAnyEvent(func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}))
	return errors.Join(err, mgr.Add(ctrl.RunnableFunc(run)))
}
