package cache

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/internal/core/model"
)

func TestAPanicInTheModelCostsOneObject(t *testing.T) {
	var names []string
	x := newModel(model.New(model.Manager, model.Settings{}))
	for _, name := range []string{"a", "poison", "b"} {
		x.update(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, func() {
			if name == "poison" {
				panic("a fault in the model")
			}
			names = append(names, name)
		})
	}
	if !slices.Equal(names, []string{"a", "b"}) || x.panics.Load() != 1 {
		t.Errorf("the model has %v after %d panics", names, x.panics.Load())
	}
}
