package filter

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/proxy/wire"
)

// A scan that costs less than this does not use the item cache.
const minCachedCost = 500

// namespaceItems is one namespace's part of the collection.
type namespaceItems struct {
	namespace string
	// versions lists the name, UID and version of each object.
	versions []byte
	items    []*wire.Item
	cached   bool
}

// runCached is run with the item cache, for lists that clients repeat. If it is cheaper, it lists the cluster's metadata first,
// and then reads only the namespaces whose objects are not cached at exactly those versions.
func (s *scan) runCached(ctx context.Context, visit func(*wire.Item) error) (more bool, err error) {
	if !s.worthCaching(ctx) {
		return s.run(ctx, visit)
	}
	contents, err := s.listMetadata(ctx)
	if apierrors.IsNotAcceptable(err) {
		return s.run(ctx, visit)
	} else if err != nil {
		return false, err
	}
	var missing []string
	for _, content := range contents {
		content.items, content.cached = s.cache.get(s.cacheKey(string(content.versions)))
		if !content.cached {
			missing = append(missing, content.namespace)
		}
	}

	// The scan has the same version and order as the metadata list, so cached namespaces can be merged in as it goes.
	reading := &cacheEntry{}
	finishUpTo := func(namespace string) error {
		for ; len(contents) > 0 && contents[0].namespace != namespace; contents = contents[1:] {
			if !contents[0].cached {
				s.cache.put(s.cacheKey(string(appendVersions(nil, reading.items...))), reading)
				reading = &cacheEntry{}
			} else if err := visitAll(contents[0].items, visit); err != nil {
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

func (s *scan) worthCaching(ctx context.Context) bool {
	namespaces := int64(len(s.view.Namespaces()))
	if s.chunk > 0 || s.at.After != "" || namespaces <= parallelSegments || !s.format.Whole() || !s.cacheable() {
		return false
	}
	return s.count(ctx) == nil && s.scanCost() >= minCachedCost && s.scanCost()/perMetadata < namespaces*requestCost &&
		s.history.sharesCounter(ctx, s.read)
}

// listMetadata pins the scan's version, and returns the view's namespaces that have objects at that version.
func (s *scan) listMetadata(ctx context.Context) (contents []*namespaceItems, err error) {
	body, err := s.fetchAs(ctx, wire.BinaryMetadata, s.Path(""), s.pageQuery(""), true)
	if err != nil {
		return nil, err
	}
	var envelope wire.Envelope
	err = scanList(wire.BinaryMetadata, body, &envelope, func(item *wire.Item) error {
		if !s.view.Shows(&item.Meta) {
			return nil
		}
		if len(contents) == 0 || contents[len(contents)-1].namespace != item.Meta.Namespace {
			contents = append(contents, &namespaceItems{namespace: item.Meta.Namespace})
		}
		content := contents[len(contents)-1]
		content.versions = appendVersions(content.versions, item)
		return nil
	})
	s.at.Version = envelope.ResourceVersion
	return contents, err
}

func appendVersions(versions []byte, items ...*wire.Item) []byte {
	for _, item := range items {
		versions = fmt.Appendf(versions, "%q %s %s ", item.Key(), item.Meta.UID, item.Meta.ResourceVersion)
	}
	return versions
}
