package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
)

// ErrUnmeasurable does not name the object, which may be in another Tenant's namespace.
var ErrUnmeasurable = errors.New("it cannot measure some stored object, which its status names")

// LedgerOf returns as much of a Budget as finds its ledger. namespace is that of a namespaced
// declaration, and owns the ledger since nothing can own an object in another namespace.
func LedgerOf(declared *budget.Budget, namespace *metav1.ObjectMeta) Budget {
	found := Budget{Owner: declared.Owner, Name: declared.Ledger, Limits: declared.Limits}
	if declared.Ref.Namespace != "" {
		found.Owner = metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID}
	}
	return found
}

// Metered returns a declared budget with its stored objects. If lenient, those that cannot be measured count as nothing.
func (s *Store) Metered(declared *budget.Budget, namespace *metav1.ObjectMeta, targets []budget.Target, lenient bool) Budget {
	metered := LedgerOf(declared, namespace)
	metered.Stored = func(ctx context.Context) (quota.Stored, error) {
		objects, err := oncePerBatch(ctx, fmt.Sprint(declared.Scope, targets), func() ([]metav1.Object, error) { return s.Objects(ctx, declared.Scope, targets) })
		if err != nil {
			return nil, err
		}
		stored, fault := declared.Evaluator.Tally(objects, time.Now())
		if fault != nil && !lenient {
			return nil, ErrUnmeasurable
		}
		return stored, nil
	}
	return metered
}

// Objects reads the targets' objects in a scope, live.
func (s *Store) Objects(ctx context.Context, scope budget.Scope, targets []budget.Target) (objects []metav1.Object, _ error) {
	covered, err := s.covered(ctx, scope)
	if err != nil {
		return nil, err
	}
	for _, target := range targets {
		places := placesOf(covered)
		if scope.Everywhere {
			places = []string{metav1.NamespaceAll}
		} else if !target.Namespaced {
			continue
		}
		for _, place := range places {
			items, err := s.list(ctx, target, place)
			if err != nil {
				return nil, fmt.Errorf("listing %s: %w", target.Resource(), err)
			}
			for _, item := range items {
				if object, typed := item.(metav1.Object); typed && (scope.Everywhere || covered.Has(object.GetNamespace())) {
					objects = append(objects, object)
				}
			}
		}
	}
	return objects, nil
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
	if err := s.live.List(ctx, list, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	return meta.ExtractList(list)
}

func (s *Store) covered(ctx context.Context, scope budget.Scope) (sets.Set[string], error) {
	names, selectors := sets.New[string](), scope.Selectors
	if scope.Namespace != "" {
		names.Insert(scope.Namespace)
	} else if scope.Tenant.Name != "" {
		selectors = []labels.Selector{labels.SelectorFromSet(labels.Set{v1beta2.TenantLabel: scope.Tenant.Name})}
	}
	for _, selector := range selectors {
		if labels.MatchesNothing(selector) {
			continue
		}
		found, err := s.namespaces(ctx, client.MatchingLabelsSelector{Selector: selector}, scope.Covers)
		if err != nil {
			return nil, err
		}
		for _, namespace := range found {
			names.Insert(namespace.Name)
		}
	}
	return names, nil
}
