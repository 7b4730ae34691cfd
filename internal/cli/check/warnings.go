package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/class"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// This file finds what a cluster accepts, although it is probably not meant.

// unlikely looks at a class through the Tenant that it would make.
func (c *checker) unlikely(object client.Object, namespace string) []Finding {
	template, isClass := object.(*tenure.TenantClass)
	if !isClass {
		return slices.Concat(unanchoredPatterns(object), c.outsideOwners(object), c.unknownRoles(object, namespace))
	}
	sample, _, problems := class.Sample(template)
	if len(problems) > 0 {
		return nil
	}
	findings := slices.Concat(unanchoredPatterns(sample.Tenant), c.unknownRoles(sample.Tenant, ""))
	for i := range findings {
		findings[i].Field, _ = sample.Origin(findings[i].Field)
	}
	return findings
}

// unfulfilled warns of what a Tenant asks for and will not get: its class, or a namespace that is another's.
func (c *checker) unfulfilled(object client.Object) (findings []Finding) {
	tenant := c.Tenant(object.GetName())
	if _, isTenant := object.(*v1beta2.Tenant); !isTenant || tenant == nil || c.stored {
		return nil
	}
	if errors.Is(tenant.Err, class.ErrMissing) {
		findings = append(findings, warning(Admission, "spec.className", tenant.Err.Error()+" here; the Tenant waits until the cluster has it"))
	}
	for _, taken := range c.LackingNamespaces(tenant).Taken {
		findings = append(findings, warning(Admission, "spec.namespaces", taken))
	}
	return findings
}

// userGroups returns the groups whose members are tenant users.
func userGroups(s *snapshot.Snapshot) []string {
	var groups []string
	for _, subject := range s.Users() {
		if subject.Kind == v1beta2.GroupOwner && s.Classify(callerOf(subject)) != tenancy.Outsider {
			groups = append(groups, subject.Name)
		}
	}
	return groups
}

// callerOf returns what is certain of every caller that a subject names.
func callerOf(subject v1beta2.Subject) tenancy.Caller {
	if subject.Kind == v1beta2.GroupOwner {
		return query.Impersonated("", []string{subject.Name})
	}
	return query.Impersonated(subject.Name, nil)
}

func (c *checker) outsideOwners(object client.Object) []Finding {
	var findings []Finding
	switch typed := object.(type) {
	case *v1beta2.Tenant:
		for i, owner := range typed.Spec.Owners {
			findings = append(findings, c.outsideOwner(fmt.Sprintf("spec.owners[%d]", i), owner.Subject)...)
		}
	case *v1beta2.TenantOwner:
		findings = c.outsideOwner("spec", typed.Spec.Subject)
	}
	return findings
}

// outsideOwner tells what is certain from what depends on credentials, or on objects that were not read.
func (c *checker) outsideOwner(path string, owner v1beta2.Subject) []Finding {
	var form policy.Compiler
	tenancy.CheckSubject(&form, nil, owner)
	caller := callerOf(owner)
	if len(form.Problems) > 0 || c.Classify(caller) != tenancy.Outsider {
		return nil
	}
	say := func(rule Rule, format string, args ...any) []Finding {
		message := fmt.Sprintf("%s %q ", owner.Kind, owner.Name) + fmt.Sprintf(format, args...)
		if rule == UnconfirmedOwner {
			// That is how it is wherever an identity provider gives the groups.
			return []Finding{note(rule, path, message)}
		}
		return []Finding{warning(rule, path, message)}
	}
	const consequence, undeclared = "so it cannot create namespaces in a Tenant", "is not declared a tenant user; "
	ignored := slices.IndexFunc(caller.Groups, func(group string) bool {
		return slices.Contains(c.Configuration().Spec.IgnoreUserWithGroups, group)
	})

	switch home := caller.Home(); {
	case ignored >= 0:
		return say(OutsideOwner, "is never a tenant user, %s: the CapsuleConfiguration has %q in spec.ignoreUserWithGroups",
			consequence, caller.Groups[ignored])
	case slices.Contains(caller.Groups, tenancy.KubeSystemAccounts):
		return say(OutsideOwner, "is never a tenant user, %s: no ServiceAccount of kube-system is one", consequence)
	case owner.Kind == v1beta2.GroupOwner:
		return say(UnconfirmedOwner, undeclared+"a member can create namespaces only if it is one by name or through another group")
	case home != "" && c.Namespace(home) == nil:
		return say(UnconfirmedOwner, undeclared+"it is one only if its namespace, which was not found, belongs to a Tenant")
	case home == "" && len(c.userGroups) > 0:
		return say(UnconfirmedOwner, undeclared+"it is one only if its credentials carry one of the groups %s", policy.Enumerate(c.userGroups))
	}
	return say(OutsideOwner, "is not a tenant user, %s; add it to spec.users of the CapsuleConfiguration", consequence)
}

