package filtering

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func forFewAndMany(t *testing.T, test func(t *testing.T, size int)) {
	t.Helper()
	for name, size := range map[string]int{"few": 2, "many": manyNamespaces + 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, size)
		})
	}
}

func TestRBACHoldsNamespaceByNamespace(t *testing.T) {
	t.Parallel()
	forFewAndMany(t, func(t *testing.T, size int) {
		t.Helper()
		team, plain := newTeam(t, size, withoutRoles), namespaces.create(t, "", nil)
		owner, closed := team.owner, team.namespaces[0]
		var readable []string
		for _, namespace := range team.namespaces[1:] {
			bind(t, namespace, owner.Subject, reading(secrets))
			readable = append(readable, secrets.create(t, namespace, nil))
		}
		// Neither a Tenant's labels nor rights outside its namespaces bring an object in.
		tenantLabels := pairs{"capsule.clastix.io/managed-by": team.tenant.Name, harness.TenantLabel: team.tenant.Name}
		bind(t, plain, owner.Subject, reading(secrets))
		secrets.create(t, plain, tenantLabels)
		bind(t, closed, owner.Subject, reading(configMaps), rule(secrets, "get"))
		named, other := secrets.create(t, closed, tenantLabels), secrets.create(t, closed, nil)

		owner.awaitView(t, configMaps.all(), closed+"/kube-root-ca.crt")
		owner.awaitView(t, secrets.all(), readable...)
		harness.WantEqual(t, follow(t, owner.User, secrets, readable...).Header.Values("Warning"), nil)

		byName := func(key string) string {
			_, name := splitKey(key)
			return secrets.all() + "?fieldSelector=metadata.name%3D" + name
		}
		onlyNamed := reading(secrets)
		onlyNamed.ResourceNames = []string{strings.TrimPrefix(named, closed+"/")}
		bind(t, closed, owner.Subject, onlyNamed)
		owner.awaitView(t, byName(named), named)
		openWatch(t, owner.User, request{target: byName(named) + "&watch=true"}).expect(t, watch.Added, named)
		harness.WantEqual(t, listKeys(t, owner.User, byName(other)), nil)
		harness.WantEqual(t, listKeys(t, owner.User, secrets.all()), readable)

		bind(t, closed, owner.Subject, rule(secrets, "list"))
		owner.awaitView(t, secrets.all(), slices.Concat([]string{named, other}, readable)...)
		harness.WantContains(t, follow(t, owner.User, secrets, readable...).Header.Get("Warning"), "299", "watch")
	})
}

// "a-b/x" sorts before "a/x", although "a" sorts before "a-b".
func TestOrderIsThatOfTheKeys(t *testing.T) {
	t.Parallel()
	team := newTeam(t, 1)
	for _, suffix := range []string{"", "-b", "0"} {
		name := team.namespaces[0] + suffix
		if suffix != "" {
			harness.Must(t, team.owner.Create(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named(name)}))
		}
		secrets.create(t, name, pairs{"set": team.tenant.Name})
		secrets.create(t, name, pairs{"set": team.tenant.Name})
	}
	want := listKeys(t, cluster.ClusterAdmin, secrets.all()+"?labelSelector=set%3D"+team.tenant.Name)
	team.owner.awaitView(t, secrets.all(), want...)
	paged, err := readInPages(t.Context(), team.owner.User, secrets, 1)
	harness.Must(t, err)
	harness.WantEqual(t, paged, want)
}

// The proxy asks for 500 objects or more at a time, so only a long list has it follow the API server's own tokens.
func TestListsLongerThanAnUpstreamPage(t *testing.T) {
	t.Parallel()
	leases := kind{group: "coordination.k8s.io", version: "v1", resource: "leases", name: "Lease", namespaced: true}
	large, small, both := newTeam(t, manyNamespaces), newTeam(t, 1), newCaller(t)
	for _, tenant := range []*v1beta2.Tenant{large.tenant, small.tenant} {
		cluster.EditTenant(t, tenant, func() {
			tenant.Spec.Owners = harness.NewTenant(tenant.Spec.Owners[0].Subject, both.Subject).Spec.Owners
		})
	}
	// The small Tenant's crowded namespace sorts among the large one's.
	crowded := harness.UniqueName(large.namespaces[1])
	harness.Must(t, cluster.Administrator.Create(t.Context(),
		&corev1.Namespace{ObjectMeta: harness.Labelled(crowded, map[string]string{harness.TenantLabel: small.tenant.Name})}))
	cluster.AwaitTenant(t, small.tenant, crowded)
	ofSmall := []string{leases.create(t, small.namespaces[0], nil)}
	for range 520 {
		ofSmall = append(ofSmall, leases.create(t, crowded, nil))
	}
	ofLarge := []string{leases.create(t, large.namespaces[0], nil), leases.create(t, large.namespaces[2], nil)}

	for name, view := range map[string]struct {
		reader caller
		keys   []string
		limit  int
	}{
		"namespace by namespace": {small.owner, ofSmall, 170},
		"in one scan":            {both, slices.Concat(ofSmall, ofLarge), 170},
		"past hidden objects":    {large.owner, ofLarge, 1},
	} {
		t.Run(name, func(t *testing.T) {
			view.reader.awaitView(t, leases.all(), sorted(view.keys...)...)
			harness.WantEqual(t, len(mustList(t, view.reader.User, leases.page(view.limit, "")).Items), view.limit)
			paged, err := readInPages(t.Context(), view.reader.User, leases, view.limit)
			harness.Must(t, err)
			harness.WantEqual(t, paged, sorted(view.keys...))
		})
	}
}

func TestVisibilityIsCheckedOnEachPage(t *testing.T) {
	t.Parallel()
	team := newTeam(t, 2, withoutRoles)
	first, second := secrets.create(t, team.namespaces[0], nil), secrets.create(t, team.namespaces[1], nil)
	bind(t, team.namespaces[0], team.owner.Subject, reading(secrets))
	binding := bind(t, team.namespaces[1], team.owner.Subject, reading(secrets))
	team.owner.awaitView(t, secrets.all(), first, second)
	nextPage := secrets.all() + "?continue=" + url.QueryEscape(mustList(t, team.owner.User, secrets.all()+"?limit=1").Continue)
	harness.WantEqual(t, listKeys(t, team.owner.User, nextPage), []string{second})

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), binding))
	team.owner.awaitView(t, secrets.all(), first)
	for _, replica := range team.owner.replicas {
		answer := get(t, replica, nextPage)
		harness.WantLacks(t, string(answer.body), team.namespaces[1])
		replacement := answer.failure(t, http.StatusGone).Continue
		harness.WantLacks(t, readable(replacement), team.tenant.Name)
		harness.WantEqual(t, listKeys(t, replica, secrets.all()+"?continue="+url.QueryEscape(replacement)), nil)
	}
}
