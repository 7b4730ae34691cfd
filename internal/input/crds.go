package input

import (
	"fmt"
	_ "unsafe" // For go:linkname.

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	_ "github.com/tenure-project/tenure/internal/install" // Defines readCRDs.
	"github.com/tenure-project/tenure/internal/manifest"
)

// readCRDs is linked by name because package install does not export its CRDs.
//
//go:linkname readCRDs github.com/tenure-project/tenure/internal/install.readCRDs
func readCRDs() ([]manifest.Document, error)

// ownCRDs returns the definitions that Tenure installs.
func ownCRDs() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	documents, err := readCRDs()
	if err != nil {
		return nil, err
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, document := range documents {
		crd, ok := document.Object.(*apiextensionsv1.CustomResourceDefinition)
		if !ok {
			return nil, fmt.Errorf("%s is not a CustomResourceDefinition", document.Object.GetName())
		}
		crds = append(crds, crd)
	}
	return crds, nil
}
