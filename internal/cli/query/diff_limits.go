package query

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const uncordoned = "writes by tenant users, which a cordon stops"

// collectLimits finds what admission denies in a Tenant by trying it: deleting the Tenant, creating namespaces, and writing in them.
func (s side) collectLimits(tenant *tenancy.Tenant) {
	self := "Tenant/" + tenant.Name
	deny := func(kind, namespace, access, source string) {
		s.denied[Fact{Tenant: tenant.Name, Namespace: namespace, Kind: kind, Access: access}] = source
	}
	tenants, _ := s.Resources.Find(served.ByKind(model.KindOf(tenant.Object()).GroupKind()))
	tenants.Version = v1beta2.GroupVersion.Version
	deletion := s.Admit(snapshot.Write{Caller: snapshot.Administrator, Resource: tenants, Old: snapshot.Encode(tenant.Stored())})
	if !deletion.Allowed() && !deletion.Unsettled {
		deny(limitKind, "", "deleting the Tenant", tenant.Declaration("spec.preventDeletion"))
	}
	s.collectNamespaceLimits(tenant)
	if s.ForcesPrefix(tenant) {
		deny(limitKind, "", "new namespaces without the Tenant's prefix", "forceTenantPrefix")
	}
	if tenant.Spec.Cordoned || tenant.Err != nil {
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

// collectNamespaceLimits tries a new namespace as an owner, and as each audience for which the rules may differ.
func (s side) collectNamespaceLimits(tenant *tenancy.Tenant) {
	forOwners := s.namespaceLimits(tenant, snapshot.Owner)
	forAdministrators := forOwners
	for _, rule := range tenant.Spec.Rules {
		for _, audience := range rule.Audience {
			subject := v1beta2.Subject{Kind: v1beta2.OwnerKind(audience.Kind), Name: audience.Name}
			if audience.Kind == rules.CustomAudience {
				forAdministrators = s.namespaceLimits(tenant, snapshot.Administrator)
				continue
			}
			caller := callerOf(subject)
			caller.Assumed = tenancy.TenantUser
			for fact, source := range s.namespaceLimits(tenant, caller) {
				if forOwners[fact] == "" {
					fact.Subject = tenancy.Canonical(subject)
					s.denied[fact] = source
				}
			}
		}
	}
	for fact, source := range forOwners {
		if forAdministrators[fact] == "" && fact.Kind == limitKind {
			fact.Access += " (for tenant users only)"
		}
		s.denied[fact] = source
	}
	for fact, source := range forAdministrators {
		if forOwners[fact] == "" {
			fact.Access += " (for administrators only)"
			s.denied[fact] = source
		}
	}
}

// namespaceLimits returns what admission has against a caller's bare Namespace, each with its source.
func (s side) namespaceLimits(tenant *tenancy.Tenant, caller tenancy.Caller) map[Fact]string {
	self, limits := "Tenant/"+tenant.Name, map[Fact]string{}
	for _, violation := range createNamespace(s.Snapshot, caller, tenant.Name+"-"+snapshot.UnusedName, tenant.Name).Violations {
		fact, source := Fact{Tenant: tenant.Name, Kind: limitKind}, self
		switch violation.Reason {
		case tenancy.ReasonCordoned:
			fact.Kind, fact.Access, source = cordonKind, uncordoned, tenant.Declaration("spec.cordoned")
		case tenancy.ReasonOverprovisioned:
			fact.Access, source = "room for another namespace", tenant.Declaration(violation.Field)
		case "", tenancy.ReasonReservedName:
			// Protected and reserved names are a fact of the configuration, and the rest passes.
			continue
		default:
			fact.Access = fmt.Sprintf("new namespaces without %s, which %s", violation.Field, violation.Detail)
		}
		limits[fact] = source
	}
	return limits
}
