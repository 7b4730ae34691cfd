package model_test

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/validation"
)

func TestEveryCRDHasItsRow(t *testing.T) {
	for _, crd := range validation.CRDs() {
		kind := model.KindNamed(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind})
		if kind == nil {
			t.Errorf("%s has no row in model.Kinds", crd.Name)
		} else if kind.Resource != crd.Spec.Names.Plural || kind.Namespaced != (crd.Spec.Scope == apiextensionsv1.NamespaceScoped) {
			t.Errorf("the row of %s has %+v", crd.Name, kind.Traits)
		}
	}
}
