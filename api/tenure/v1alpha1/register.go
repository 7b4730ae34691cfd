// Package v1alpha1 holds the kinds that only Tenure has. It imports no client, so any program can build on it.
//
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
// +groupName=tenure-project.github.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "tenure-project.github.io", Version: "v1alpha1"}

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&TenantClass{}, &TenantClassList{},
		&AccessPolicy{}, &AccessPolicyList{},
		&AccessRequest{}, &AccessRequestList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
