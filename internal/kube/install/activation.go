package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/isolation"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// Names shared by the manager, the installer and the doctor.
const (
	// ManagerRole is the manager's ClusterRole, and its binding.
	ManagerRole = "tenure-manager"
	// LeaderLease is Capsule's too, so that in one namespace the two never reconcile at once.
	LeaderLease = "42c733ea.clastix.capsule.io"
	TenantCRD   = admit.TenantCRD
	// WebhookCreator is the value of v1beta2.CreatedByLabel on both webhook configurations.
	WebhookCreator = "controller"
	// WebhookSuffix ends the name of each of Tenure's webhooks.
	WebhookSuffix = ".tenure.capsule.clastix.io"
	// CertificateAnnotation on a webhook configuration names the Secret of its certificate, as namespace/name.
	CertificateAnnotation = "tenure-project.github.io/certificate"
	// ConfigurationAnnotation on a webhook configuration names the active CapsuleConfiguration.
	ConfigurationAnnotation = "tenure-project.github.io/configuration"
)

// probeTenant is a valid label value but not a valid Tenant name.
const probeTenant = "No_Such_Tenant"

// ErrUnguarded means that the API server admitted a request that the webhooks would deny.
var ErrUnguarded = errors.New("a namespace in a Tenant that cannot exist was admitted")

// Probe makes a dry run that the mutating webhook allows and the validating webhook must deny. It returns nil if it was denied.
func Probe(ctx context.Context, c client.Writer) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "tenure-probe-", Labels: map[string]string{v1beta2.TenantLabel: probeTenant},
	}}
	switch err := c.Create(ctx, namespace, client.DryRunAll); {
	case err == nil:
		return ErrUnguarded
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), WebhookSuffix+`" denied`):
		return nil
	default:
		return err
	}
}

// The labels of the objects that a running manager creates.
var (
	provisionerBinding    = client.MatchingLabels{v1beta2.CreatedByLabel: tenancy.CreatedByRBAC}
	webhookConfigurations = client.MatchingLabels{v1beta2.CreatedByLabel: WebhookCreator}
)

