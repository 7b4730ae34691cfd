package check

import (
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// This file finds what isolation means for a cluster that was set up without it. Nothing here is wrong with any object.

// The rules of these notes.
const (
	Isolates           Rule = "isolates"
	IsolationWaits     Rule = "isolation-waits"
	DirectApply        Rule = "direct-apply"
	NamespacedOperator Rule = "namespaced-operator"
)

// Notes returns those on a snapshot.
func Notes(s *snapshot.Snapshot) []Finding {
	return slices.Concat(isolationNotes(s), directAppliers(s), namespacedOperators(s))
}

// isolationNotes sorts the namespaces that are not isolated yet. Those of manifests are new, and so all are.
func isolationNotes(s *snapshot.Snapshot) (notes []Finding) {
	if !s.Live {
		return nil
	}
	assess := s.Assessor()
	for _, tenant := range s.TenantNames() {
		for _, name := range s.Members(s.Tenant(tenant)) {
			namespace, declared := s.Namespace(name), s.Tenant(tenant).Spec.Isolation != nil
			if tenancy.IsIsolated(namespace) || namespace.DeletionTimestamp != nil {
				continue
			}
			cause, complete := tenancy.WhyNotIsolated(namespace), true
			if cause == "" && !declared {
				cause, complete = assess(name)
			}
			note := Finding{Severity: Note, Rule: IsolationWaits, Kind: "Namespace", Name: name}
			switch {
			case declared:
				note.Rule, note.Message = Isolates, fmt.Sprintf("will be isolated, since the Tenant %q has spec.isolation", tenant)
			case cause != "":
				note.Message = fmt.Sprintf("waits until the Tenant %q has spec.isolation, since %s", tenant, cause)
			case complete:
				note.Rule, note.Message = Isolates, "will be isolated by itself, since nothing in it would break"
			default:
				note.Message = "may have to wait for spec.isolation: not all of its workloads and roles could be read"
			}
			notes = append(notes, note)
		}
	}
	return notes
}

// directAppliers names the owners that are ServiceAccounts, since programs such as Flux go to the API server and not to the proxy.
func directAppliers(s *snapshot.Snapshot) (notes []Finding) {
	owned := tenancy.Relation[v1beta2.Subject, string]{}
	for _, tenant := range s.TenantNames() {
		for _, owner := range s.Owners(tenant) {
			if tenancy.HomeOf(owner.Subject) != "" && !slices.Contains(owner.Routes, tenancy.Route{Kind: tenancy.Administering}) {
				owned.Add(tenancy.Canonical(owner.Subject), tenant)
			}
		}
	}
	for _, subject := range slices.SortedFunc(maps.Keys(owned), tenancy.CompareSubjects) {
		if caller := callerOf(subject); s.Classify(caller) == tenancy.TenantUser &&
			!slices.ContainsFunc(s.Configuration().Spec.NamespaceAppliers, caller.Is) {
			notes = append(notes, aboutSubject(DirectApply, subject, fmt.Sprintf(
				"owns %s; if it creates namespaces by server-side apply and not through the proxy, as Flux does, add it to "+
					"spec.namespaceAppliers of the CapsuleConfiguration", policy.Enumerate(sets.List(owned[subject])))))
		}
	}
	return notes
}

// namespacedOperators names the accounts outside the Tenants that write in them by RoleBindings alone.
func namespacedOperators(s *snapshot.Snapshot) (notes []Finding) {
	for _, subject := range s.BoundSubjects() {
		caller := callerOf(subject)
		if tenancy.HomeOf(subject) == "" || s.Classify(caller) != tenancy.Outsider || !s.Confines(caller) {
			continue
		}
		var clusterWide []rbacv1.PolicyRule
		namespaces, exceeds := sets.New[string](), map[types.NamespacedName]bool{}
		// Cluster-wide bindings come first.
		for _, binding := range s.BindingsOf(caller.Subjects()...) {
			if binding.Namespace == "" {
				clusterWide = append(clusterWide, s.RoleRules(binding.Role)...)
			} else if binding.Subject == subject && s.TenantOf(binding.Namespace) != nil {
				if _, known := exceeds[binding.Role]; !known {
					exceeds[binding.Role] = !s.KnowsRole(binding.Role) || writesBeyond(clusterWide, s.RoleRules(binding.Role))
				}
				if exceeds[binding.Role] {
					namespaces.Insert(binding.Namespace)
				}
			}
		}
		if namespaces.Len() > 0 {
			notes = append(notes, aboutSubject(NamespacedOperator, subject, fmt.Sprintf(
				"is bound namespace by namespace (%s), so a cordon and the rules for tenant users bind it; to exempt it, add %s to "+
					"spec.ignoreUserWithGroups of the CapsuleConfiguration", policy.Enumerate(sets.List(namespaces)),
				serviceaccount.MakeNamespaceGroupName(tenancy.HomeOf(subject)))))
		}
	}
	return notes
}

func writesBeyond(held, rules []rbacv1.PolicyRule) bool {
	// Each that comes back has one verb.
	_, uncovered := rbacvalidation.Covers(held, rules)
	return slices.ContainsFunc(uncovered, func(rule rbacv1.PolicyRule) bool {
		return slices.Contains([]string{"*", "create", "update", "patch", "delete", "deletecollection"}, rule.Verbs[0])
	})
}

func aboutSubject(rule Rule, subject v1beta2.Subject, message string) Finding {
	return Finding{Severity: Note, Rule: rule, Kind: string(subject.Kind), Name: subject.Name, Message: message}
}
