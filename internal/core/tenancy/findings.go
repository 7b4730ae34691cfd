package tenancy

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

var specPath = field.NewPath("spec")

// Findings is what is wrong with a declaration: Problems are grounds to deny it, and Warnings are shown to whoever writes it.
type Findings policy.Compiler

// NewSince returns the problems that an earlier version did not have, wherever in a list they
// stood, so that a bad stored value never blocks an unrelated edit.
func (f Findings) NewSince(earlier Findings) field.ErrorList {
	return policy.Added(f.Problems, earlier.Problems, func(problem *field.Error) string {
		return policy.WithoutIndexes(problem.Field) + problem.ErrorBody()
	})
}

// CheckTenantOwner returns what is wrong with a TenantOwner.
func CheckTenantOwner(owner *v1beta2.TenantOwner) Findings {
	var c policy.Compiler
	checkOwner(&c, specPath, owner.Spec.Owner)
	return Findings(c)
}

// CheckSubject records what is wrong with a subject.
func CheckSubject(c *policy.Compiler, path *field.Path, subject v1beta2.Subject) {
	switch {
	case subject.Name == "":
		c.Problems = append(c.Problems, field.Required(path.Child("name"), ""))
	case subject.Kind == v1beta2.ServiceAccountOwner && Account(subject.Name) != subject:
		c.Invalid(path.Child("name"), subject.Name, "a ServiceAccount is written "+serviceaccount.MakeUsername("<namespace>", "<name>"))
	}
}

func wellFormed(subject v1beta2.Subject) bool {
	var c policy.Compiler
	CheckSubject(&c, specPath, subject)
	return len(c.Problems) == 0
}

func checkOwner(c *policy.Compiler, path *field.Path, owner v1beta2.Owner) {
	CheckSubject(c, path, owner.Subject)
	CheckRoles(c, path.Child("clusterRoles"), owner.ClusterRoles)
}

// CheckRoles records what is wrong with the names of ClusterRoles.
func CheckRoles(c *policy.Compiler, path *field.Path, roles []string) {
	for i, role := range roles {
		checkRole(c, path.Index(i), role)
	}
}

func checkRole(c *policy.Compiler, path *field.Path, role string) {
	if role == "" {
		c.Problems = append(c.Problems, field.Required(path, "the name of a ClusterRole"))
	}
	reportFaults(c, path, role, content.IsPathSegmentName(role))
}

// checkRBACSubject records what the API server would deny in a RoleBinding.
func checkRBACSubject(c *policy.Compiler, path *field.Path, subject rbacv1.Subject) {
	switch subject.Kind {
	case rbacv1.ServiceAccountKind:
		reportFaults(c, path.Child("name"), subject.Name, validation.IsDNS1123Subdomain(subject.Name))
		if subject.APIGroup != "" {
			c.Invalid(path.Child("apiGroup"), subject.APIGroup, "must be empty for a ServiceAccount")
		}
	case rbacv1.UserKind, rbacv1.GroupKind:
		if subject.Name == "" {
			c.Problems = append(c.Problems, field.Required(path.Child("name"), ""))
		}
		if subject.APIGroup != "" && subject.APIGroup != rbacv1.GroupName {
			c.Invalid(path.Child("apiGroup"), subject.APIGroup, "must be "+rbacv1.GroupName+" or empty")
		}
	default:
		c.Invalid(path.Child("kind"), subject.Kind, "must be User, Group or ServiceAccount")
	}
}

// checkMetadata validates keys and label values as expand leaves them.
func checkMetadata(c *policy.Compiler, path *field.Path, metadata v1beta2.Metadata, expand func(string) (string, error)) {
	check := func(path *field.Path, text string, faultsOf func(string) []string) {
		if expanded, err := expand(text); err != nil {
			c.Invalid(path, text, err.Error())
		} else {
			reportFaults(c, path, text, faultsOf(expanded))
		}
	}
	for _, key := range sortedKeys(metadata.Labels) {
		check(path.Child("labels"), key, validation.IsQualifiedName)
		check(path.Child("labels").Key(key), metadata.Labels[key], validation.IsValidLabelValue)
	}
	for _, key := range sortedKeys(metadata.Annotations) {
		check(path.Child("annotations"), key, func(key string) []string { return validation.IsQualifiedName(strings.ToLower(key)) })
		check(path.Child("annotations").Key(key), metadata.Annotations[key], func(string) []string { return nil })
	}
}

func verbatim(text string) (string, error) { return text, nil }

func reportFaults(c *policy.Compiler, path *field.Path, value string, faults []string) {
	if len(faults) > 0 {
		c.Invalid(path, value, strings.Join(faults, "; "))
	}
}