// CheckActive returns nil once a manager has put the configuration in force.
func (i *Installer) CheckActive(ctx context.Context, configurationName string) error {
	var configuration v1beta2.CapsuleConfiguration
	if err := i.Client.Get(ctx, client.ObjectKey{Name: configurationName}, &configuration); err != nil {
		return err
	}
	if err := reconciler.CheckReady(configuration.Generation, configuration.Status.Conditions); err != nil {
		return fmt.Errorf("the configuration: %w", err)
	}
	// Ready may be left over from a run that was killed. The binding is created only once this run's webhooks answer.
	var bindings rbacv1.ClusterRoleBindingList
	if err := i.Client.List(ctx, &bindings, provisionerBinding); err != nil {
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
	if err := i.Client.List(ctx, &bindings, client.MatchingFields{"metadata.name": ManagerRole}); err != nil {
		return fmt.Errorf("looking for the manager's binding: %w", err)
	}
	if len(bindings.Items) > 0 {
		return errors.New("the manager still has its rights, and would put everything back: " +
			"run helm uninstall first, or delete the ClusterRoleBinding " + ManagerRole)
	}
	lacking, err := i.Manager().Lacks(ctx, i.Client, Right{Verb: "create", Group: rbacv1.GroupName, Resource: "clusterrolebindings"})
	if err != nil {
		return fmt.Errorf("asking what the manager may do: %w", err)
	}
	if len(lacking) == 0 {
		return fmt.Errorf("%s still has its rights, and would put everything back: delete the bindings that name it", i.Manager().Username())
	}
	return nil
}

// CheckWebhooksOwned fails if the webhooks that Deactivate would remove are another controller's. Capsule's have the same label.
func (i *Installer) CheckWebhooksOwned(ctx context.Context) error {
	var configurations admissionregistrationv1.ValidatingWebhookConfigurationList
	if err := i.Client.List(ctx, &configurations, webhookConfigurations); err != nil {
		return fmt.Errorf("looking at the webhook configurations: %w", err)
	}
	for _, configuration := range configurations.Items {
		for _, webhook := range configuration.Webhooks {
			if !strings.HasSuffix(webhook.Name, WebhookSuffix) {
				return fmt.Errorf("the webhook %s in the configuration %s is not Tenure's, "+
					"so another controller runs this cluster, and nothing is removed", webhook.Name, configuration.Name)
			}
		}
	}
	return nil
}

// Deactivate leaves the cluster safe and usable without a manager, which must have stopped. Only the webhooks restrict
// the rights that the manager's bindings give on all namespaces, so they stay until those are gone.
func (i *Installer) Deactivate(ctx context.Context) error {
	if err := i.Client.DeleteAllOf(ctx, &rbacv1.ClusterRoleBinding{}, provisionerBinding); err != nil {
		return fmt.Errorf("removing the provisioner binding: %w", err)
	}
	// A finalizer can keep a deleted binding in effect.
	var left rbacv1.ClusterRoleBindingList
	if err := i.Client.List(ctx, &left, provisionerBinding); err != nil {
		return fmt.Errorf("seeing that the provisioner binding is gone: %w", err)
	}
	if len(left.Items) > 0 {
		return fmt.Errorf("the ClusterRoleBinding %s is still there, with the finalizers %q, so the webhooks stay",
			left.Items[0].Name, left.Items[0].Finalizers)
	}
	if err := errors.Join(
		i.Client.DeleteAllOf(ctx, &admissionregistrationv1.MutatingWebhookConfiguration{}, webhookConfigurations),
		i.Client.DeleteAllOf(ctx, &admissionregistrationv1.ValidatingWebhookConfiguration{}, webhookConfigurations),
	); err != nil {
		return fmt.Errorf("removing the webhook configurations: %w", err)
	}
	for _, published := range isolation.Policies() {
		binding := &admissionregistrationv1.ValidatingAdmissionPolicyBinding{ObjectMeta: published.ObjectMeta}
		err := errors.Join(client.IgnoreNotFound(i.Client.Delete(ctx, binding)), client.IgnoreNotFound(i.Client.Delete(ctx, &published)))
		if err != nil {
			return fmt.Errorf("removing the admission policy %s: %w", published.Name, err)
		}
	}
	// A manager that has lost its rights could not release its Lease, and the next would wait for that.
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: i.Namespace, Name: LeaderLease}}
	return errors.Join(client.IgnoreNotFound(i.Client.Delete(ctx, lease)),
		i.markInactive(ctx, &v1beta2.CapsuleConfigurationList{}), i.markInactive(ctx, &v1beta2.TenantList{}))
}

var errInactive = errors.New("no manager runs and the webhooks are removed, so nothing is enforced")

// markInactive keeps objects from saying Ready until a new manager has put them in force again.
func (i *Installer) markInactive(ctx context.Context, list client.ObjectList) error {
	if err := i.Client.List(ctx, list); meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("looking for what says Ready: %w", err)
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		return retry.RetryOnConflict(retry.DefaultRetry, func() error {
			object := item.(client.Object)
			err := reconciler.MarkFailed(ctx, i.Client, object, errInactive)
			if apierrors.IsConflict(err) {
				err = cmp.Or(i.Client.Get(ctx, client.ObjectKeyFromObject(object), object), err)
			}
			return client.IgnoreNotFound(err)
		})
	})
}

// CheckUnused fails while Tenants have namespaces, whose owners would keep their roles with no policy.
func (i *Installer) CheckUnused(ctx context.Context) error {
	var namespaces corev1.NamespaceList
	if err := i.Client.List(ctx, &namespaces, client.HasLabels{v1beta2.TenantLabel}); err != nil {
		return fmt.Errorf("looking for tenant namespaces: %w", err)
	}
	var names []string
	for _, namespace := range namespaces.Items {
		if namespace.DeletionTimestamp == nil && tenancy.ReferenceOf(&namespace.ObjectMeta).Name != "" {
			names = append(names, namespace.Name)
		}
	}
	if len(names) > 0 {
		return fmt.Errorf("without Tenure, their owners would keep their roles, and meet no policy, in the tenant namespaces %s",
			policy.Enumerate(names))
	}
	return nil
}
