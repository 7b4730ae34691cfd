package filter

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/proxy/wire"
)

// Below this cost a scan is not worth sparing.
const minSurveyedCost = 500

// holding is what one namespace has of the collection.
type holding struct {
	namespace string
	// versions lists the name, UID and version of each object.
	versions []byte
	items    []*wire.Item
	shelved  bool
}

// runWithShelf is run, for a list that clients may repeat. Where that is cheaper, it surveys the cluster's
// metadata, and then reads only the namespaces whose objects the shelf lacks at exactly those versions.
func (s *scan) runWithShelf(ctx context.Context, visit func(*wire.Item) error) (more bool, err error) {
	if !s.paysToSurvey(ctx) {
		return s.run(ctx, visit)
	}
	holdings, err := s.survey(ctx)
	if apierrors.IsNotAcceptable(err) {
		return s.run(ctx, visit)
	} else if err != nil {
		return false, err
	}
	var missing []string
	for _, held := range holdings {
		if held.items, held.shelved = s.shelf.get(s.shelfKey(string(held.versions))); !held.shelved {
			missing = append(missing, held.namespace)
		}
	}

	// The scan is at the survey's version and in its order, so the shelved namespaces fall in between.
	reading := &bundle{}
	finishUpTo := func(namespace string) error {
		for ; len(holdings) > 0 && holdings[0].namespace != namespace; holdings = holdings[1:] {
			if !holdings[0].shelved {
				s.shelf.put(s.shelfKey(string(appendVersions(nil, reading.items...))), reading)
				reading = &bundle{}
			} else if err := visitAll(holdings[0].items, visit); err != nil {
				return err
			}
		}
		return nil
	}
	s.view = access.NamespaceView(missing)
	if _, err := s.run(ctx, func(item *wire.Item) error {
		if err := finishUpTo(item.Meta.Namespace); err != nil {
			return err
		}
		reading.add(item)
		return visit(item)
	}); err != nil {
		return false, err
	}
	return false, finishUpTo("")
}

func (s *scan) paysToSurvey(ctx context.Context) bool {
	namespaces := int64(len(s.view.Namespaces()))
	if s.chunk > 0 || s.at.After != "" || namespaces <= parallelSegments || !s.format.Whole() || !s.shelvable() {
		return false
	}
	return s.count(ctx) == nil && s.scanCost() >= minSurveyedCost && s.scanCost()/perMetadata < namespaces*requestCost &&
		s.history.countsInStep(ctx, s.read)
}

// survey fixes the scan's version, and returns the view's namespaces that have any objects then.
func (s *scan) survey(ctx context.Context) (holdings []*holding, err error) {
	body, err := s.fetchAs(ctx, wire.BinaryMetadata, s.Path(""), s.pageQuery(""), true)
	if err != nil {
		return nil, err
	}
	var envelope wire.Envelope
	err = scanList(wire.BinaryMetadata, body, &envelope, func(item *wire.Item) error {
		if !s.view.Shows(&item.Meta) {
			return nil
		}
		if len(holdings) == 0 || holdings[len(holdings)-1].namespace != item.Meta.Namespace {
			holdings = append(holdings, &holding{namespace: item.Meta.Namespace})
		}
		held := holdings[len(holdings)-1]
		held.versions = appendVersions(held.versions, item)
		return nil
	})
	s.at.Version = envelope.ResourceVersion
	return holdings, err
}

func appendVersions(versions []byte, items ...*wire.Item) []byte {
	for _, item := range items {
		versions = fmt.Appendf(versions, "%q %s %s ", item.Key(), item.Meta.UID, item.Meta.ResourceVersion)
	}
	return versions
}
