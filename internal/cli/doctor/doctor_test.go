package doctor

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/pki"
)

// diagnosis is a change to a healthy release, every finding but "ok" that it gives, and a part of what the report says.
type diagnosis struct {
	name       string
	change     func(*Facts)
	want, says string
}

func diagnose(t *testing.T, cases []diagnosis) {
	t.Helper()
	for _, c := range cases {
		facts := healthy()
		c.change(facts)
		var found, text []string
		for _, finding := range Diagnose(facts).Findings {
			text = append(text, finding.Message, finding.Fix)
			if finding.Message == "" || (finding.Fix == "") != (finding.Severity == Healthy) {
				t.Errorf("%s: %+v must say what, and unless healthy how to fix it", c.name, finding)
			}
			if finding.Severity != Healthy {
				found = append(found, string(finding.Severity)+" "+string(finding.Rule))
			}
		}
		if got, all := strings.Join(slices.Compact(found), ", "), strings.Join(text, "\n"); got != c.want ||
			!strings.Contains(all, c.says) {
			t.Errorf("%s: got %q, want %q with %q in:\n%s", c.name, got, c.want, c.says, all)
		}
	}
}

func TestInstallations(t *testing.T) {
	diagnose(t, []diagnosis{
		{"the chart", func(*Facts) {}, "", "answer at tenure-webhooks.tenure-system.svc:443"},
		{"tenure up", underUp, "", "outside the cluster"},
		{"tenure up is not told to use Helm", func(f *Facts) { underUp(f); f.Proxy.Value.Exists = false }, "problem account-missing",
			"Start `tenure up` again"},
		{"no proxy", func(f *Facts) { f.Deployments.Value, f.Proxy.Value.Exists = f.Deployments.Value[:1], false }, "",
			"no proxy is installed"},
		{"nothing", func(f *Facts) { *f = Facts{} }, "problem not-installed", ""},
	})
}

func TestCRDs(t *testing.T) {
	const groups, owners = "groups.netbird.io", "tenantowners.capsule.clastix.io"
	diagnose(t, []diagnosis{
		{"missing", func(f *Facts) { delete(f.CRDs.Value, install.TenantCRD) }, "problem crd-missing", install.TenantCRD},
		{"missing and unused", func(f *Facts) { delete(f.CRDs.Value, groups) }, "", "All 16 CRDs"},
		{"the operator's, while NetBird is off", func(f *Facts) { f.CRDs.Value[groups].Spec.Versions = nil }, "", ""},
		{"missing and used", func(f *Facts) { delete(f.CRDs.Value, groups); withNetBird(f) }, "problem crd-missing", groups},
		{"being deleted", func(f *Facts) { f.CRDs.Value[owners].DeletionTimestamp = &metav1.Time{} }, "problem crd-not-served",
			"being deleted"},
		{"not established", func(f *Facts) { f.CRDs.Value[owners].Status.Conditions = nil }, "problem crd-not-served", "not established"},
		{"a version not served", func(f *Facts) { f.CRDs.Value[owners].Spec.Versions[0].Served = false }, "problem crd-outdated",
			"the version v1beta2"},
		{"a field lacking", func(f *Facts) { delete(specOf(f)["selectors"].Items.Schema.Properties, "matchLabels") },
			"problem crd-outdated", "spec.selectors[].matchLabels"},
		{"a further field", func(f *Facts) { specOf(f)["newer"] = apiextensionsv1.JSONSchemaProps{} }, "warning crd-differs",
			"resourcepools"},
	})
}

func TestWorkloadsAndConfiguration(t *testing.T) {
	diagnose(t, []diagnosis{
		{"scaled to zero", func(f *Facts) { f.Deployments.Value[0].Spec.Replicas = new(int32(0)) }, "problem no-replica", "--replicas 2"},
		{"none ready", func(f *Facts) { f.Deployments.Value[1].Status.ReadyReplicas = 0 }, "problem no-replica", "proxy has 0 of 2"},
		{"one ready", func(f *Facts) { f.Deployments.Value[0].Status.ReadyReplicas = 1 }, "warning few-replicas", "manager has 1 of 2"},
		{"a stuck rollout", func(f *Facts) { f.Deployments.Value[0].Status.Replicas = 3 }, "warning few-replicas", "rollout"},
		{"no Deployments", func(f *Facts) { f.Deployments.Value = nil }, "warning no-replica", "--namespace"},
		{"no configuration", func(f *Facts) { f.Configuration.Value = nil }, "problem configuration-missing", "--configuration-name"},
		{"Ready for an older generation", func(f *Facts) { f.Configuration.Value.Generation++ }, "problem configuration-not-ready",
			"last change"},
		{"not Ready", func(f *Facts) {
			ready := &f.Configuration.Value.Status.Conditions[0]
			ready.Status, ready.Message = metav1.ConditionFalse, "the reason"
		}, "problem configuration-not-ready", "the reason"},
	})
}

func TestWebhooks(t *testing.T) {
	silence := errors.New(`failed calling webhook "namespaces.tenure.capsule.clastix.io": connection refused`)
	conversion := func(f *Facts) *apiextensionsv1.WebhookClientConfig {
		return f.CRDs.Value[install.TenantCRD].Spec.Conversion.Webhook.ClientConfig
	}
	diagnose(t, []diagnosis{
		{"one missing", func(f *Facts) { f.Webhooks.Value = f.Webhooks.Value[:1] }, "problem webhooks-missing, problem unguarded-binding",
			"delete clusterrolebinding provisioner"},
		{"one missing, and no binding", func(f *Facts) { f.Webhooks.Value, f.Bindings.Value = f.Webhooks.Value[:1], nil },
			"problem webhooks-missing", validatingKind},
		{"admitting", func(f *Facts) { f.Probe = install.ErrUnguarded }, "problem webhooks-ineffective, problem unguarded-binding", ""},
		{"silent", func(f *Facts) { f.Probe = silence }, "problem webhooks-silent", "firewall"},
		{"silent after a removal", func(f *Facts) { f.Probe, f.Bindings.Value, f.Deployments.Value = silence, f.Bindings.Value[1:], nil },
			"warning no-replica, problem webhooks-silent", "tenure deactivate"},
		{"missing after a removal", func(f *Facts) { f.Webhooks.Value, f.Bindings.Value, f.Deployments.Value = nil, nil, nil },
			"warning no-replica, problem webhooks-missing, unchecked unreadable", "No manager is installed"},
		{"another's webhook is silent", func(f *Facts) { f.Probe = errors.New(`failed calling webhook "x.example.com"`) },
			"unchecked unreadable", "x.example.com"},
		{"no binding", func(f *Facts) { f.Bindings.Value = f.Bindings.Value[:1] }, "problem binding-missing", ""},
		{"no conversion", func(f *Facts) { f.CRDs.Value[install.TenantCRD].Spec.Conversion = nil }, "problem conversion-astray",
			"no conversion webhook"},
		{"Capsule's conversion", func(f *Facts) { conversion(f).Service.Name = "capsule" }, "problem conversion-astray",
			"capsule.tenure-system.svc"},
		{"a conversion that distrusts", func(f *Facts) { conversion(f).CABundle = nil }, "problem conversion-astray", "another authority"},
	})
}

func TestCertificates(t *testing.T) {
	var old pki.KeyPair
	then := time.Now().AddDate(-10, 3, 0)
	synctest.Test(t, func(*testing.T) {
		time.Sleep(time.Until(then))
		old = must(pki.NewAuthority("old"))
	})
	diagnose(t, []diagnosis{
		{"missing", func(f *Facts) { f.Secrets[proxyKey] = Fact[*corev1.Secret]{} }, "problem certificate-missing", proxyKey.String()},
		{"without its key", func(f *Facts) { delete(f.Secrets[webhookKey].Value.Data, corev1.TLSPrivateKeyKey) },
			"problem certificate-missing", "unusable"},
		{"due, but not overdue", func(f *Facts) { f.Now = f.Now.Add(320 * day) }, "", "valid until"},
		{"overdue", func(f *Facts) { f.Now = f.Now.Add(340 * day) }, "warning certificate-expiring", ""},
		{"expired", func(f *Facts) { f.Now = f.Now.Add(366 * day) }, "problem certificate-expired", ""},
		{"not valid yet", func(f *Facts) { f.Now = f.Now.Add(-day) }, "problem certificate-expired", ""},
		{"for another name", func(f *Facts) { f.Secrets[webhookKey] = issued(authority, "other") }, "problem certificate-untrusted", ""},
		{"from another authority", func(f *Facts) { f.Secrets[webhookKey] = issued(old, "tenure-webhooks."+home+".svc") },
			"problem certificate-untrusted", ""},
		{"an old authority", func(f *Facts) { f.Secrets[proxyKey] = issued(old, "localhost") }, "warning authority-expiring", "kubeconfig"},
		{"a public authority", func(f *Facts) { delete(f.Secrets[proxyKey].Value.Data, "ca.crt") }, "", "The proxy's is valid"},
	})
}

