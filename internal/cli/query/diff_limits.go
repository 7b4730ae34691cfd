package query

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const (
	uncordoned = "writes by tenant users, which a cordon stops"
	// unusedName is that of a trial namespace.
	unusedName = "xxxxx"
)

// collectLimits finds what admission denies in a Tenant by trying it: deleting the Tenant, creating namespaces, and writing in them.
func (s side) collectLimits(tenant *tenancy.Tenant) {
	self := "Tenant/" + tenant.Name
	deny := func(kind, namespace, access, source string) {
		s.denied[Fact{Tenant: tenant.Name, Namespace: namespace, Kind: kind, Access: access}] = source
	}
	tenants, _ := s.Resources.Find(served.ByKind(model.KindOf(tenant.Object()).GroupKind()))
	tenants.Version = v1beta2.GroupVersion.Version
	if !s.Admit(snapshot.Write{Caller: snapshot.Administrator, Resource: tenants, Old: snapshot.Encode(tenant.Object())}).Allowed() {
		deny(limitKind, "", "deleting the Tenant", self+" spec.preventDeletion")
	}
	prefixed := createNamespace(s.Snapshot, snapshot.Owner, tenant.Name+"-"+unusedName, tenant.Name).Violations
	for _, violation := range prefixed {
		switch {
		case violation.Reason == tenancy.ReasonCordoned:
			deny(cordonKind, "", uncordoned, self+" spec.cordoned")
		case violation.Reason == tenancy.ReasonOverprovisioned:
			deny(limitKind, "", "room for another namespace", self+" "+violation.Field)
		case violation.Reason == "":
			// Protected names are a fact of the configuration, and the rest passes.
		default:
			deny(limitKind, "", fmt.Sprintf("new namespaces without %s, which %s", violation.Field, violation.Detail), self)
		}
	}
	if s.ForcesPrefix(tenant) {
		deny(limitKind, "", "new namespaces without the Tenant's prefix", "forceTenantPrefix")
	}
	if tenant.Spec.Cordoned {
		return
	}
	configMaps, _ := s.Resources.Find(served.ByResource(corev1.Resource("configmaps")))
	for _, namespace := range s.Members(tenant) {
		write := snapshot.Write{Caller: snapshot.Owner, Resource: configMaps, Namespace: namespace, New: []byte("{}"), Sketch: true}
		for _, violation := range s.Admit(write).Violations {
			if tenancy.IsCordoned(s.Namespace(namespace)) {
				deny(cordonKind, namespace, uncordoned, "Namespace/"+namespace+" label "+v1beta2.CordonedLabel)
			} else {
				deny(limitKind, namespace, "writes by tenant users, since "+violation.Detail, self)
			}
		}
	}
}
