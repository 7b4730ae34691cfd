package configuration

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/routing"
)

const hashAnnotation = "projectcapsule.dev/admission-state-hash"

// guardNamespaces publishes the webhooks, and returns nil once they are seen to answer.
func (r *Reconciler) guardNamespaces(ctx context.Context, config *tenancy.Configuration) error {
	declared := config.Spec.Admission
	mutating := r.resolve(config, ptr.Deref(declared.Mutating, v1beta2.MutatingAdmission{}).WebhookConfiguration)
	validating := r.resolve(config, ptr.Deref(declared.Validating, v1beta2.ValidatingAdmission{}).WebhookConfiguration)

	err := r.publish(ctx, config, mutating, validating)
	if err == nil && !r.guarded {
		err = r.probe(ctx)
	}
	r.guarded = err == nil
	if err != nil {
		return err
	}
	return errors.Join(
		r.prune(ctx, &registration.MutatingWebhookConfigurationList{}, install.WebhookCreator, mutating.Name),
		r.prune(ctx, &registration.ValidatingWebhookConfigurationList{}, install.WebhookCreator, validating.Name),
	)
}

// resolve fills in the name and the address.
func (r *Reconciler) resolve(config *tenancy.Configuration, declared v1beta2.WebhookConfiguration) v1beta2.WebhookConfiguration {
	declared.Name = cmp.Or(declared.Name, "capsule-dynamic-webhook")
	switch {
	case r.WebhookURL != "":
		declared.Client = registration.WebhookClientConfig{URL: &r.WebhookURL}
	case r.Installation.WebhookService != "":
		service := &registration.ServiceReference{Namespace: r.Settings.Namespace, Name: r.Installation.WebhookService}
		declared.Client = registration.WebhookClientConfig{Service: service}
	case (declared.Client.URL == nil) == (declared.Client.Service == nil):
		declared.Client.URL = nil
		declared.Client.Service = &registration.ServiceReference{Namespace: r.Settings.Namespace, Name: config.Spec.Admission.ServiceName}
	}
	return declared
}

func (r *Reconciler) publish(ctx context.Context, config *tenancy.Configuration, mutating, validating v1beta2.WebhookConfiguration) error {
	ca, err := r.ensureCertificate(ctx, config, hostsOf(mutating.Client, validating.Client))
	if err != nil {
		return err
	}
	replications, err := cache.Replications(ctx, r.Client, &v1beta2.GlobalTenantResourceList{}, client.InNamespace(""))
	if err != nil {
		return err
	}
	routes := routing.Routing{
		Manager: r.Settings.Username(), LabelObjects: r.Settings.LabelObjects, LabelsNeeded: r.CapsuleProxyRuns,
		GuardsNodes: config.Spec.NodeMetadata != nil, Metered: r.Metered(), Unlabelled: !r.adopted,
		Replicated: routing.ReplicatedResources(r.Discovery.Snapshot().Resources, replications...),
	}
	// Capsule confines tenant users to their namespaces in a mutating webhook, and Tenure in a validating one. So Tenure's
	// mutating webhooks must never stand beside Capsule's validating ones.
	mutators, validators := &registration.MutatingWebhookConfiguration{}, &registration.ValidatingWebhookConfiguration{}
	if err := r.ensureWebhooks(ctx, config, validating, validators, func() ([]byte, error) {
		stored := first(validators.Webhooks)
		validators.Webhooks = routes.ValidatingWebhooks(trusting(validating.Client, ca, stored.ClientConfig.CABundle))
		entries, err := json.Marshal(validators.Webhooks)
		return entries, cmp.Or(err, r.mayReplace(ctx, stored.Name))
	}); err != nil {
		return err
	}
	return r.ensureWebhooks(ctx, config, mutating, mutators, func() ([]byte, error) {
		stored := first(mutators.Webhooks)
		mutators.Webhooks = routes.MutatingWebhooks(trusting(mutating.Client, ca, stored.ClientConfig.CABundle))
		entries, err := json.Marshal(mutators.Webhooks)
		return entries, cmp.Or(err, r.mayReplace(ctx, stored.Name))
	})
}

