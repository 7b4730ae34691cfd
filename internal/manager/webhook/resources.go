package webhook

import (
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

var (
	namespaces      = schema.GroupResource{Resource: "namespaces"}
	nodes           = schema.GroupResource{Resource: "nodes"}
	pods            = schema.GroupResource{Resource: "pods"}
	serviceAccounts = schema.GroupResource{Resource: "serviceaccounts"}
	ingresses       = schema.GroupResource{Group: networkingv1.GroupName, Resource: "ingresses"}

	tenants               = ownResource("tenants")
	tenantOwners          = ownResource("tenantowners")
	configurations        = ownResource("capsuleconfigurations")
	proxySettings         = ownResource("proxysettings")
	globalProxySettings   = ownResource("globalproxysettings")
	tenantResources       = ownResource("tenantresources")
	globalTenantResources = ownResource("globaltenantresources")
	globalResourceQuotas  = ownResource("globalresourcequotas")
	globalCustomQuotas    = ownResource("globalcustomquotas")
	customQuotas          = ownResource("customquotas")
)

func ownResource(name string) schema.GroupResource {
	return v1beta2.GroupVersion.WithResource(name).GroupResource()
}

const (
	resize = "resize"
	scale  = "scale"
)
