package filter

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

func (r *read) list(ctx context.Context) error {
	var from cursor
	switch {
	case r.options.Continue != "":
		resumed, err := r.tokens.open(r.options.Continue, r.tokenScope())
		if err != nil {
			return apierrors.NewBadRequest("the continue token is damaged, or belongs to another caller, resource or selector")
		}
		from = resumed.cursor
		if from.Version != "" && resumed.View != r.fingerprint() {
			return r.expiredList(from, "What the caller may see has changed since the first page")
		}
	case r.exact():
		from.Version = r.options.ResourceVersion
	}

	err := r.tryFormats(func() error {
		if from.Version == "" {
			if err := r.awaitVersion(ctx); err != nil {
				return err
			}
		}
		return r.writePage(ctx, from)
	})
	if r.options.Continue != "" && isExpired(err) {
		return r.expiredList(from, "The snapshot of the first page has been compacted")
	}
	return err
}

// writePage fills a page, and looks one item further to know whether there is another.
func (r *read) writePage(ctx context.Context, from cursor) error {
	scan, limit := r.newScan(r.view, from), r.options.Limit
	if limit > 0 && r.versioned() {
		scan.chunk = max(minChunk, min(limit, maxChunk)+1)
	}
	out := r.newBody()
	defer out.compression.release()
	writer, unsent := r.format.Codec().NewListWriter(out), &hold{share: r.share}
	defer unsent.release()
	var count int64
	var last string
	more, err := scan.run(ctx, func(item *wire.Item) error {
		if scan.chunk > 0 && count == limit {
			return errStop
		}
		count, last = count+1, item.Key()
		if err := writer.Add(&scan.envelope, item); err != nil {
			return err
		}
		// This does not wait: of lists that grow side by side, some must give way for any to finish.
		if !unsent.try(writer.Buffered()) {
			return r.share.errFull()
		}
		return nil
	})
	if err != nil {
		return err
	}

	var next string
	if more {
		scan.at.After = last
		next = r.tokens.seal(continuation{scan.at, r.fingerprint()}, r.tokenScope())
	}
	if from == (cursor{}) {
		r.history.recordSent(r, span.listed, scan.at.Version)
	}
	if err := writer.Finish(&scan.envelope, next); err != nil {
		return err
	}
	return out.Close()
}

// tokenScope is what a continue token is bound to. A caller's groups and token may change between pages.
func (r *read) tokenScope() string {
	return fmt.Sprintf("%q %q %q %q %q",
		r.who.Name, r.who.UID, r.Resource.GroupResource(), r.query.Get(labelsParameter), r.query.Get(fieldsParameter))
}

// expiredList returns a 410 with a token for the rest of the current list, as the API server does.
func (r *read) expiredList(from cursor, why string) error {
	err := apierrors.NewResourceExpired(why +
		". Start the list again, or use the continue token of this answer to get the rest of a newer snapshot.")
	err.ErrStatus.Continue = r.tokens.seal(continuation{cursor: cursor{After: from.After}}, r.tokenScope())
	return err
}

func isExpired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }
