package policies

import (
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

const classAnnotation = "kubernetes.io/ingress.class"

var backend = harness.Parse[*networkingv1.IngressBackend](`service: {name: web, port: {number: 80}}`)

// ingress has a rule for each route, which is a host and, unless the rule has no http, a path.
func ingress(routes ...string) *networkingv1.Ingress {
	object := &networkingv1.Ingress{}
	if len(routes) == 0 {
		object.Spec.DefaultBackend = backend.DeepCopy()
	}
	for _, route := range routes {
		host, path, hasPath := strings.Cut(route, "/")
		rule := networkingv1.IngressRule{Host: host}
		if hasPath {
			rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{
				{Path: "/" + path, PathType: new(networkingv1.PathTypePrefix), Backend: *backend.DeepCopy()},
			}}
		}
		object.Spec.Rules = append(object.Spec.Rules, rule)
	}
	return object
}

func ofClass(name string) *networkingv1.Ingress {
	object := ingress()
	object.Spec.IngressClassName = &name
	return object
}

func ofAnnotatedClass(name string) *networkingv1.Ingress {
	object := ingress()
	object.Annotations = pairs{classAnnotation: name}
	return object
}

// classesOf returns "field/annotation".
func classesOf(object *networkingv1.Ingress) string {
	return ptr.Deref(object.Spec.IngressClassName, "") + "/" + object.Annotations[classAnnotation]
}

func TestIngressClasses(t *testing.T) {
	t.Parallel()
	const reason = "ForbiddenIngressClass"
	cluster.Create(t, harness.Parse[*networkingv1.IngressClass](`{metadata: {name: selected, labels: {tier: gold}},
		spec: {controller: example.com/ingress}}`))
	m := newTeam(t, `{ingressOptions: {allowedClasses: {allowed: [absent], matchLabels: {tier: gold}}}}`)
	harness.WantAdmitted(t, m, ofAnnotatedClass("selected"))
	m.WantDenied(t, ofClass("other"), reason, "spec.ingressClassName", `"other"`, "absent")

	// Kubernetes lets the two differ only in an update.
	stored := harness.MustCreate(t, m, ofClass("selected"))
	harness.WantDenied(t, m.Owner.Edit(t, stored, func() { stored.Annotations = pairs{classAnnotation: "other"} }), classAnnotation)
	harness.Must(t, m.Owner.Edit(t, stored, func() { stored.Annotations = pairs{classAnnotation: "absent"} }))

	setSpec(t, m, `{ingressOptions: {allowedClasses: {default: own, allowed: [absent]}}}`)
	harness.WantEqual(t, classesOf(harness.WantAdmitted(t, m, ingress())), "own/")
	harness.Must(t, m.Owner.Edit(t, stored, func() { stored.Annotations, stored.Spec.IngressClassName = nil, nil }))
	harness.WantEqual(t, classesOf(stored), "own/")
}

