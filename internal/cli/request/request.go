// Package request makes, reads and decides AccessRequests, with the rights that the proxy lends their parties.
package request

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

// Client talks to the proxy.
type Client struct{ objects client.Client }

// NewClient connects.
func NewClient(config *rest.Config) (Client, error) {
	objects, err := client.New(config, client.Options{Scheme: scheme.New()})
	return Client{objects}, err
}

// Create returns the request once it can be read and, if approval is waived, used.
func (c Client) Create(ctx context.Context, spec tenure.AccessRequestSpec) (*tenure.AccessRequest, error) {
	request := &tenure.AccessRequest{ObjectMeta: metav1.ObjectMeta{GenerateName: spec.Policy + "-"}, Spec: spec}
	if err := c.objects.Create(ctx, request); err != nil {
		return nil, explained(err)
	}
	return c.settled(ctx, request), nil
}

// Decide sets the decision, and for an approval perhaps a shorter duration.
func (c Client) Decide(ctx context.Context, name string, decision tenure.State, shorter *metav1.Duration) (*tenure.AccessRequest, error) {
	request, err := c.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	if request.Spec.Decision == decision {
		return nil, fmt.Errorf("the request has had this decision already, and is %s", request.Status.State)
	}
	before := request.DeepCopy()
	if request.Spec.Decision = decision; shorter != nil {
		request.Spec.ApprovedDuration = shorter
	}
	if err := c.objects.Patch(ctx, request, client.MergeFrom(before)); err != nil {
		return nil, explained(err)
	}
	return c.settled(ctx, request), nil
}

// settled gives the proxy and the manager a moment. The request stands whether or not they take it.
func (c Client) settled(ctx context.Context, request *tenure.AccessRequest) *tenure.AccessRequest {
	_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 5*time.Second, true, func(ctx context.Context) (bool, error) {
		latest, err := c.Get(ctx, request.Name)
		if err == nil {
			request = latest
		}
		return err == nil && latest.Status.State != tenure.Approved, nil
	})
	return request
}

// Get returns a request, in the state that it has by the clock.
func (c Client) Get(ctx context.Context, name string) (*tenure.AccessRequest, error) {
	request := &tenure.AccessRequest{}
	err := c.objects.Get(ctx, client.ObjectKey{Name: name}, request)
	return complete(request), explained(err)
}

// List returns those that concern the caller, the oldest first.
func (c Client) List(ctx context.Context) (*tenure.AccessRequestList, error) {
	list := &tenure.AccessRequestList{}
	err := c.objects.List(ctx, list)
	list.SetGroupVersionKind(tenure.GroupVersion.WithKind(temporary.RequestKind + "List"))
	for i := range list.Items {
		complete(&list.Items[i])
	}
	slices.SortStableFunc(list.Items, func(a, b tenure.AccessRequest) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return list, explained(err)
}

func complete(request *tenure.AccessRequest) *tenure.AccessRequest {
	request.SetGroupVersionKind(tenure.GroupVersion.WithKind(temporary.RequestKind))
	request.Status, request.ManagedFields = temporary.Timed(request, time.Now()), nil
	return request
}

func explained(err error) error {
	refusal, isStatus := errors.AsType[*apierrors.StatusError](err)
	switch {
	case meta.IsNoMatchError(err):
		return errors.New("this cluster has no AccessRequests; its Tenure is older, or not installed")
	case isStatus && apierrors.IsForbidden(err) && refusal.ErrStatus.Details != nil &&
		refusal.ErrStatus.Details.Kind == temporary.Requests.Resource:
		return fmt.Errorf("%w\nRequests go through Tenure's proxy; `tenure kubeconfig` adds a context for it", err)
	}
	return err
}