// unknownRoles warns of each role that an object binds and that cannot be found.
func (c *checker) unknownRoles(object client.Object, namespace string) (findings []Finding) {
	known, absence := c.KnowsRole, "is neither built in nor in the input, so what it allows is unknown"
	if c.stored {
		known, absence = c.HasRole, "does not exist, so binding it allows nothing"
		if len(c.Gaps) > 0 {
			absence = "is not among those that could be read"
		}
	}
	for _, use := range rolesUsedBy(object) {
		if use.Name != "" && !known(access.RoleOf(use.RoleRef, namespace)) {
			findings = append(findings, warning(UnknownRole, use.path.String(), fmt.Sprintf("the %s %q %s", use.Kind, use.Name, absence)))
		}
	}
	return findings
}

type roleUse struct {
	path *field.Path
	rbacv1.RoleRef
}

func rolesUsedBy(object client.Object) []roleUse {
	var uses []roleUse
	spec, reference := field.NewPath("spec"), field.NewPath("roleRef", "name")
	use := func(path *field.Path, name string) {
		uses = append(uses, roleUse{path, rbacv1.RoleRef{Kind: "ClusterRole", Name: name}})
	}
	useAll := func(path *field.Path, names []string) {
		for i, name := range names {
			use(path.Index(i), name)
		}
	}
	switch typed := object.(type) {
	case *v1beta2.Tenant:
		for i, owner := range typed.Spec.Owners {
			useAll(spec.Child("owners").Index(i).Child("clusterRoles"), owner.ClusterRoles)
		}
		for i, binding := range typed.Spec.AdditionalRoleBindings {
			use(spec.Child("additionalRoleBindings").Index(i).Child("clusterRoleName"), binding.ClusterRoleName)
		}
		for i, rule := range typed.Spec.Rules {
			given, path := ptr.Deref(rule.Permissions, v1beta2.RulePermissions{}), spec.Child("rules").Index(i).Child("permissions")
			for j, binding := range given.Bindings {
				use(path.Child("bindings").Index(j).Child("clusterRoleName"), binding.ClusterRoleName)
			}
			for j, promotion := range given.Promotions {
				useAll(path.Child("promotions").Index(j).Child("clusterRoles"), promotion.ClusterRoles)
			}
		}
	case *tenure.AccessPolicy:
		useAll(spec.Child("clusterRoles"), typed.Spec.ClusterRoles)
	case *v1beta2.TenantOwner:
		useAll(spec.Child("clusterRoles"), typed.Spec.ClusterRoles)
	case *v1beta2.CapsuleConfiguration:
		if rbac := typed.Spec.RBAC; rbac != nil {
			useAll(spec.Child("rbac", "administrationClusterRoles"), rbac.AdministrationClusterRoles)
			useAll(spec.Child("rbac", "promotionClusterRoles"), rbac.PromotionClusterRoles)
		}
	case *rbacv1.RoleBinding:
		// The Tenant that a generated binding comes from has the finding.
		if !snapshot.IsGenerated(typed) {
			uses = append(uses, roleUse{reference, typed.RoleRef})
		}
	case *rbacv1.ClusterRoleBinding:
		use(reference, typed.RoleRef.Name)
	}
	return uses
}

// ineffectiveGrants returns what the proxy would report on an object, less what has been said already.
func (c *checker) ineffectiveGrants(key snapshot.Key, said []Finding) []Finding {
	if kind := model.KindNamed(key.GroupKind); kind == nil || kind.Check == nil {
		return nil
	}
	if key.Namespace != "" && c.Namespace(key.Namespace) == nil {
		// Its Tenant cannot be known, and the snapshot has a gap that says so.
		return nil
	}
	var findings []Finding
	for _, found := range c.Findings(access.Source{Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}, c.Resources.All()) {
		if slices.Contains(said, warning(Admission, found.Field, found.Detail)) {
			continue
		}
		if !c.stored && found.Unserved {
			found.Detail += " that is built in or has its CRD in the input"
		}
		findings = append(findings, warning(IneffectiveGrant, found.Field, found.Detail))
	}
	return findings
}

// unanchoredPatterns covers the patterns that accept values, but that admission does not warn of.
// One that forbids is left alone: without anchors it forbids more, and that is usually meant.
func unanchoredPatterns(object client.Object) []Finding {
	tenant, isTenant := object.(*v1beta2.Tenant)
	if !isTenant || tenant.Spec.NamespaceOptions == nil || tenant.Spec.NamespaceOptions.RequiredMetadata == nil {
		return nil
	}
	required, path := tenant.Spec.NamespaceOptions.RequiredMetadata, field.NewPath("spec", "namespaceOptions", "requiredMetadata")
	return slices.Concat(unanchored(path.Child("labels"), required.Labels), unanchored(path.Child("annotations"), required.Annotations))
}

func unanchored(path *field.Path, patterns map[string]string) []Finding {
	var findings []Finding
	for _, key := range slices.Sorted(maps.Keys(patterns)) {
		var asAllowList policy.Compiler
		asAllowList.WarnIfUnanchored(path, patterns[key], false)
		for _, found := range asAllowList.Warnings {
			findings = append(findings, warning(UnanchoredPattern, path.Key(key).String(), found.Detail))
		}
	}
	return findings
}
