// Package v1beta1 holds the kinds of capsule.clastix.io/v1beta1: ProxySetting, GlobalProxySettings and
// the older form of Tenant. It imports no client, so any program can build on it.
//
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
// +groupName=capsule.clastix.io
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "capsule.clastix.io", Version: "v1beta1"}

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Tenant{}, &TenantList{},
		&ProxySetting{}, &ProxySettingList{},
		&GlobalProxySettings{}, &GlobalProxySettingsList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
