package install

import (
	"bytes"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	registration "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	netbird "github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/cli/doctor"
	"github.com/tenure-project/tenure/test/fakes/fakenetbird"
	"github.com/tenure-project/tenure/test/harness"
)

var account = httptest.NewServer(fakenetbird.New())

func allOptions(more ...string) []string {
	return append([]string{everything, "--set=uninstall.allowWithTenants=true", "--set=netbird.managementURL=" + account.URL}, more...)
}

// prepareOptions brings what the options need. The kinds of cert-manager and of Prometheus get no schema and no controller.
func prepareOptions(t *testing.T) {
	t.Helper()
	for group, kinds := range map[string][]string{
		"cert-manager.io": {"Issuer", "Certificate"}, "monitoring.coreos.com": {"ServiceMonitor", "PrometheusRule"},
	} {
		for _, kind := range kinds {
			plural := strings.ToLower(kind) + "s"
			harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), &apiextensionsv1.CustomResourceDefinition{
				ObjectMeta: harness.Named(plural + "." + group),
				Spec: apiextensionsv1.CustomResourceDefinitionSpec{
					Group: group, Scope: apiextensionsv1.NamespaceScoped,
					Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
					Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1", Served: true, Storage: true,
						Schema: &apiextensionsv1.CustomResourceValidation{
							OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
						}}},
				},
			}))
			harness.Eventually(t, func() error {
				_, err := cluster.ClusterAdmin.Clientset.Discovery().RESTClient().Get().AbsPath("apis", group, "v1",
					plural).DoRaw(t.Context())
				return err
			})
		}
	}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named("netbird")}))
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), &corev1.Secret{
		ObjectMeta: harness.NamedIn(harness.Namespace, "netbird"),
		StringData: map[string]string{"token": fakenetbird.WriteToken, "proxy-token": fakenetbird.ReadToken},
	}))
}

func tenantCRD(t *testing.T) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: harness.Named("tenants.capsule.clastix.io")}
	harness.Must(t, cluster.Refresh(t, crd))
	return crd
}

// otherChart returns a copy of the chart whose Tenant CRD has the short name "tn", and less the named field.
func otherChart(t *testing.T, without string) string {
	t.Helper()
	chart := t.TempDir()
	harness.Must(t, os.CopyFS(chart, os.DirFS(cluster.Chart)))
	path := filepath.Join(chart, "files", "crds", "capsule.clastix.io_tenants.yaml")
	content, err := os.ReadFile(path)
	harness.Must(t, err)
	content = bytes.Replace(content, []byte("- tnt\n"), []byte("- tn\n"), 1)
	if without != "" {
		content = bytes.ReplaceAll(content, []byte(" "+without+":\n"), []byte(" other:\n"))
	}
	harness.Must(t, os.WriteFile(path, content, 0o600))
	return chart
}

func upgrade(t *testing.T, chart string, args ...string) {
	t.Helper()
	conversion := tenantCRD(t).Spec.Conversion
	if output, err := cluster.TryChart(t, chart, args...); err != nil {
		t.Fatalf("helm: %v\n%s", err, output)
	}
	harness.Must(t, harness.Equal(tenantCRD(t).Spec.Conversion, conversion))
}

func (r *release) testUpgrade(t *testing.T) {
	prepareOptions(t)
	before, webhooks := configuration(t), &registration.ValidatingWebhookConfiguration{ObjectMeta: harness.Named(webhookName)}
	harness.Must(t, cluster.ClusterAdmin.Edit(t, webhooks, func() {
		metav1.SetMetaDataAnnotation(&webhooks.ObjectMeta, "cert-manager.io/inject-ca-from", "capsule-system/capsule-webhook-cert")
	}))
	webhooksUID := webhooks.UID

	upgrade(t, otherChart(t, ""), allOptions()...)
	cluster.AwaitPods(t, "manager", 2)
	cluster.AwaitPods(t, "proxy", 1)
	harness.Must(t, harness.Equal(tenantCRD(t).Spec.Names.ShortNames, []string{"tn"}))

	want := before.Spec
	want.ForceTenantPrefix, want.ProtectedNamespaceRegex = true, ""
	harness.Eventually(t, func() error { return harness.Equal(configuration(t).Spec, want) })
	cluster.AwaitActive(t)
	harness.Must(t, errors.Join(
		cluster.Refresh(t, webhooks), harness.Equal(webhooks.UID, webhooksUID), harness.Equal(configuration(t).UID, before.UID),
		harness.Equal(webhooks.Annotations["cert-manager.io/inject-ca-from"], ""),
		r.isConfined(t), r.seesOwnNamespace(t, cluster.ViaService(t, r.owner)),
	))

	group := &netbird.Group{ObjectMeta: harness.NamedIn("netbird", "developers"), Spec: netbird.GroupSpec{Name: "developers"}}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), group))
	harness.Eventually(t, func() error {
		return errors.Join(cluster.Refresh(t, group), harness.Equal(meta.IsStatusConditionTrue(group.Status.Conditions, "Ready"), true))
	})
	for resource, aggregated := range map[string]bool{"resourcepoolclaims": true, "customquotas": false} {
		harness.Must(t, cluster.Refresh(t, &rbacv1.ClusterRole{ObjectMeta: harness.Named("tenure-" + resource)}))
		right := authorizationv1.ResourceAttributes{
			Verb: "create", Group: "capsule.clastix.io", Resource: resource, Namespace: r.namespace.Name,
		}
		harness.Eventually(t, func() error { return harness.Equal(r.owner.May(t, right), aggregated) })
	}
	replicator := &rbacv1.ClusterRole{ObjectMeta: harness.Named("tenure-replicator")}
	harness.Must(t, cluster.Refresh(t, replicator))
	harness.Must(t, harness.Equal(replicator.Rules[0].Resources, []string{"configmaps"}))
}

func testClientSideUpgrade(t *testing.T) {
	upgrade(t, otherChart(t, "runtimeClasses"), allOptions("--server-side=false", "--set=netbird.enabled=false")...)
	// Switching NetBird off deletes neither its CRDs nor their objects.
	harness.Must(t, cluster.Refresh(t, &netbird.Group{ObjectMeta: harness.NamedIn("netbird", "developers")}))
	report := awaitDiagnosis(t, 1, doctor.CRDOutdated, doctor.CertificateExpiring)
	harness.Must(t, harness.Contains(finding(report, doctor.CRDOutdated).Message, "tenants.capsule.clastix.io lacks spec.runtimeClasses"))
}
