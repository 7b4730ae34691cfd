// Package v1beta2 holds the kinds of capsule.clastix.io/v1beta2. It imports no client, so any program can build on it.
//
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
// +groupName=capsule.clastix.io
package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "capsule.clastix.io", Version: "v1beta2"}

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Tenant{}, &TenantList{},
		&TenantOwner{}, &TenantOwnerList{},
		&RuleStatus{}, &RuleStatusList{},
		&CapsuleConfiguration{}, &CapsuleConfigurationList{},
		&TenantResource{}, &TenantResourceList{},
		&GlobalTenantResource{}, &GlobalTenantResourceList{},
		&ResourcePool{}, &ResourcePoolList{},
		&ResourcePoolClaim{}, &ResourcePoolClaimList{},
		&GlobalResourceQuota{}, &GlobalResourceQuotaList{},
		&CustomQuota{}, &CustomQuotaList{},
		&GlobalCustomQuota{}, &GlobalCustomQuotaList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
