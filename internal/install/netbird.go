package install

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const netBirdRole = "tenure-manager-netbird"

// GrantNetBird gives the manager its NetBird rights for the namespaces, which it creates if need be.
// With none it grants nothing.
func (i *Installer) GrantNetBird(ctx context.Context, namespaces []string) error {
	if len(namespaces) == 0 {
		return nil
	}
	manager := rbacapply.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(i.identity.Namespace).WithName(i.identity.ServiceAccount)
	role := func(name string) *rbacapply.RoleRefApplyConfiguration {
		return rbacapply.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("ClusterRole").WithName(name)
	}
	options := []client.ApplyOption{client.FieldOwner("tenure-install"), client.ForceOwnership}

	for _, namespace := range namespaces {
		if err := client.IgnoreAlreadyExists(i.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})); err != nil {
			return fmt.Errorf("creating namespace %s: %w", namespace, err)
		}
		binding := rbacapply.RoleBinding(netBirdRole, namespace).WithRoleRef(role(netBirdRole + "-namespace")).WithSubjects(manager)
		if err := i.client.Apply(ctx, binding, options...); err != nil {
			return fmt.Errorf("applying RoleBinding %s/%s: %w", namespace, netBirdRole, err)
		}
	}
	if err := i.client.Apply(ctx, rbacapply.ClusterRoleBinding(netBirdRole).WithRoleRef(role(netBirdRole)).WithSubjects(manager), options...); err != nil {
		return fmt.Errorf("applying ClusterRoleBinding %s: %w", netBirdRole, err)
	}
	return nil
}
