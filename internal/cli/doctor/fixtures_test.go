package doctor

import (
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/core/validation"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/pki"
)

const home = "tenure-system"

var (
	authority  = must(pki.NewAuthority("ours"))
	webhookKey = types.NamespacedName{Namespace: home, Name: "tenure-webhooks-tls"}
	proxyKey   = types.NamespacedName{Namespace: home, Name: "tenure-proxy-tls"}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// healthy returns the facts of a release of the chart.
func healthy() *Facts {
	f := &Facts{Now: time.Now(), Identity: install.DefaultIdentity(), ConfigurationName: "default"}
	f.CRDs.Value = map[string]*apiextensionsv1.CustomResourceDefinition{}
	for _, crd := range validation.CRDs() {
		crd = crd.DeepCopy()
		crd.Status.Conditions = []apiextensionsv1.CustomResourceDefinitionCondition{{Type: apiextensionsv1.Established,
			Status: apiextensionsv1.ConditionTrue}}
		f.CRDs.Value[crd.Name] = crd
	}
	f.Configuration.Value = &v1beta2.CapsuleConfiguration{}
	f.Configuration.Value.Status.Conditions = []metav1.Condition{{Type: v1beta2.ReadyCondition, Status: metav1.ConditionTrue}}
	serveAt(f, registration.WebhookClientConfig{Service: &registration.ServiceReference{Namespace: home, Name: "tenure-webhooks"}})

	manager, proxy := deployment(home, "tenure", "tenure:dev"), deployment(home, "tenure", "tenure:dev")
	manager.Labels[componentLabel], proxy.Labels[componentLabel] = "manager", "proxy"
	proxy.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "tls",
		VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: proxyKey.Name}}}}
	f.Deployments.Value = []appsv1.Deployment{manager, proxy}
	f.Bindings.Value = []rbacv1.ClusterRoleBinding{
		{ObjectMeta: metav1.ObjectMeta{Name: install.ManagerRole}},
		{ObjectMeta: metav1.ObjectMeta{Name: "provisioner", Labels: map[string]string{v1beta2.CreatedByLabel: tenancy.CreatedByRBAC}},
			Subjects: []rbacv1.Subject{{}}},
	}
	f.Leases.Value = []coordinationv1.Lease{lease(home, f.Now)}
	f.Secrets = map[types.NamespacedName]Fact[*corev1.Secret]{webhookKey: issued(authority, "tenure-webhooks."+home+".svc"),
		proxyKey: issued(authority, "localhost")}
	f.Manager.Value.Exists, f.Proxy.Value.Exists = true, true
	return f
}

// underUp turns the facts into those of `tenure up`.
func underUp(f *Facts) {
	serveAt(f, registration.WebhookClientConfig{URL: new("https://127.0.0.1:4000/validate")})
	f.Deployments.Value, f.Leases.Value, f.Secrets[webhookKey] = nil, nil, issued(authority, "127.0.0.1")
}

func serveAt(f *Facts, address registration.WebhookClientConfig) {
	address.CABundle = authority.Cert
	metadata := metav1.ObjectMeta{Name: "capsule-dynamic-webhook",
		Annotations: map[string]string{install.CertificateAnnotation: webhookKey.String()}}
	entries := []Webhook{{"namespaces" + install.WebhookSuffix, address}}
	f.Webhooks.Value = []WebhookConfiguration{{mutatingKind, metadata, entries}, {validatingKind, metadata, entries}}

	conversion := &apiextensionsv1.WebhookClientConfig{URL: address.URL, CABundle: address.CABundle}
	if service := address.Service; service != nil {
		conversion.Service = &apiextensionsv1.ServiceReference{Namespace: service.Namespace, Name: service.Name, Port: new(int32(443))}
	}
	f.CRDs.Value[install.TenantCRD].Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Webhook: &apiextensionsv1.WebhookConversion{ClientConfig: conversion}}
}

func deployment(namespace, name, image string) appsv1.Deployment {
	object := appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{nameLabel: name}}}
	object.Spec.Replicas, object.Spec.Template.Spec.Containers = new(int32(2)), []corev1.Container{{Image: image}}
	object.Status = appsv1.DeploymentStatus{Replicas: 2, UpdatedReplicas: 2, ReadyReplicas: 2}
	return object
}

func lease(namespace string, renewed time.Time) coordinationv1.Lease {
	return coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("somebody"), RenewTime: &metav1.MicroTime{Time: renewed}},
	}
}

func issued(by pki.KeyPair, host string) Fact[*corev1.Secret] {
	pair := must(by.IssueServer(host))
	return Fact[*corev1.Secret]{Value: &corev1.Secret{Data: map[string][]byte{"ca.crt": by.Cert, corev1.TLSCertKey: pair.Cert,
		corev1.TLSPrivateKeyKey: pair.Key}}}
}

// specOf returns the schema of the spec in the cluster's ResourcePool CRD.
func specOf(f *Facts) map[string]apiextensionsv1.JSONSchemaProps {
	return f.CRDs.Value["resourcepools.capsule.clastix.io"].Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties
}
