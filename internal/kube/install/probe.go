package install

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// CertificateAnnotation on a webhook configuration names the Secret of its certificate, as namespace/name.
const CertificateAnnotation = "tenure-project.github.io/certificate"

// probeTenant is a valid label value but not a valid Tenant name.
const probeTenant = "No_Such_Tenant"

// ErrUnguarded means that the API server admitted a request that the webhooks would deny.
var ErrUnguarded = errors.New("a namespace in a Tenant that cannot exist was admitted")

// Probe makes a dry run that the mutating webhook allows and the validating webhook must deny. It returns nil if it was denied.
func Probe(ctx context.Context, c client.Writer) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "tenure-probe-", Labels: map[string]string{v1beta2.TenantLabel: probeTenant}}}
	switch err := c.Create(ctx, namespace, client.DryRunAll); {
	case err == nil:
		return ErrUnguarded
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), WebhookSuffix+`" denied`):
		return nil
	default:
		return err
	}
}