func TestRBAC(t *testing.T) {
	diagnose(t, []diagnosis{
		{"no account", func(f *Facts) { f.Proxy.Value.Exists = false }, "problem account-missing", "tenure-system/tenure-proxy"},
		{"too little", func(f *Facts) {
			f.Manager.Value.Missing = []authorizationv1.ResourceAttributes{{Verb: "patch", Group: "apps", Resource: "deployments",
				Subresource: "scale", Namespace: "a"}}
		}, "problem rights-missing", "may not patch deployments.apps/scale in a"},
		{"too much", func(f *Facts) { f.Proxy.Value.ClusterAdmin = true }, "warning rights-excess", "cluster-admin"},
	})
}

func TestEachAccountNeedsItsOwnRights(t *testing.T) {
	identity := install.DefaultIdentity()
	roles := must(install.RBAC(identity))
	manager, proxy := neededRights(identity.Manager(), roles), neededRights(identity.Proxy(), roles)
	for right, want := range map[authorizationv1.ResourceAttributes][2]bool{
		{Verb: "create", Resource: "secrets", Namespace: home}:                                        {true, true},
		{Verb: "create", Resource: "secrets"}:                                                         {false, false},
		{Verb: "create", Group: "authorization.k8s.io", Resource: "selfsubjectrulesreviews"}:          {false, true},
		{Verb: "patch", Group: "capsule.clastix.io", Resource: "tenantowners", Subresource: "status"}: {true, false},
		{Verb: "create", Group: "*", Resource: "*"}:                                                   {false, false},
	} {
		if got := [2]bool{slices.Contains(manager, right), slices.Contains(proxy, right)}; got != want {
			t.Errorf("%s: the manager and the proxy need %v, want %v", describeRight(right), got, want)
		}
	}
}

func withNetBird(f *Facts) {
	f.Bindings.Value = append(f.Bindings.Value, rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "tenure-manager-netbird"}})
}

func TestRivals(t *testing.T) {
	beside := func(other appsv1.Deployment, more ...func(*Facts)) func(*Facts) {
		return func(f *Facts) {
			f.Deployments.Value = append(f.Deployments.Value, other)
			for _, change := range more {
				change(f)
			}
		}
	}
	hooked := func(name string) func(*Facts) {
		return func(f *Facts) {
			f.Webhooks.Value = append(f.Webhooks.Value,
				WebhookConfiguration{validatingKind, metav1.ObjectMeta{Name: "theirs"}, []Webhook{{Name: name}}})
		}
	}
	capsule, operator := deployment("a", "controller", "ghcr.io/projectcapsule/capsule:v0.14.0"),
		deployment("a", "b", "netbirdio/kubernetes-operator")
	operatorWebhook := func(served bool) func(*Facts) {
		return func(f *Facts) {
			hooked("mpod-v1.netbird.io")(f)
			webhook := &f.Webhooks.Value[len(f.Webhooks.Value)-1].Webhooks[0]
			webhook.Address.Service = &registration.ServiceReference{Namespace: "netbird", Name: "webhooks"}
			f.Served = map[types.NamespacedName]Fact[bool]{webhook.service(): {Value: served}}
		}
	}
	stopped := *capsule.DeepCopy()
	stopped.Spec.Replicas, stopped.Status = new(int32(0)), appsv1.DeploymentStatus{}
	diagnose(t, []diagnosis{
		{"Capsule", beside(capsule), "problem rival-running", "kubectl -n a scale deployment controller --replicas 0"},
		{"Capsule from a mirror", beside(deployment("a", "capsule", "mirror.example.com:5000/capsule@sha256:ab")), "problem rival-running",
			""},
		{"Capsule before a migration", func(f *Facts) {
			f.Webhooks.Value, f.Deployments.Value = nil, nil
			beside(capsule, hooked("namespaces.projectcapsule.dev"))(f)
		}, "problem not-installed", "Leave Capsule running"},
		{"the webhook of an operator that runs", operatorWebhook(true), "", ""},
		{"the webhook of one that is retired", operatorWebhook(false), "problem rival-webhooks", "every new Pod"},
		{"Capsule scaled to zero", beside(stopped), "", ""},
		{"its proxy, which reconciles nothing", beside(deployment("a", "capsule-proxy", "ghcr.io/projectcapsule/capsule-proxy:v1")), "",
			""},
		{"a namesake", beside(deployment("a", "shop", "example.com/coffee/capsule:1")), "", ""},
		{"NetBird's operator", beside(operator, withNetBird), "problem rival-running", "NetBird"},
		{"NetBird's operator, with NetBird off", beside(operator), "", ""},
		{"Capsule's webhooks", hooked("pods.projectcapsule.dev"), "problem rival-webhooks",
			"kubectl delete validatingwebhookconfiguration theirs"},
		{"older ones", hooked("pods.capsule.clastix.io"), "problem rival-webhooks", ""},
		{"others' webhooks", hooked("pods.example.com"), "", ""},
		{"Capsule's webhooks still guard the binding",
			func(f *Facts) { f.Webhooks.Value = nil; hooked("namespaces.projectcapsule.dev")(f) },
			"problem webhooks-missing, problem rival-webhooks", ""},
		{"a leader elsewhere", func(f *Facts) { f.Leases.Value = append(f.Leases.Value, lease("a", f.Now)) }, "problem rival-leader",
			"namespace a"},
		{"a former leader", func(f *Facts) { f.Leases.Value = append(f.Leases.Value, lease("a", f.Now.Add(-time.Hour))) }, "", ""},
	})
}

