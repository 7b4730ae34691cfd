package routing

import (
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/tenure-project/tenure/internal/kube/install"
)

// ConversionBeside returns the Tenant CRD's conversion at the address of Tenure's entry for Tenants, or nil if there is none.
func ConversionBeside(published []registration.ValidatingWebhookConfiguration) *apiextensionsv1.CustomResourceConversion {
	for _, configuration := range published {
		for _, hook := range configuration.Webhooks {
			if hook.Name != "tenants"+install.WebhookSuffix {
				continue
			}
			address := &apiextensionsv1.WebhookClientConfig{CABundle: hook.ClientConfig.CABundle}
			if service := hook.ClientConfig.Service; service != nil {
				address.Service = &apiextensionsv1.ServiceReference{
					Namespace: service.Namespace, Name: service.Name, Port: service.Port, Path: new(ConvertPath),
				}
			} else {
				address.URL = new(strings.TrimSuffix(*hook.ClientConfig.URL, ValidatePath) + ConvertPath)
			}
			return &apiextensionsv1.CustomResourceConversion{
				Strategy: apiextensionsv1.WebhookConverter,
				Webhook:  &apiextensionsv1.WebhookConversion{ClientConfig: address, ConversionReviewVersions: []string{"v1"}},
			}
		}
	}
	return nil
}
