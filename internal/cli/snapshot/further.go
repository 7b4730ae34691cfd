package snapshot

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ReadFurther returns a live world's objects of kinds that the model is not made from. What cannot be read becomes a gap.
func (w *Snapshot) ReadFurther(ctx context.Context, kinds ...client.Object) (objects []client.Object) {
	for _, kind := range kinds {
		found, gap, err := w.cluster.read(ctx, collection{kind: kind})
		if err != nil {
			gap = err.Error()
		}
		if objects = append(objects, found...); gap != "" {
			w.Gaps = append(w.Gaps, gap)
		}
	}
	return objects
}
