package filter

import (
	"context"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

// get answers 404 for a hidden object, exactly as for a missing one.
func (r *read) get(ctx context.Context) error {
	notFound := apierrors.NewNotFound(r.Resource.GroupResource(), r.Name)
	if r.view.Empty() {
		return notFound
	}
	var object []byte
	held := &hold{share: r.share}
	defer held.release()
	err := r.tryFormats(func() (err error) {
		object, err = r.visibleObject(ctx, held)
		return err
	})
	if apierrors.IsBadRequest(err) || apierrors.IsNotAcceptable(err) {
		// The API server reports some errors only for objects that exist, which would reveal a hidden one.
		if shown, unknown := r.decider.Shows(ctx, r.view, r.Read); unknown != nil {
			return unknown
		} else if !shown {
			return notFound
		}
	}
	switch {
	case apierrors.IsNotFound(err), err == nil && object == nil:
		return notFound
	case err != nil:
		return err
	}
	out := r.newBody()
	defer out.compression.release()
	if _, err := out.Write(object); err != nil {
		return err
	}
	return out.Close()
}

// visibleObject returns the same bytes that it checked, or nil if the object is hidden.
func (r *read) visibleObject(ctx context.Context, held *hold) ([]byte, error) {
	body, err := r.fetch(ctx, r.Path("")+"/"+r.Name, r.query, false)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	content, err := io.ReadAll(io.LimitReader(r.metered(ctx, body, held), wire.MaxItemBytes))
	if err != nil {
		return nil, err
	}
	meta, object, err := r.format.Codec().ReadObject(content)
	if err != nil || !r.view.Shows(meta) {
		return nil, err
	}
	return object, nil
}
