package manager

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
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
				outcome = errors.Join(outcome, r.markUnreadable(ctx, object))
			}
			return outcome
		}))
}

func (r *replica) markUnreadable(ctx context.Context, object client.Object) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
		Status struct {
			v1beta2.ObservedStatus
			// Some kinds require status.size. The API server prunes it from the others.
			Size int32 `json:"size"`
		} `json:"status"`
	}
	encoded, err := json.Marshal(object)
	if err := errors.Join(err, json.Unmarshal(encoded, &patch)); err != nil {
		return err
	}
	status := &patch.Status.ObservedStatus
	before := status.DeepCopy()
	reconciler.Report(status, object.GetGeneration(), errors.New(sanitize.Problem(object)))
	if reflect.DeepEqual(before, status) {
		return nil
	}
	if encoded, err = json.Marshal(patch); err != nil {
		return err
	}
	target := object.DeepCopyObject().(client.Object) //nolint:forcetypeassert // A copy has the type of its original.
	return r.Live.Status().Patch(ctx, target, client.RawPatch(types.MergePatchType, encoded))
}
