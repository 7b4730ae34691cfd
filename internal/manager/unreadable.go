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

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const unreadableRetryDelay = time.Second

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

// unreadableReporter sets Ready=False on the objects that could only be partly decoded.
type unreadableReporter struct {
	live     client.Client
	invalid  *sanitize.InvalidObjects
	notified chan struct{}
}

func newUnreadableReporter(live client.Client, invalid *sanitize.InvalidObjects) *unreadableReporter {
	r := &unreadableReporter{live: live, invalid: invalid, notified: make(chan struct{}, 1)}
	invalid.Changed = r.notify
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
		for _, object := range r.invalid.Objects() {
			// A conflict needs no retry: the change that caused it sends another notification.
			if err := r.report(ctx, object); err != nil && !reconciler.LostRace(err) && ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Could not report on an unreadable object", "name", client.ObjectKeyFromObject(object))
				time.AfterFunc(unreadableRetryDelay, r.notify)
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
	return r.live.Status().Patch(ctx, target, client.RawPatch(types.MergePatchType, encoded))
}
