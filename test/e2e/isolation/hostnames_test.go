package isolation

import (
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/test/harness"
)

const taken = "HostnameOfOtherTenant"

func ingress(host string) *networkingv1.Ingress {
	return &networkingv1.Ingress{Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: host}}}}
}

func newHost() string { return harness.UniqueName("shop") + ".example.com" }

func TestAHostnameBelongsToOneTenant(t *testing.T) {
	t.Parallel()
	first, second, host := cluster.NewTeam(t), cluster.NewTeam(t), newHost()
	stored := harness.MustCreate(t, first, ingress(host))
	harness.WantAdmitted(t, first.InNewNamespace(t, nil), ingress(host))
	second.WantDenied(t, ingress(host), taken, "spec.rules[0].host", host)
	secured := ingress(newHost())
	secured.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{host}}}
	second.WantDenied(t, secured, taken, "spec.tls[0].hosts[0]")

	setSpec(t, second, `isolation: {allow: [SharedHostnames]}`)
	harness.WantAdmitted(t, second, ingress(host))
	setSpec(t, second, `{}`)
	harness.Must(t, first.Owner.Delete(t.Context(), stored))
	cluster.AwaitOnEachManager(t, func() error { return second.DryRun(t, ingress(host)) })
}

func TestOfTwoTenantsThatRaceForAHostnameOneGetsIt(t *testing.T) {
	t.Parallel()
	rivals := []harness.Team{cluster.NewTeam(t), cluster.NewTeam(t)}
	for range 5 {
		host := newHost()
		harness.WantEqual(t, harness.Race(t, 2, func(i int) error { return rivals[i].Create(t, ingress(host)) }, host), 1)
	}
}

func TestRoutesOfAnAPIInstalledLaterShareTheHostnames(t *testing.T) {
	t.Parallel()
	first, second := cluster.NewTeam(t).As(cluster.ClusterAdmin), cluster.NewTeam(t).As(cluster.ClusterAdmin)
	cluster.CreateCRD(t, schema.GroupKind{Group: "gateway.networking.k8s.io", Kind: "HTTPRoute"}, "httproutes", apiextensionsv1.NamespaceScoped)
	route := func(host string) *unstructured.Unstructured {
		return harness.Parse[*unstructured.Unstructured](`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, spec: {hostnames: [` + host + `]}}`)
	}
	ofIngress, ofRoute := newHost(), newHost()
	harness.MustCreate(t, first, ingress(ofIngress))
	cluster.AwaitOnEachManager(t, func() error { return harness.Denied(second.DryRun(t, route(ofIngress)), "spec.hostnames[0]") })
	harness.MustCreate(t, first, route(ofRoute))
	second.WantDenied(t, ingress(ofRoute), taken)
}

func TestHostnamesThatWereSharedStayShared(t *testing.T) {
	t.Parallel()
	host, a, b := newHost(), cluster.NewOutsider(t), cluster.NewOutsider(t)
	harness.MustCreate(t, a, ingress(host))
	stored := harness.MustCreate(t, b, ingress(host))
	cluster.NewEmptyTeam(t).Adopt(t, a.Namespace)
	second := cluster.NewEmptyTeam(t).Adopt(t, b.Namespace).As(cluster.ClusterAdmin)
	harness.AwaitValue(t, &cluster, b.Namespace,
		func() string { return b.Namespace.Annotations["tenure-project.github.io/shared-hostnames"] }, host)

	// A release that is installed anew deletes its Ingress first.
	harness.Must(t, second.Owner.Delete(t.Context(), stored))
	cluster.AwaitOnEachManager(t, func() error { return second.DryRun(t, ingress(host)) })
	cluster.NewTeam(t).WantDenied(t, ingress(host), taken)
}
