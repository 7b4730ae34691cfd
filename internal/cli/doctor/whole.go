package doctor

import (
	"context"
	"errors"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/member"
	"github.com/tenure-project/tenure/internal/core/access"
)

// wholeReader fails a read that the proxy filtered, since what is hidden from the caller would pass for missing.
type wholeReader struct{ *member.Client }

func (r wholeReader) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := r.Client.List(ctx, list, options...); err != nil {
		return err
	}
	return r.checkWhole(ctx, access.List, list, client.ObjectKey{Namespace: new(client.ListOptions).ApplyOptions(options).Namespace})
}

func (r wholeReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := r.Client.Get(ctx, key, object, options...)
	if apierrors.IsNotFound(err) {
		if hidden := r.checkWhole(ctx, access.Get, object, key); hidden != nil {
			return hidden
		}
	}
	return err
}

func (r wholeReader) checkWhole(ctx context.Context, verb string, object runtime.Object, key client.ObjectKey) error {
	kind, err := r.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	mapping, err := r.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	review, err := r.May(ctx, authorizationv1.ResourceAttributes{
		Verb: verb, Group: kind.Group, Resource: mapping.Resource.Resource, Namespace: key.Namespace, Name: key.Name,
	})
	if err == nil && !review.Whole() {
		return apierrors.NewForbidden(mapping.Resource.GroupResource(), key.Name, errors.New("the proxy shows you only your share"))
	}
	return err
}
