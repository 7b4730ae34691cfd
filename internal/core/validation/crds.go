// Package validation prunes, defaults and validates objects of Tenure's kinds against the CRDs that
// ship in the binary, with the API server's own libraries.
package validation

import (
	"fmt"
	"io/fs"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/charts"
)

// CRDs returns the definitions of Tenure's kinds. They are shared, so copy one before changing it.
var CRDs = sync.OnceValue(func() (all []*apiextensionsv1.CustomResourceDefinition) {
	for _, name := range must(fs.Glob(charts.Files, "tenure/files/crds/*.yaml")) {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		all = append(all, must(crd, yaml.UnmarshalStrict(must(charts.Files.ReadFile(name)), crd)))
	}
	return all
})

// SchemaOf returns the schema of a served version of one of Tenure's kinds, and nil for any other type.
func SchemaOf(gvk schema.GroupVersionKind) *Schema {
	if compiled := schemas()[gvk]; compiled != nil {
		return compiled()
	}
	return nil
}

// schemas compiles each version on first use, since most runs meet only a few kinds.
var schemas = sync.OnceValue(func() map[schema.GroupVersionKind]func() *Schema {
	all := map[schema.GroupVersionKind]func() *Schema{}
	for _, crd := range CRDs() {
		for _, version := range crd.Spec.Versions {
			if version.Served {
				gvk := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
				all[gvk] = sync.OnceValue(func() *Schema { return must(compile(version)) })
			}
		}
	}
	return all
})

// must panics on an error. The CRDs are fixed at build time, and a test compiles every one.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("an embedded CRD is unusable: %w", err))
	}
	return value
}
