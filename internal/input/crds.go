package input

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/tenure-project/tenure/internal/install"
)

// ownCRDs returns the definitions that Tenure installs.
func ownCRDs() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	documents, err := install.CRDs()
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