func TestWhatCannotBeReadIsNeverHealthy(t *testing.T) {
	denied := errors.New("forbidden")
	for want, deny := range map[string]func(*Facts){
		"crds webhooks":                 func(f *Facts) { f.CRDs.Value, f.CRDs.Err = nil, denied },
		"configuration":                 func(f *Facts) { f.Configuration.Value, f.Configuration.Err = nil, denied },
		"webhooks certificates rivals":  func(f *Facts) { f.Webhooks.Value, f.Webhooks.Err = nil, denied },
		"workloads certificates rivals": func(f *Facts) { f.Deployments.Value, f.Deployments.Err = nil, denied },
		"webhooks":                      func(f *Facts) { f.Bindings.Value, f.Bindings.Err = nil, denied },
		"rivals":                        func(f *Facts) { f.Leases.Value, f.Leases.Err = nil, denied },
		"certificates":                  func(f *Facts) { f.Secrets[webhookKey] = Fact[*corev1.Secret]{Err: denied} },
		"rbac":                          func(f *Facts) { f.Proxy = Fact[Rights]{Err: denied} },
	} {
		facts := healthy()
		deny(facts)
		report := Diagnose(facts)
		var unchecked []string
		for _, finding := range report.Findings {
			if finding.Severity != Healthy {
				unchecked = append(unchecked, finding.Check)
			}
		}
		if got := strings.Join(unchecked, " "); got != want || report.Unchecked != len(unchecked) {
			t.Errorf("want %s unchecked, and no other finding: %+v", want, report)
		}
	}
}

func TestATenantResourceWithoutAnAuthor(t *testing.T) {
	stored := func(annotations map[string]string) func(*Facts) {
		return func(f *Facts) {
			f.TenantResources.Value = []v1beta2.TenantResource{{ObjectMeta: metav1.ObjectMeta{Namespace: "oil", Name: "old", Annotations: annotations}}}
		}
	}
	diagnose(t, []diagnosis{
		{"none recorded", stored(nil), "warning replicator-rights", "oil/old"},
		{"its owners", stored(map[string]string{v1beta2.AuthorAnnotation: "owners"}), "", "acts as its author"},
	})
}

func TestTheWebhooksNameTheConfiguration(t *testing.T) {
	facts := healthy()
	facts.Webhooks.Value[0].Annotations[install.ConfigurationAnnotation] = "main"
	for given, want := range map[string]string{"": "main", "other": "other"} {
		facts.locate(Target{ConfigurationName: given})
		if facts.ConfigurationName != want {
			t.Errorf("with %q, got %q", given, facts.ConfigurationName)
		}
	}
}
