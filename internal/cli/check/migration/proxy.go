package migration

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	netbird "github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/served"
)

func nodesByMembership(s *snapshot.Snapshot, tenant *v1beta2.Tenant, report reporter) {
	lacksGrant := func(owner v1beta2.OwnerSpec) bool {
		return !slices.ContainsFunc(owner.ProxySettings, func(grant v1beta2.ProxyKindGrant) bool {
			return grant.Kind == v1beta2.NodesProxy && slices.Contains(grant.Operations, v1beta2.ListOperation)
		})
	}
	if hasProxyKinds(s) && len(tenant.Spec.NodeSelector) == 0 && slices.ContainsFunc(tenant.Spec.Owners, lacksGrant) {
		report(spec.Child("owners"),
			"with no nodeSelector, those without a grant of Nodes see none, unless the proxy has ProxyClusterScoped=false")
	}
}

// hasProxyKinds is false on a cluster that never had capsule-proxy.
func hasProxyKinds(s *snapshot.Snapshot) bool {
	return s.Resources.Has(served.ByKind(v1beta1.GroupVersion.WithKind(access.SettingKind).GroupKind()))
}

func globalGrants(_ *snapshot.Snapshot, settings *v1beta1.GlobalProxySettings, report reporter) {
	if len(settings.Spec.Rules) > 0 {
		report(spec.Child("rules"), "count without the gate ProxyClusterScoped, for every subject named, and each selector holds by itself")
	}
}

func delegation(_ *snapshot.Snapshot, setting *v1beta1.ProxySetting, report reporter) {
	for i, subject := range setting.Spec.Subjects {
		if len(subject.ClusterResources)+len(subject.ProxySettings) > 0 {
			report(spec.Child("subjects").Index(i), "opens only what its Tenant has, or its Tenant's owners were granted")
		}
	}
}

func grantedWrites(_ *snapshot.Snapshot, object client.Object, report reporter) {
	writes := func(path *field.Path, grants v1beta2.ProxyGrants) {
		for i, grant := range grants.ProxySettings {
			if slices.Contains(grant.Operations, v1beta2.UpdateOperation) || slices.Contains(grant.Operations, v1beta2.DeleteOperation) {
				report(path.Child("proxySettings").Index(i), "Update and Delete have no effect; give those rights by RBAC")
			}
		}
	}
	switch object := object.(type) {
	case *v1beta2.Tenant:
		for i, owner := range object.Spec.Owners {
			writes(spec.Child("owners").Index(i), owner.ProxyGrants)
		}
	case *v1beta1.ProxySetting:
		for i, subject := range object.Spec.Subjects {
			writes(spec.Child("subjects").Index(i), subject.ProxyGrants)
		}
	}
}

func netBirdObject(_ *snapshot.Snapshot, object client.Object, report reporter) {
	if snapshot.KeyOf(object).Group == netbird.GroupVersion.Group {
		report(nil, "is honoured only if --netbird-namespaces lists its namespace, and no Tenant owns that")
	}
}
