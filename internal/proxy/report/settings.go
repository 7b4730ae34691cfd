package report

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const leavingLimit = 2 * time.Second

// Settings keeps a replica's settings in the status of the configuration, for the commands to read. A replica that
// starts empties the list, so that no crashed one lingers. Running ones only ever add their own, and so cannot fight.
func Settings(mgr ctrl.Manager, name string, settings access.Settings) error {
	own, started := v1beta2.ProxyFlags(settings), false
	isOwn := func(recorded v1beta2.ProxyFlags) bool { return equality.Semantic.DeepEqual(recorded, own) }
	record := func(ctx context.Context, reader client.Reader, edit func(*v1beta2.CapsuleConfigurationStatus)) error {
		config := &v1beta2.CapsuleConfiguration{}
		if err := reader.Get(ctx, client.ObjectKey{Name: name}, config); err != nil {
			return client.IgnoreNotFound(err)
		}
		return reconciler.PatchStatus(ctx, mgr.GetClient(), config, func() { edit(&config.Status) })
	}
	join := func(ctx context.Context, _ client.ObjectKey) error {
		err := record(ctx, mgr.GetClient(), func(status *v1beta2.CapsuleConfigurationStatus) {
			if !started {
				status.Proxies = nil
			}
			if !slices.ContainsFunc(status.Proxies, isOwn) {
				status.Proxies = append(status.Proxies, own)
			}
		})
		started = started || err == nil
		return err
	}
	leave := func(ctx context.Context) error {
		<-ctx.Done()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leavingLimit)
		defer cancel()
		// After a failure, the commands say that the proxies disagree until another one starts.
		_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
			return record(ctx, mgr.GetAPIReader(), func(status *v1beta2.CapsuleConfigurationStatus) {
				// The last item stays, so that a restart writes nothing.
				if len(status.Proxies) > 1 {
					status.Proxies = slices.DeleteFunc(status.Proxies, isOwn)
				}
			})
		})
		return nil
	}
	return errors.Join(
		reconciler.Build(mgr).Named("proxy-settings").For(&v1beta2.CapsuleConfiguration{}).Complete(reconciler.Func(join)),
		mgr.Add(ctrl.RunnableFunc(leave)),
	)
}
