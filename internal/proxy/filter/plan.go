package filter

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Measured costs. The unit is one object read in full.
const (
	requestCost = 40
	// This many objects cost one unit if only their metadata is read, or if a selector drops most of them.
	perMetadata, perSelected = 5, 10
)

var wholeCluster = []string{metav1.NamespaceAll}

// plan returns the segments: the view's namespaces one by one, or the whole cluster if that is cheaper.
func (s *scan) plan(ctx context.Context) ([]string, error) {
	if !s.resource.Namespaced || (s.at.Segment == "" && s.at.Page != "") {
		return wholeCluster, nil
	}
	passed, _, _ := strings.Cut(s.at.After, "/")
	namespaces := slices.DeleteFunc(s.view.Namespaces(), func(namespace string) bool {
		return (passed != "" && namespace+"/" < passed+"/") || (s.at.Segment != "" && namespace+"/" < s.at.Segment+"/")
	})
	switch {
	case len(namespaces) == 0:
		// Even an empty list needs the kind, the columns and a version. This namespace is small.
		return []string{metav1.NamespacePublic}, nil
	case len(namespaces) <= parallelSegments, s.at.Segment != "":
		return namespaces, nil
	}
	if err := s.count(ctx); err != nil || s.scanCost() < int64(len(namespaces))*requestCost {
		return wholeCluster, err
	}
	return namespaces, nil
}

func (s *scan) scanCost() int64 {
	if s.query.Has(labelsParameter) || s.query.Has(fieldsParameter) {
		return s.objects / perSelected
	}
	return s.objects
}

// count asks once how many objects the cluster has. If the server does not say, the plan is a cluster-wide list.
func (s *scan) count(ctx context.Context) error {
	if s.objects > 0 || !s.versioned() {
		return nil
	}
	// Any version will do, but the API server ignores the limit with "0".
	anyVersion := metav1.ListOptions{Limit: 1, ResourceVersion: "1", ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan}
	first, err := s.decider.Metadata.Resource(s.Resource).List(ctx, anyVersion)
	s.objects = 1
	if err == nil {
		s.objects += ptr.Deref(first.RemainingItemCount, 0)
	}
	// Other errors recur in the scan, which decides what the caller may be told.
	return ctx.Err()
}
