// Package scheme registers every kind that Tenure reads or writes.
package scheme

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
)

// New returns a scheme with the built-in kinds, CRDs and Tenure's own kinds.
func New() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme,
		apiextensionsv1.AddToScheme,
		v1beta1.AddToScheme,
		v1beta2.AddToScheme,
		v1alpha1.AddToScheme,
		tenure.AddToScheme,
	)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}
