package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
)

// Namespaces are listed one by one, so that the cost does not depend on what others hold. Only a selector that reaches beyond one
// Tenant and covers more than maxSeparateNamespaces takes one list of the whole cluster.
const maxSeparateNamespaces, parallelLists = 256, 8

// Objects reads the targets' objects in a scope. It passes over the caches, which could lack an object whose
// reservation another replica has already dropped.
func (s *Store) Objects(ctx context.Context, scope budget.Scope, targets []budget.Target) (objects []metav1.Object, _ error) {
	covered, err := s.covered(ctx, scope)
	if err != nil {
		return nil, err
	}
	for _, target := range targets {
		places := slices.Sorted(maps.Keys(covered))
		switch {
		case scope.Everywhere || len(places) > maxSeparateNamespaces && target.Namespaced && !scope.WithinTenant():
			places = []string{metav1.NamespaceAll}
		case target.Resource() == budget.Namespaces && target.Form == budget.Metadata:
			objects, places = slices.AppendSeq(objects, maps.Values(covered)), nil
		case !target.Namespaced:
			places = nil
		}
		items, err := s.listEach(ctx, target, places)
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", target.Resource(), err)
		}
		for _, item := range items {
			if object, typed := item.(metav1.Object); typed && (scope.Everywhere || covered[object.GetNamespace()] != nil) {
				objects = append(objects, object)
			}
		}
	}
	return objects, nil
}

func (s *Store) listEach(ctx context.Context, target budget.Target, namespaces []string) ([]runtime.Object, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLists)
	lists := make([][]runtime.Object, len(namespaces))
	for i, namespace := range namespaces {
		group.Go(func() (err error) {
			lists[i], err = s.list(ctx, target, namespace)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(lists...), err
}

func (s *Store) list(ctx context.Context, target budget.Target, namespace string) ([]runtime.Object, error) {
	kind := schema.GroupVersionKind{Group: target.Group, Version: target.Version, Kind: target.Kind + "List"}
	var list client.ObjectList = &metav1.PartialObjectMetadataList{}
	switch target.Form {
	case budget.Unstructured:
		list = &unstructured.UnstructuredList{}
	case budget.Typed:
		typed, err := s.live.Scheme().New(kind)
		if err != nil {
			return nil, err
		}
		list = typed.(client.ObjectList)
	}
	list.GetObjectKind().SetGroupVersionKind(kind)
	options := &client.ListOptions{Namespace: namespace}
	if target.Only != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, target.Only)
	}
	if err := s.live.List(ctx, list, options); err != nil {
		return nil, err
	}
	return meta.ExtractList(list)
}

// covered returns the namespaces of a scope, by name.
func (s *Store) covered(ctx context.Context, scope budget.Scope) (map[string]metav1.Object, error) {
	covered, selectors := map[string]metav1.Object{}, scope.Selectors
	if scope.Namespace != "" {
		covered[scope.Namespace] = &metav1.ObjectMeta{Name: scope.Namespace}
	} else if scope.Tenant.Name != "" {
		selectors = []labels.Selector{labels.SelectorFromSet(labels.Set{v1beta2.TenantLabel: scope.Tenant.Name})}
	}
	for _, selector := range selectors {
		if labels.MatchesNothing(selector) {
			continue
		}
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NamespaceList"))
		if err := s.live.List(ctx, &list, client.MatchingLabelsSelector{Selector: selector}); err != nil {
			return nil, fmt.Errorf("listing namespaces: %w", err)
		}
		for i := range list.Items {
			if namespace := &list.Items[i].ObjectMeta; scope.Covers(namespace) {
				covered[namespace.Name] = namespace
			}
		}
	}
	return covered, nil
}