// mayReplace fails if a stored webhook is another program's, and Capsule runs.
func (r *Reconciler) mayReplace(ctx context.Context, stored string) error {
	if stored == "" || strings.HasSuffix(stored, install.WebhookSuffix) {
		return nil
	}
	return install.CheckCapsuleStopped(ctx, r.Live)
}

func first[T any](items []T) (item T) {
	if len(items) > 0 {
		return items[0]
	}
	return item
}

// trusting gives the address the first CA there is: its own, the one the manager issued, or one that was injected.
func trusting(address registration.WebhookClientConfig, issued, injected []byte) registration.WebhookClientConfig {
	bundles := [][]byte{address.CABundle, issued, injected}
	if i := slices.IndexFunc(bundles, func(bundle []byte) bool { return len(bundle) > 0 }); i >= 0 {
		address.CABundle = bundles[i]
	}
	return address
}

// ensureWebhooks writes one webhook configuration. setEntries returns the entries that it set, encoded.
func (r *Reconciler) ensureWebhooks(
	ctx context.Context, config *tenancy.Configuration, declared v1beta2.WebhookConfiguration, object client.Object,
	setEntries func() ([]byte, error),
) error {
	object.SetName(declared.Name)
	result, err := controllerutil.CreateOrUpdate(ctx, r.Client, object, func() error {
		entries, err := setEntries()
		disown(object)
		object.SetLabels(labels.Merge(labels.Merge(object.GetLabels(), declared.Labels),
			labels.Set{v1beta2.CreatedByLabel: install.WebhookCreator}))
		secret, _ := r.certificateSecret(config)
		annotations := labels.Merge(labels.Merge(object.GetAnnotations(), declared.Annotations), labels.Set{
			hashAnnotation:                fmt.Sprintf("%x", sha256.Sum256(entries)),
			install.CertificateAnnotation: secret.String(), install.ConfigurationAnnotation: r.Name,
		})
		if r.Installation.WebhookService != "" {
			dropInjection(annotations)
		}
		object.SetAnnotations(annotations)
		return err
	})
	if err != nil {
		return fmt.Errorf("publishing the webhook configuration %s: %w", declared.Name, err)
	}
	if result != controllerutil.OperationResultNone {
		r.guarded = false
	}
	return nil
}

// disown lets an object outlive the configuration, which owns it where Capsule or an earlier release made it.
func disown(object client.Object) {
	object.SetOwnerReferences(slices.DeleteFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return owner.Kind == "CapsuleConfiguration"
	}))
}

// CheckPublished returns nil once the webhooks have been published. Until then the replicas are unready, so that an installation
// does not report success while nothing is enforced. It cannot wait for them to answer, which takes a ready replica.
func (r *Reconciler) CheckPublished(ctx context.Context) error {
	if r.published.Load() {
		return nil
	}
	var published registration.ValidatingWebhookConfigurationList
	if err := r.Live.List(ctx, &published, client.MatchingLabels{v1beta2.CreatedByLabel: install.WebhookCreator}); err != nil {
		return err
	}
	if routing.ConversionBeside(published.Items) == nil {
		return errors.New("the leader has yet to publish the webhooks")
	}
	r.published.Store(true)
	return nil
}

func (r *Reconciler) probe(ctx context.Context) error {
	switch err := install.Probe(ctx, r.Live); {
	case err == nil:
		return nil
	case errors.Is(err, install.ErrUnguarded):
		return reconciler.PendingError("Waiting for the API server to load the webhooks")
	default:
		return reconciler.PendingError("Waiting for the webhooks to answer: " + err.Error())
	}
}

// dropInjection keeps cert-manager from putting back the CA of an earlier installation.
func dropInjection(annotations map[string]string) {
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, "cert-manager.io/inject-") })
}
