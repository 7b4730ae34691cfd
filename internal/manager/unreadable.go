package manager

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const unreadableRetry = time.Second

// wholeObjects is the controllers' client. It ends the pass of an object that could not be read whole, so that what was made
// of it stays as it is. Such an object can still be deleted.
type wholeObjects struct{ client.Client }

func newClient(config *rest.Config, options client.Options) (client.Client, error) {
	made, err := client.New(config, options)
	return wholeObjects{made}, err
}

func (c wholeObjects) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if err := c.Client.Get(ctx, key, object, options...); err != nil {
		return err
	}
	if problem := sanitize.Problem(object); problem != "" && object.GetDeletionTimestamp() == nil {
		return reconcile.TerminalError(fmt.Errorf("%s: %s", key.Name, problem))
	}
	return nil
}

// unreadableReporter gives those objects their Ready=False.
type unreadableReporter struct {
	live     client.Client
	census   *sanitize.InvalidObjects
	notified chan struct{}
}

func newUnreadableReporter(live client.Client, census *sanitize.InvalidObjects) *unreadableReporter {
	r := &unreadableReporter{live: live, census: census, notified: make(chan struct{}, 1)}
	census.Changed = r.notify
	return r
}

func (r *unreadableReporter) notify() {
	select {
	case r.notified <- struct{}{}:
	default:
	}
}

// Start runs on the leader only.
func (r *unreadableReporter) Start(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-r.notified:
		}
		for _, object := range r.census.Objects() {
			// An object that has changed meanwhile comes by again.
			if err := r.report(ctx, object); err != nil && !reconciler.LostRace(err) && ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Could not report on an unreadable object", "name", client.ObjectKeyFromObject(object))
				time.AfterFunc(unreadableRetry, r.notify)
			}
		}
	}
}

func (r *unreadableReporter) report(ctx context.Context, object client.Object) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
		Status struct {
			v1beta2.ObservedStatus
			// Size is required by some kinds, and dropped by the rest.
			Size int32 `json:"size"`
		} `json:"status"`
	}
	encoded, err := json.Marshal(object)
	if err := errors.Join(err, json.Unmarshal(encoded, &patch)); err != nil {
		return err
	}
	status := &patch.Status.ObservedStatus
	before := status.DeepCopy()
	if reconciler.Report(status, object.GetGeneration(), errors.New(sanitize.Problem(object))); reflect.DeepEqual(before, status) {
		return nil
	}
	if encoded, err = json.Marshal(patch); err != nil {
		return err
	}
	target := object.DeepCopyObject().(client.Object) //nolint:forcetypeassert // A copy has the type of its original.
	return r.live.Status().Patch(ctx, target, client.RawPatch(types.MergePatchType, encoded))
}
