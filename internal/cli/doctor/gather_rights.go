package doctor

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/kube/install"
)

const concurrentReviews = 8

// readRights asks the API server, so that a permission counts whichever role gives it.
func readRights(ctx context.Context, c client.Client, account install.Account, shipped []client.Object) Fact[Rights] {
	object := read[corev1.ServiceAccount](ctx, c, types.NamespacedName(account))
	if object.Value == nil {
		return Fact[Rights]{Err: object.Err}
	}
	needed := neededRights(account, shipped)
	questions := append(slices.Clone(needed), authorizationv1.ResourceAttributes{Verb: "*", Group: "*", Resource: "*"})
	allowed := make([]bool, len(questions))
	reviews, ctx := errgroup.WithContext(ctx)
	reviews.SetLimit(concurrentReviews)
	for i := range questions {
		reviews.Go(func() error {
			review := &authorizationv1.SubjectAccessReview{Spec: account.Review()}
			review.Spec.ResourceAttributes = &questions[i]
			err := c.Create(ctx, review)
			allowed[i] = review.Status.Allowed
			return err
		})
	}
	if err := reviews.Wait(); err != nil {
		return Fact[Rights]{Err: err}
	}
	rights := Rights{Exists: true, ClusterAdmin: allowed[len(needed)]}
	for i, right := range needed {
		if !allowed[i] {
			rights.Missing = append(rights.Missing, right)
		}
	}
	return Fact[Rights]{Value: rights}
}

// neededRights lists each permission that the shipped bindings give an account.
func neededRights(account install.Account, shipped []client.Object) (rights []authorizationv1.ResourceAttributes) {
	subject := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}
	rules := map[[2]string][]rbacv1.PolicyRule{}
	for _, object := range shipped {
		switch role := object.(type) {
		case *rbacv1.ClusterRole:
			rules[[2]string{"ClusterRole", role.Name}] = role.Rules
		case *rbacv1.Role:
			rules[[2]string{"Role", role.Name}] = role.Rules
		}
	}
	for _, object := range shipped {
		var (
			role     rbacv1.RoleRef
			subjects []rbacv1.Subject
		)
		switch binding := object.(type) {
		case *rbacv1.ClusterRoleBinding:
			role, subjects = binding.RoleRef, binding.Subjects
		case *rbacv1.RoleBinding:
			role, subjects = binding.RoleRef, binding.Subjects
		}
		if !slices.Contains(subjects, subject) {
			continue
		}
		for _, rule := range rules[[2]string{role.Kind, role.Name}] {
			for _, one := range validation.BreakdownRule(rule) {
				resource, subresource, _ := strings.Cut(one.Resources[0], "/")
				rights = append(rights, authorizationv1.ResourceAttributes{
					Namespace: object.GetNamespace(), Verb: one.Verbs[0], Group: one.APIGroups[0],
					Resource: resource, Subresource: subresource, Name: strings.Join(one.ResourceNames, ""),
				})
			}
		}
	}
	return rights
}
