package configuration

import (
	"context"
	"fmt"

	registration "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/routing"
)

// crdMetadata is all of a CRD that is cached.
func crdMetadata() *metav1.PartialObjectMetadata {
	crd := metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"}
	return &metav1.PartialObjectMetadata{TypeMeta: crd}
}

// writtenConversion spares most reconciles the reading of a large CRD.
type writtenConversion struct {
	resourceVersion string
	conversion      *apiextensionsv1.CustomResourceConversion
}

// ensureConversion points the Tenant CRD at the address and the CA of the webhooks, as they are published.
func (r *Reconciler) ensureConversion(ctx context.Context) error {
	var published registration.ValidatingWebhookConfigurationList
	if err := r.Client.List(ctx, &published, client.MatchingLabels{v1beta2.CreatedByLabel: install.WebhookCreator}); err != nil {
		return fmt.Errorf("listing the webhook configurations: %w", err)
	}
	wanted := routing.ConversionBeside(published.Items)
	if wanted == nil {
		return reconciler.PendingError("Waiting for the webhooks to be published")
	}

	key, cached := client.ObjectKey{Name: install.TenantCRD}, crdMetadata()
	if r.Client.Get(ctx, key, cached) == nil && cached.ResourceVersion == r.conversion.resourceVersion &&
		equality.Semantic.DeepEqual(wanted, r.conversion.conversion) {
		return nil
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	err := r.Live.Get(ctx, key, crd)
	if err == nil {
		err = reconciler.Patch(ctx, r.Live, crd, func() {
			crd.Spec.Conversion = wanted.DeepCopy()
			dropInjection(crd.Annotations)
		})
	}
	// The return of a CRD that was deleted triggers a reconcile.
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("writing the conversion of the CRD %s: %w", install.TenantCRD, err)
	}
	r.conversion = writtenConversion{crd.ResourceVersion, wanted}
	return nil
}
