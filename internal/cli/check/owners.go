package check

import (
	"fmt"
	"slices"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// userGroups returns the groups whose members are tenant users.
func userGroups(w *snapshot.Snapshot) []string {
	var groups []string
	for _, subject := range w.Users() {
		if subject.Kind == v1beta2.GroupOwner && w.Classify(callerOf(subject)) != tenancy.Outsider {
			groups = append(groups, subject.Name)
		}
	}
	return groups
}

// callerOf returns what is certain of every caller that a subject names.
func callerOf(subject v1beta2.Subject) tenancy.Caller {
	if subject.Kind == v1beta2.GroupOwner {
		return tenancy.Caller{Groups: []string{subject.Name, user.AllAuthenticated}}
	}
	caller := tenancy.Caller{Name: subject.Name, Groups: []string{user.AllAuthenticated}}
	if namespace, _, err := serviceaccount.SplitUsername(subject.Name); err == nil {
		caller.Groups = append(caller.Groups, serviceaccount.MakeGroupNames(namespace)...)
	}
	return caller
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
	if len(form.Problems) > 0 || c.world.Classify(caller) != tenancy.Outsider {
		return nil
	}
	say := func(rule Rule, format string, args ...any) []Finding {
		return []Finding{warning(rule, path, fmt.Sprintf("%s %q ", owner.Kind, owner.Name)+fmt.Sprintf(format, args...))}
	}
	const consequence = "so it cannot create namespaces in a Tenant"
	ignored := slices.IndexFunc(caller.Groups, func(group string) bool {
		return slices.Contains(c.world.Configuration().Spec.IgnoreUserWithGroups, group)
	})

	switch home := caller.Home(); {
	case ignored >= 0:
		return say(OutsideOwner, "is never a tenant user, %s: the CapsuleConfiguration has %q in spec.ignoreUserWithGroups", consequence, caller.Groups[ignored])
	case slices.Contains(caller.Groups, tenancy.KubeSystemAccounts):
		return say(OutsideOwner, "is never a tenant user, %s: no ServiceAccount of kube-system is one", consequence)
	case owner.Kind == v1beta2.GroupOwner:
		return say(UnconfirmedOwner, "is not declared a tenant user; a member can create namespaces only if it is one by name or through another group")
	case home != "" && c.world.Namespace(home) == nil:
		return say(UnconfirmedOwner, "is not declared a tenant user; it is one only if its namespace, which was not found, belongs to a Tenant")
	case home == "" && len(c.userGroups) > 0:
		return say(UnconfirmedOwner, "is not declared a tenant user; it is one only if its credentials carry one of the groups %s", policy.Enumerate(c.userGroups))
	}
	return say(OutsideOwner, "is not a tenant user, %s; add it to spec.users of the CapsuleConfiguration", consequence)
}
