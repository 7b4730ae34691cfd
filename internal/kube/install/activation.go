package install

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tenure-project/tenure/internal/core/tenancy"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// The labels of the objects that a running manager creates.
var (
	provisionerBinding    = client.MatchingLabels{v1beta2.CreatedByLabel: tenancy.CreatedByRBAC}
	webhookConfigurations = client.MatchingLabels{v1beta2.CreatedByLabel: WebhookCreator}
)

// CheckActive returns nil once a manager has put the configuration in force.
func (i *Installer) CheckActive(ctx context.Context, configurationName string) error {
	var configuration v1beta2.CapsuleConfiguration
	if err := i.client.Get(ctx, client.ObjectKey{Name: configurationName}, &configuration); err != nil {
		return err
	}
	ready := meta.FindStatusCondition(configuration.Status.Conditions, v1beta2.ReadyCondition)
	if ready == nil || ready.ObservedGeneration != configuration.Generation {
		return errors.New("the manager has not reported on its configuration")
	}
	if !meta.IsStatusConditionTrue(configuration.Status.Conditions, v1beta2.ReadyCondition) {
		return fmt.Errorf("the configuration is not Ready: %s", ready.Message)
	}
	// Ready may be left over from an earlier run. The binding is created only once this run's webhooks answer.
	var bindings rbacv1.ClusterRoleBindingList
	if err := i.client.List(ctx, &bindings, provisionerBinding); err != nil {
		return err
	}
	if len(bindings.Items) == 0 {
		return errors.New("the provisioner binding does not exist")
	}
	return nil
}

// CheckManagerRevoked returns nil if the manager can no longer create the provisioner binding.
func (i *Installer) CheckManagerRevoked(ctx context.Context) error {
	// Check the binding by name too, in case the identity names the wrong ServiceAccount.
	var bindings rbacv1.ClusterRoleBindingList
	if err := i.client.List(ctx, &bindings, client.MatchingFields{"metadata.name": ManagerRole}); err != nil {
		return fmt.Errorf("looking for the manager's binding: %w", err)
	}
	if len(bindings.Items) > 0 {
		return errors.New("the manager still has its rights, and would put everything back: run helm uninstall first, or delete the ClusterRoleBinding " + ManagerRole)
	}
	review := &authorizationv1.SubjectAccessReview{Spec: i.identity.Manager().Review()}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "create", Group: rbacv1.GroupName, Resource: "clusterrolebindings"}
	if err := i.client.Create(ctx, review); err != nil {
		return fmt.Errorf("asking what the manager may do: %w", err)
	}
	if review.Status.Allowed {
		return fmt.Errorf("%s still has its rights, and would put everything back: delete the bindings that name it", review.Spec.User)
	}
	return nil
}

// CheckWebhooksOwned fails if the webhooks that Deactivate would remove are another controller's. Capsule's have the same label.
func (i *Installer) CheckWebhooksOwned(ctx context.Context) error {
	var configurations admissionregistrationv1.ValidatingWebhookConfigurationList
	if err := i.client.List(ctx, &configurations, webhookConfigurations); err != nil {
		return fmt.Errorf("looking at the webhook configurations: %w", err)
	}
	for _, configuration := range configurations.Items {
		for _, webhook := range configuration.Webhooks {
			if !strings.HasSuffix(webhook.Name, WebhookSuffix) {
				return fmt.Errorf("the webhook %s in the configuration %s is not Tenure's, so another controller runs this cluster, and nothing is removed", webhook.Name, configuration.Name)
			}
		}
	}
	return nil
}

// Deactivate leaves the cluster safe and usable without a manager, which must have stopped. The provisioner binding lets tenant
// users patch every namespace and only the webhooks restrict that, so they stay until the binding is gone.
func (i *Installer) Deactivate(ctx context.Context) error {
	if err := i.client.DeleteAllOf(ctx, &rbacv1.ClusterRoleBinding{}, provisionerBinding); err != nil {
		return fmt.Errorf("removing the provisioner binding: %w", err)
	}
	// A finalizer can keep a deleted binding in effect.
	var left rbacv1.ClusterRoleBindingList
	if err := i.client.List(ctx, &left, provisionerBinding); err != nil {
		return fmt.Errorf("seeing that the provisioner binding is gone: %w", err)
	}
	if len(left.Items) > 0 {
		return fmt.Errorf("the ClusterRoleBinding %s is still there, with the finalizers %q, so the webhooks stay", left.Items[0].Name, left.Items[0].Finalizers)
	}
	if err := errors.Join(
		i.client.DeleteAllOf(ctx, &admissionregistrationv1.MutatingWebhookConfiguration{}, webhookConfigurations),
		i.client.DeleteAllOf(ctx, &admissionregistrationv1.ValidatingWebhookConfiguration{}, webhookConfigurations),
	); err != nil {
		return fmt.Errorf("removing the webhook configurations: %w", err)
	}
	return nil
}
