package snapshot

import (
	"cmp"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/served"
)

// Find returns an object, or its metadata alone. If that is nil, certain says that there is no such object. One that
// the cluster does not show is a gap.
func (s *Snapshot) Find(resource metav1.APIResource, namespace, name string) (object client.Object, certain bool) {
	key := Key{GroupKind: schema.GroupKind{Group: resource.Group, Kind: resource.Kind}, Namespace: namespace, Name: name}
	if stored := s.get(key); stored != nil {
		return stored, true
	}
	kind := model.KindNamed(key.GroupKind)
	switch {
	case s.cluster == nil || !slices.Contains(resource.Verbs, access.Get):
		return nil, false
	case kind != nil && s.unread[kind] == "", len(content.IsPathSegmentName(namespace+name)) > 0:
		return nil, true
	}
	s.mu.Lock()
	object, known := s.fetched[key]
	s.mu.Unlock()
	if known {
		return object, true
	}
	object, err := s.cluster.get(resource, namespace, name)
	if apierrors.IsForbidden(err) {
		s.AddGap("you may not read the %s %s", cmp.Or(resource.Kind, resource.Name), path.Join(namespace, name))
	} else if err != nil {
		s.AddGap("the %s %s could not be read: %v", cmp.Or(resource.Kind, resource.Name), path.Join(namespace, name), err)
	} else {
		s.mu.Lock()
		s.fetched[key] = object
		s.mu.Unlock()
	}
	return object, err == nil
}

// Fetch adds the cluster's version of each cluster-scoped object that was not read with the rest, so that a change of
// its labels shows.
func (s *Snapshot) Fetch(objects []client.Object) {
	for _, object := range objects {
		resource, isServed := s.Resources.Find(served.ByKind(KeyOf(object).GroupKind))
		if !isServed || resource.Namespaced || model.KindOf(object) != nil {
			continue
		}
		if stored, _ := s.Find(resource, "", object.GetName()); stored != nil {
			s.Objects = append(s.Objects, stored)
		}
	}
}
