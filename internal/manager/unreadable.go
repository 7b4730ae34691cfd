package manager

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// strictClient is the controllers' client. Get fails, with no retry, for an object that could only be partly
// decoded, so that the objects generated from it are left unchanged. An object that is being deleted is still returned.
type strictClient struct{ client.Client }

func newClient(config *rest.Config, options client.Options) (client.Client, error) {
	c, err := client.New(config, options)
	return strictClient{c}, err
}

func (c strictClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if err := c.Client.Get(ctx, key, object, options...); err != nil {
		return err
	}
	if problem := sanitize.Problem(object); problem != "" && object.GetDeletionTimestamp() == nil {
		return reconciler.Invalid(fmt.Errorf("%s: %s", key.Name, problem))
	}
	return nil
}

// reportUnreadable adds a controller that sets Ready=False on the objects that could only be partly decoded.
func (r *replica) reportUnreadable(mgr ctrl.Manager) error {
	const name = "unreadable"
	trigger := &reconciler.Trigger{}
	r.Unreadable.Changed = func() { trigger.Add(name) }
	return reconciler.Build(mgr).Named(name).WatchesRawSource(trigger).WatchesRawSource(reconciler.AtStart(name)).
		Complete(reconciler.Func(func(ctx context.Context, _ client.ObjectKey) (outcome error) {
			for _, object := range r.Unreadable.Objects() {
				outcome = errors.Join(outcome, reconciler.MarkFailed(ctx, r.Live, object, errors.New(sanitize.Problem(object))))
			}
			return outcome
		}))
}