func TestHostnames(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{ingressOptions: {allowedHostnames: {allowed: [oil.io]}}}`)
	m.WantDenied(t, ingress("oil.io", "www.oil.io"), "IngressHostnameNotValid", "spec.rules[1].host", "www.oil.io")

	secured := ingress("oil.io")
	secured.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{"oil.io", "gas.io"}}}
	m.WantDenied(t, secured, "IngressHostnameNotValid", "spec.tls[0].hosts[1]", "gas.io")
	secured.Spec.TLS[0].Hosts = []string{"oil.io"}
	harness.WantAdmitted(t, m, secured)

	m.WantDenied(t, ingress(), "IngressHostnameEmpty", "spec.defaultBackend", "any host")
	setSpec(t, m, `{ingressOptions: {allowedHostnames: {allowed: [oil.io, "*"]}}}`)
	harness.WantAdmitted(t, m, ingress())
}

func collidingIn(scope string) string {
	return `{isolation: {allow: [SharedHostnames]}, ingressOptions: {hostnameCollisionScope: ` + scope + `}}`
}

func TestCollisionScopes(t *testing.T) {
	t.Parallel()
	m, neighbour := newTeam(t, `{}`), newTeam(t, collidingIn("Disabled"))
	harness.MustCreate(t, m, ingress("namespace.scopes.io/"))
	harness.MustCreate(t, m.InNewNamespace(t, nil), ingress("tenant.scopes.io/"))
	harness.MustCreate(t, neighbour, ingress("cluster.scopes.io/"))
	harness.MustCreate(t, cluster.NewOutsider(t), ingress("plain.scopes.io/"))

	for reach, scope := range []string{"Disabled", "Namespace", "Tenant", "Cluster"} {
		setSpec(t, m, collidingIn(scope))
		for distance, host := range []string{"namespace.scopes.io", "tenant.scopes.io", "cluster.scopes.io", "plain.scopes.io"} {
			if distance < reach {
				m.WantDenied(t, ingress(host+"/"), "IngressHostnameCollision", "spec.rules[0].http.paths[0]", host)
			} else {
				harness.WantAdmitted(t, m, ingress(host+"/"))
			}
		}
	}
	harness.WantAdmitted(t, neighbour, ingress("namespace.scopes.io/"))
}

func TestOnlyAnEqualHostAndPathCollide(t *testing.T) {
	t.Parallel()
	const reason = "IngressHostnameCollision"
	m := newTeam(t, `{ingressOptions: {hostnameCollisionScope: Tenant, allowWildcardHostnames: true}}`)
	first := harness.MustCreate(t, m, ingress("a.io/shop", "/hostless", "*.b.io/", "bare.io"))
	harness.WantAdmitted(t, m, ingress("a.io/", "a.io/shop/cart", "c.io/shop", "www.b.io/", "bare.io", "bare.io/", "a.io"))
	m.WantDenied(t, ingress("/hostless"), reason)
	exact := ingress("a.io/shop")
	exact.Spec.IngressClassName, exact.Spec.Rules[0].HTTP.Paths[0].PathType = new("another"), new(networkingv1.PathTypeExact)
	m.WantDenied(t, exact, reason)

	second := harness.MustCreate(t, m, ingress("d.io/"))
	harness.WantDenied(t, m.Owner.Edit(t, second, func() { second.Spec = ingress("d.io/", "a.io/shop").Spec }), "spec.rules[1]")
	harness.Must(t, m.Owner.Edit(t, first, func() { first.Spec = ingress("e.io/", "a.io/shop").Spec }))

	// A route is free as soon as it is edited away or deleted.
	harness.Must(t, m.Owner.Edit(t, first, func() { first.Spec = ingress("a.io/shop").Spec }))
	harness.Must(t, m.Owner.Edit(t, second, func() { second.Spec = ingress("e.io/").Spec }))
	again := ingress("e.io/")
	again.Name = second.Name
	harness.WantEqual(t, apierrors.IsAlreadyExists(m.Create(t, again)), true)
	harness.Must(t, m.Owner.Delete(t.Context(), second))
	harness.MustCreate(t, m, ingress("d.io/", "e.io/"))
	harness.Must(t, m.Owner.DeleteAllOf(t.Context(), &networkingv1.Ingress{}, client.InNamespace(m.Namespace.Name)))
	harness.MustCreate(t, m, ingress("a.io/shop", "e.io/"))
}

func TestSimultaneousIngressesForOneRouteAdmitOne(t *testing.T) {
	t.Parallel()
	m, neighbour := newTeam(t, `{}`), newTeam(t, collidingIn("Cluster"))
	for scope, rivals := range map[string][]harness.Team{
		"Namespace": {m, m}, "Tenant": {m, m.InNewNamespace(t, nil)}, "Cluster": {m, neighbour},
	} {
		setSpec(t, m, collidingIn(scope))
		for range 2 {
			route := harness.UniqueName("race") + ".io/"
			harness.WantEqual(t, harness.Race(t, 6, func(i int) error { return rivals[i%2].Create(t, ingress(route)) }, "is taken"), 1)
		}
	}
}
