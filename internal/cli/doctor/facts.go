package doctor

import (
	"slices"
	"strings"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/install"
)

const (
	nameLabel      = "app.kubernetes.io/name"
	componentLabel = "app.kubernetes.io/component"
)

// Fact is a value that was read, or the error of reading it. An object that does not exist is nil, without an error.
type Fact[T any] struct {
	Value T
	Err   error
}

// Facts is all that the checks know.
type Facts struct {
	Now               time.Time
	Identity          install.Identity
	ConfigurationName string

	// CRDs are the cluster's definitions of Tenure's kinds, by name.
	CRDs          Fact[map[string]*apiextensionsv1.CustomResourceDefinition]
	Configuration Fact[*v1beta2.CapsuleConfiguration]
	// Webhooks, Deployments and Bindings are all that the cluster has. Leases are those named like the leader's.
	Webhooks        Fact[[]WebhookConfiguration]
	Deployments     Fact[[]appsv1.Deployment]
	Bindings        Fact[[]rbacv1.ClusterRoleBinding]
	Leases          Fact[[]coordinationv1.Lease]
	TenantResources Fact[[]v1beta2.TenantResource]
	// Served says, of the Services behind the webhooks of NetBird's operator, whether each has a ready endpoint.
	Served map[types.NamespacedName]Fact[bool]
	// Probe is the outcome of install.Probe.
	Probe          error
	Secrets        map[types.NamespacedName]Fact[*corev1.Secret]
	Manager, Proxy Fact[Rights]
}

// WebhookConfiguration is a mutating or a validating one.
type WebhookConfiguration struct {
	Kind string
	metav1.ObjectMeta
	Webhooks []Webhook
}

// Webhook is a webhook's name and address.
type Webhook struct {
	Name    string
	Address registration.WebhookClientConfig
}

// service names the webhook's Service, and is empty if it has a URL.
func (w Webhook) service() types.NamespacedName {
	if w.Address.Service == nil {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: w.Address.Service.Namespace, Name: w.Address.Service.Name}
}

func (w Webhook) isNetBirds() bool { return strings.HasSuffix(w.Name, ".netbird.io") }

// Rights compares an account's permissions with those of its shipped roles.
type Rights struct {
	Exists       bool
	Missing      []authorizationv1.ResourceAttributes
	ClusterAdmin bool
}

func (w Webhook) isOwn() bool { return strings.HasSuffix(w.Name, install.WebhookSuffix) }

// ownWebhooks returns the configurations that have webhooks of Tenure's, with only those.
func (f *Facts) ownWebhooks() (own []WebhookConfiguration) {
	for _, configuration := range f.Webhooks.Value {
		configuration.Webhooks = slices.DeleteFunc(slices.Clone(configuration.Webhooks), func(webhook Webhook) bool {
			return !webhook.isOwn()
		})
		if len(configuration.Webhooks) > 0 {
			own = append(own, configuration)
		}
	}
	return own
}

// runsOutsideCluster reports whether the manager runs outside the cluster, as under `tenure up`.
func (f *Facts) runsOutsideCluster() bool {
	own := f.ownWebhooks()
	return len(own) > 0 && own[0].Webhooks[0].Address.URL != nil && f.deployment("manager") == nil
}

// hidden reports whether the caller may read no part of an installation, as with a Tenant's members.
func (f *Facts) hidden() bool {
	parts := []error{f.CRDs.Err, f.Webhooks.Err, f.Deployments.Err, f.Bindings.Err, f.Configuration.Err}
	return !slices.ContainsFunc(parts, func(err error) bool { return !apierrors.IsForbidden(err) })
}

func (f *Facts) notInstalled() bool {
	return f.CRDs.Err == nil && len(f.CRDs.Value) == 0 && f.Webhooks.Err == nil && len(f.ownWebhooks()) == 0 &&
		f.deployment("manager") == nil
}

// beforeMigration reports whether Capsule has the cluster, and no manager is there to take it over.
func (f *Facts) beforeMigration() bool {
	runsCapsule := func(deployment appsv1.Deployment) bool { return f.rivalIn(&deployment) == capsule }
	return f.Webhooks.Err == nil && f.Deployments.Err == nil && len(f.ownWebhooks()) == 0 && f.deployment("manager") == nil &&
		(len(f.rivalWebhooks()) > 0 || slices.ContainsFunc(f.Deployments.Value, runsCapsule))
}

// uninstalled reports whether the manager has lost its role, as after `helm uninstall`.
func (f *Facts) uninstalled() bool {
	return f.Bindings.Err == nil && f.binding(install.ManagerRole) == nil && f.deployment("manager") == nil
}

// deployment returns the chart's Deployment of a component, or nil.
func (f *Facts) deployment(component string) *appsv1.Deployment {
	for i, deployment := range f.Deployments.Value {
		if deployment.Namespace == f.Identity.Namespace && deployment.Labels[nameLabel] == "tenure" &&
			deployment.Labels[componentLabel] == component {
			return &f.Deployments.Value[i]
		}
	}
	return nil
}

func (f *Facts) binding(name string) *rbacv1.ClusterRoleBinding {
	for i := range f.Bindings.Value {
		if f.Bindings.Value[i].Name == name {
			return &f.Bindings.Value[i]
		}
	}
	return nil
}

// secret names the Secret from which the manager serves the webhooks.
func (c WebhookConfiguration) secret() types.NamespacedName {
	namespace, name, _ := strings.Cut(c.Annotations[install.CertificateAnnotation], "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// proxySecret names the Secret that the chart mounts in the proxy, if it runs one.
func (f *Facts) proxySecret() (types.NamespacedName, bool) {
	if proxy := f.deployment("proxy"); proxy != nil {
		for _, volume := range proxy.Spec.Template.Spec.Volumes {
			if volume.Name == "tls" && volume.Secret != nil {
				return types.NamespacedName{Namespace: proxy.Namespace, Name: volume.Secret.SecretName}, true
			}
		}
	}
	return types.NamespacedName{}, false
}
