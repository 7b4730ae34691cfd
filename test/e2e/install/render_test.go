package install

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/validation"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/test/harness"
)

func template(t *testing.T, args ...string) (string, error) {
	t.Helper()
	return cluster.ClusterAdmin.Helm(t,
		append([]string{"template", harness.Release, cluster.Chart, "--namespace", harness.Namespace, "--set=image.repository=" + harness.Repository}, args...)...)
}

func rendered(t *testing.T, args ...string) string {
	t.Helper()
	output, err := template(t, args...)
	if err != nil {
		t.Fatalf("helm: %v\n%s", err, output)
	}
	return output
}

func TestRenderingIsRepeatable(t *testing.T) {
	t.Parallel()
	first := rendered(t, everything)
	harness.Must(t, harness.Equal(rendered(t, everything), first))
	// The one Secret is an empty one that Kubernetes fills.
	unwanted := regexp.MustCompile(`(?m)^kind: (Secret\n[^t].*|CapsuleConfiguration|\w+WebhookConfiguration)$`)
	harness.Must(t, harness.Equal(unwanted.FindString(first), ""))
}

func TestChartAndUpInstallTheSame(t *testing.T) {
	t.Parallel()
	fromChart, err := install.Parse([]byte(rendered(t, "--show-only=templates/crds.yaml", "--show-only=templates/rbac.yaml")))
	harness.Must(t, err)
	var crds []client.Object
	for _, crd := range install.CRDs(false) {
		crds = append(crds, crd.DeepCopy())
	}
	rbac, err := install.RBAC(install.DefaultIdentity())
	harness.Must(t, err)

	essence := func(all []client.Object) map[string]client.Object {
		objects := map[string]client.Object{}
		for _, object := range all {
			object.SetLabels(nil)
			object.SetAnnotations(nil)
			objects[object.GetObjectKind().GroupVersionKind().Kind+"/"+object.GetName()] = object
		}
		return objects
	}
	got := essence(fromChart)
	harness.Must(t, harness.Equal(got, essence(slices.Concat(crds, rbac))))
	for name, object := range got {
		if crd, is := object.(*apiextensionsv1.CustomResourceDefinition); is && crd.Spec.Conversion != nil {
			t.Errorf("%s has a conversion, which an upgrade would take from the manager", name)
		}
		if binding, is := object.(*rbacv1.ClusterRoleBinding); is && got["ClusterRole/"+binding.RoleRef.Name] == nil {
			t.Errorf("%s binds %s, which is not Tenure's", name, binding.RoleRef.Name)
		}
	}
}

func TestOptions(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		set         string
		want, never []string
	}{
		{"image.pullPolicy=Always", []string{`image: "registry.invalid/tenure:dev"`, "--shutdown-delay=5s"},
			[]string{
				"cert-manager.io", "monitoring.coreos.com", "tenure-dashboard", "--netbird", "tenure-customquotas",
				"\nkind: CustomResourceDefinition",
			}},
		{"image.digest=sha256:" + strings.Repeat("a", 64) + ",configuration.manage=false,manager.retainNamespaces=false",
			[]string{"tenure@sha256:aaa", "--retain-namespaces=false"}, []string{"--configuration-spec"}},
		{"proxy.enabled=false,monitoring.alerts.enabled=true", []string{"TenureManagerDown"},
			[]string{"TenureProxyDown", "--proxy-secret", "serviceAccountName: tenure-proxy", "tenure-proxy-metrics\n", "kube-public"}},
		{"certificates.proxySecret=mine", []string{`secretName: "mine"`}, []string{"--proxy-secret", "--public-ca-file"}},
		{"proxy.hosts={*.example.com,2001:db8::1,k.example.com}", []string{"--public-url=https://[2001:db8::1]:443", "--public-ca-file"}, nil},
		{"proxy.url=https://k.example.com/k8s", []string{`"--public-url=https://k.example.com/k8s"`}, nil},
		{"certificates.certManager.enabled=true,certificates.certManager.proxyIssuerRef.name=public," +
			"proxy.hosts={k.example.com,2001:db8::1}",
			[]string{
				"dnsNames:\n  - k.example.com\n  ipAddresses:\n  - 2001:db8::1\n", `issuerRef: {"name":"public"}`,
				"- tenure-webhooks.tenure-system.svc\n",
			},
			[]string{"localhost", "--proxy-secret"}},
	} {
		output := rendered(t, "--set=crds.install=false,"+c.set)
		harness.Must(t, harness.Contains(output, c.want...))
		for _, part := range c.never {
			if strings.Contains(output, part) {
				t.Errorf("%s renders %q", c.set, part)
			}
		}
	}
}

func TestBadValuesAreNamed(t *testing.T) {
	t.Parallel()
	// Helm reports every fault at once.
	faults := map[string]string{
		"replicas=3":                                "'replicas' not allowed",
		"manager.replicas=0":                        "/manager/replicas",
		"manager.webhookPort=8080":                  "/manager/webhookPort",
		"manager.labelObjects=maybe":                "/manager/labelObjects",
		"manager.extraArgs={workers=3}":             "/manager/extraArgs/0",
		"image.digest=latest":                       "/image/digest",
		"proxy.hosts={https://example.com}":         "/proxy/hosts/0",
		"proxy.url=http://example.com":              "/proxy/url",
		"proxy.service.nodePort=30443":              "/proxy/service/nodePort",
		"proxy.featureGates.Unknown=true":           "'Unknown'",
		"configuration.spec.forceTenantPrefx=true":  "'forceTenantPrefx' not allowed",
		"configuration.spec.users[0].kind=Team":     "/configuration/spec/users/0/kind",
		"netbird.enabled=true":                      "/netbird/tokenSecret",
		"monitoring.serviceMonitor.interval=hourly": "/monitoring/serviceMonitor/interval",
	}
	output, err := template(t, "--set="+strings.Join(slices.Sorted(maps.Keys(faults)), ","))
	harness.Must(t, harness.Equal(exitStatus(t, err), 1))
	harness.Must(t, harness.Contains(output, slices.Collect(maps.Values(faults))...))

	output, err = template(t, "--set=certificates.certManager.enabled=true,certificates.certManager.proxyIssuerRef.name=public")
	harness.Must(t, harness.Equal(exitStatus(t, err), 1))
	harness.Must(t, harness.Contains(output, "needs proxy.hosts"))

	output, err = cluster.ClusterAdmin.Helm(t, "template", harness.Release, cluster.Chart)
	harness.Must(t, harness.Equal(exitStatus(t, err), 1))
	harness.Must(t, harness.Contains(output, "image.repository is required"))
}

func TestSchemaHasEveryFieldOfTheConfiguration(t *testing.T) {
	t.Parallel()
	content, err := os.ReadFile(filepath.Join(cluster.Chart, "values.schema.json"))
	harness.Must(t, err)
	var values apiextensionsv1.JSONSchemaProps
	harness.Must(t, json.Unmarshal(content, &values))
	crds := validation.CRDs()
	crd := crds[slices.IndexFunc(crds, func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return crd.Spec.Names.Kind == "CapsuleConfiguration"
	})]

	fields := func(parent *apiextensionsv1.JSONSchemaProps) []string {
		return slices.Sorted(maps.Keys(parent.Properties["spec"].Properties))
	}
	harness.Must(t, harness.Equal(fields(new(values.Properties["configuration"])), fields(crd.Spec.Versions[0].Schema.OpenAPIV3Schema)))
}
