package filtering

import (
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

const reflectionLabel = "reflection.proxy.projectcapsule.dev/enabled"

// Not parallel, like the next: a replica with other flags computes another status for every grant.
func TestTheGatePicksOneMode(t *testing.T) {
	owned, global := uniqueLabels(), uniqueLabels()
	class, node := ingressClasses.create(t, "", nil), nodes.create(t, "", nil)
	ownersGadget, globalGadget := gadgets.create(t, "", owned), gadgets.create(t, "", global)
	ownersNamespace := namespaces.create(t, "", owned)
	team := newTeam(t, 1, withGrants(entry(gadgets, owned), entry(namespaces, owned)), withKinds(v1beta2.IngressClassesProxy),
		withIngressClass(class))
	secret := secrets.create(t, team.namespaces[0], nil)
	grant(t, team.owner.Subject, entry(gadgets, global))
	guest := newCaller(t)
	delegate(t, team.namespaces[0], guest.Subject, entries(entry(gadgets, owned), entry(namespaces, owned)))

	for _, mode := range []struct {
		name                                       string
		proxy                                      func(*testing.T) *harness.Replica
		classes, nodes, ownerGadgets, guestGadgets []string
	}{
		{
			"unset", func(*testing.T) *harness.Replica { return cluster.Proxies[0] }, []string{class}, nil,
			[]string{ownersGadget, globalGadget}, []string{ownersGadget},
		},
		{"on", withGate("true"), nil, nil, []string{ownersGadget, globalGadget}, []string{ownersGadget}},
		{"off", withGate("false"), []string{class}, []string{node}, []string{ownersGadget}, nil},
	} {
		t.Run(mode.name, func(t *testing.T) {
			proxy := mode.proxy(t)
			owner, guest := team.owner.direct.Via(t, proxy), guest.direct.Via(t, proxy)
			awaitKeys(t, guest, namespaces.all(), ownersNamespace, team.namespaces[0])
			awaitKeys(t, owner, gadgets.all(), mode.ownerGadgets...)
			if mode.guestGadgets == nil {
				get(t, guest, gadgets.all()).failure(t, http.StatusForbidden)
			} else {
				harness.WantEqual(t, listKeys(t, guest, gadgets.all()), mode.guestGadgets)
			}
			harness.WantEqual(t, listKeys(t, owner, ingressClasses.all()), mode.classes)
			harness.WantEqual(t, listKeys(t, owner, nodes.all()+"?fieldSelector=metadata.name%3D"+node), mode.nodes)
			harness.WantEqual(t, listKeys(t, owner, tenants.all()), []string{team.tenant.Name})
			awaitKeys(t, owner, secrets.all(), secret)
		})
	}
}

func withGate(value string) func(*testing.T) *harness.Replica {
	return func(t *testing.T) *harness.Replica {
		t.Helper()
		return cluster.StartProxy(t, "--feature-gates=ProxyClusterScoped="+value)
	}
}

func TestUnconfinedProxySettings(t *testing.T) {
	team, guest, labels := newTeam(t, 1), newCaller(t), uniqueLabels()
	foreign := gadgets.create(t, "", labels)
	gadgets.create(t, "", nil)
	delegate(t, team.namespaces[0], guest.Subject, entries(entry(gadgets, labels)))
	guest.awaitView(t, namespaces.all(), team.namespaces...)

	harness.WantEqual(t, listKeys(t, guest.User, gadgets.all()), nil)
	awaitKeys(t, guest.direct.Via(t, cluster.StartProxy(t, "--unconfined-proxy-settings")), gadgets.all(), foreign)
}

func TestIgnoredCallersAreForwarded(t *testing.T) {
	t.Parallel()
	owners := harness.UniqueName("owners")
	tenant := cluster.CreateTenant(t, harness.Group(owners))
	byName, byGroup, similar := newCaller(t, owners), newCaller(t, owners, "ignored"), newCaller(t, owners, "ignored-not", "Ignored")
	proxy := cluster.StartProxy(t, "--ignored-username="+byName.Subject.Name, "--ignored-user-group=ignored")

	awaitKeys(t, similar.direct.Via(t, proxy), tenants.all(), tenant.Name)
	for _, user := range []caller{byName, byGroup} {
		user.awaitView(t, tenants.all(), tenant.Name)
		ignored := user.direct.Via(t, proxy)
		for _, target := range []string{tenants.all(), tenants.named(tenant.Name), secrets.all()} {
			get(t, ignored, target).failure(t, http.StatusForbidden)
		}
		allowed, err := canI(t.Context(), ignored, "list", tenants, "")
		harness.Must(t, err)
		harness.WantEqual(t, allowed, false)
	}
}

func reflectBinding(t *testing.T, binding *rbacv1.RoleBinding) {
	t.Helper()
	harness.Must(t, cluster.ClusterAdmin.Edit(t, binding, func() { binding.Labels = pairs{reflectionLabel: "true"} }))
}

func TestReflection(t *testing.T) {
	t.Parallel()
	proxy := cluster.StartProxy(t, "--enable-reflector")
	team, plain := newTeam(t, 3), namespaces.create(t, "", nil)
	var keys []string
	for _, namespace := range append(team.namespaces, plain) {
		keys = append(keys, secrets.create(t, namespace, nil))
	}

	t.Run("any binding shows its namespace, and a labelled one its objects", func(t *testing.T) {
		guest := newCaller(t)
		reflected := guest.direct.Via(t, proxy)
		labelled := bind(t, team.namespaces[0], guest.Subject, reading(secrets))
		bind(t, team.namespaces[1], guest.Subject, reading(secrets))
		reflectBinding(t, bind(t, plain, guest.Subject, reading(secrets)))
		awaitKeys(t, reflected, namespaces.all(), plain, team.namespaces[0], team.namespaces[1])
		harness.WantEqual(t, listKeys(t, reflected, secrets.all()), nil)
		harness.WantEqual(t, listKeys(t, reflected, tenants.all()), nil)

		events := follow(t, reflected, secrets)
		reflectBinding(t, labelled)
		events.expect(t, watch.Added, keys[0])
		harness.WantEqual(t, listKeys(t, reflected, secrets.all()), keys[:1])
		harness.WantEqual(t, listKeys(t, reflected, configMaps.all()), nil)
		harness.WantEqual(t, listKeys(t, guest.User, namespaces.all()), nil)
		harness.WantEqual(t, listKeys(t, guest.User, secrets.all()), nil)

		harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), labelled))
		events.expect(t, watch.Deleted, keys[0])
		awaitKeys(t, reflected, namespaces.all(), plain, team.namespaces[1])
	})

	t.Run("wildcards count and named objects do not", func(t *testing.T) {
		guest := newCaller(t)
		named := reading(secrets)
		_, name := splitKey(keys[0])
		named.ResourceNames = []string{name}
		reflectBinding(t, bind(t, team.namespaces[0], guest.Subject, named))
		reflectBinding(t, bind(t, team.namespaces[2], guest.Subject, rule(kind{group: "*", resource: "*"}, "*")))
		awaitKeys(t, guest.direct.Via(t, proxy), secrets.all(), keys[2])
	})

	t.Run("accounts with similar names stay apart", func(t *testing.T) {
		home := team.namespaces[0]
		longer := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home + "-b", Labels: pairs{harness.TenantLabel: team.tenant.Name}}}
		harness.Must(t, cluster.Administrator.Create(t.Context(), longer))
		bound := cluster.ServiceAccount(t, home, "b-c")
		bind(t, plain, bound.Subject, reading(secrets))
		awaitKeys(t, bound.Via(t, proxy), namespaces.all(), plain)
		awaitKeys(t, cluster.ServiceAccount(t, longer.Name, "c").Via(t, proxy), namespaces.all())
		awaitKeys(t, cluster.ServiceAccount(t, longer.Name, "b-c").Via(t, proxy), namespaces.all())
	})
}

func TestWithoutCaching(t *testing.T) {
	t.Parallel()
	team, plain := newTeam(t, 1, withoutRoles), namespaces.create(t, "", nil)
	secret := secrets.create(t, team.namespaces[0], nil)
	bind(t, plain, team.owner.Subject, reading(secrets))
	owner := team.owner.direct.Via(t, cluster.StartProxy(t, "--disable-caching", "--enable-reflector"))
	harness.WantEqual(t, listKeys(t, owner, namespaces.all()), team.namespaces)
	harness.WantEqual(t, listKeys(t, owner, secrets.all()), nil)

	// As soon as the API server knows of a change, so does the proxy.
	binding := bind(t, team.namespaces[0], team.owner.Subject, reading(secrets))
	awaitStatus(t, team.owner.direct, secrets.in(team.namespaces[0]), http.StatusOK)
	harness.WantEqual(t, listKeys(t, owner, secrets.all()), []string{secret})
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), binding))
	awaitStatus(t, team.owner.direct, secrets.in(team.namespaces[0]), http.StatusForbidden)
	harness.WantEqual(t, listKeys(t, owner, secrets.all()), nil)
}
