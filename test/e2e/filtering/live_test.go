package filtering

import (
	"fmt"
	"net/http"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/test/harness"
)

func TestWatchesFollowMembership(t *testing.T) {
	t.Parallel()
	own, other := newTeam(t, 1), newTeam(t, 1)
	ownSecret, otherSecret := secrets.create(t, own.namespaces[0], nil), secrets.create(t, other.namespaces[0], nil)
	own.owner.awaitView(t, secrets.all(), ownSecret)
	namespaceEvents := follow(t, own.owner.User, namespaces, own.namespaces...)
	secretEvents := follow(t, own.owner.User, secrets, ownSecret)

	created := own.owner.direct.CreateNamespace(t, own.tenant.Name).Name
	secret := secrets.create(t, created, nil)
	namespaceEvents.expect(t, watch.Added, created)
	secretEvents.expect(t, watch.Added, secret)

	coOwners := harness.NewTenant(other.owner.Subject, own.owner.Subject).Spec.Owners
	cluster.EditTenant(t, other.tenant, func() { other.tenant.Spec.Owners = coOwners })
	namespaceEvents.expect(t, watch.Added, other.namespaces...)
	secretEvents.expect(t, watch.Added, otherSecret)

	cluster.EditTenant(t, other.tenant, func() { other.tenant.Spec.Owners = other.tenant.Spec.Owners[:1] })
	// A namespace records its Tenant's owners, so both edits have changed it.
	last := namespaceEvents.next(t)
	for last.change == watch.Modified && keyOf(&last) == other.namespaces[0] {
		last = namespaceEvents.next(t)
	}
	harness.WantEqual(t, []string{string(last.change), keyOf(&last)}, []string{string(watch.Deleted), other.namespaces[0]})
	secretEvents.expect(t, watch.Deleted, otherSecret)

	namespaces.touch(t, other.namespaces[0])
	namespaces.touch(t, created)
	namespaceEvents.expect(t, watch.Modified, created)
	secrets.touch(t, otherSecret)
	secrets.touch(t, ownSecret)
	secretEvents.expect(t, watch.Modified, ownSecret)
}

func TestWatchesFollowGrants(t *testing.T) {
	t.Parallel()
	user, kept, lent := newCaller(t), uniqueLabels(), uniqueLabels()
	anchor, first, second := gadgets.create(t, "", kept), gadgets.create(t, "", lent), gadgets.create(t, "", lent)
	grant(t, user.Subject, entry(gadgets, kept))
	user.awaitView(t, gadgets.all(), anchor)
	events := follow(t, user.User, gadgets, anchor)

	// The entry for what is visible already must cause no event, coming or going.
	settings := grant(t, user.Subject, entry(gadgets, lent), entry(gadgets, kept))
	added := events.expect(t, watch.Added, first, second)
	harness.WantEqual(t, added.ResourceVersion,
		decode[metav1.PartialObjectMetadata](t, get(t, user.User, gadgets.named(added.Name)).body).ResourceVersion)
	gadgets.touch(t, first)
	events.expect(t, watch.Modified, first)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), settings))
	events.expect(t, watch.Deleted, first, second)
	gadgets.touch(t, first)
	gadgets.remove(t, second)
	gadgets.create(t, "", lent)
	gadgets.touch(t, anchor)
	events.expect(t, watch.Modified, anchor)
}

func TestWatchesFollowRBAC(t *testing.T) {
	t.Parallel()
	team := newTeam(t, 1, withoutRoles)
	secret := secrets.create(t, team.namespaces[0], nil)
	events := follow(t, team.owner.User, secrets)

	binding := bind(t, team.namespaces[0], team.owner.Subject, reading(secrets))
	events.expect(t, watch.Added, secret)
	role := &rbacv1.Role{ObjectMeta: harness.NamedIn(binding.Namespace, binding.RoleRef.Name)}
	harness.Must(t, cluster.ClusterAdmin.Edit(t, role, func() { role.Rules[0] = reading(configMaps) }))
	events.expect(t, watch.Deleted, secret)
}

func TestAWatchInsideANamespaceEndsWithItsRights(t *testing.T) {
	t.Parallel()
	team := newTeam(t, 1, withoutRoles)
	secret := secrets.create(t, team.namespaces[0], nil)
	revoked := bind(t, team.namespaces[0], team.owner.Subject, reading(secrets))
	unrelated := bind(t, team.namespaces[0], team.owner.Subject, reading(configMaps))
	team.owner.awaitView(t, secrets.all(), secret)
	awaitStatus(t, team.owner.User, secrets.named(secret), http.StatusOK)
	events := openWatch(t, team.owner.User, request{target: secrets.in(team.namespaces[0]) + "?watch=true"})
	events.expect(t, watch.Added, secret)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), unrelated))
	team.owner.awaitView(t, configMaps.all())
	secrets.touch(t, secret)
	events.expect(t, watch.Modified, secret)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), revoked))
	for _, last := range events.drain(t) {
		harness.WantEqual(t, last.change, watch.Error)
	}
}

func TestRelabellingMovesAnObjectInAndOut(t *testing.T) {
	t.Parallel()
	user, first, second := newCaller(t), uniqueLabels(), uniqueLabels()
	// Two grants, so that no single selector can do the work upstream.
	grant(t, user.Subject, entry(gadgets, first), entry(gadgets, pairs{"shared": second["set"]}))
	anchor, key := gadgets.create(t, "", first), gadgets.create(t, "", nil)
	user.awaitView(t, gadgets.all(), anchor)
	user.awaitSettled(t, gadgets, anchor)
	open := follow(t, user.User, gadgets, anchor)

	gadgets.label(t, key, first)
	open.expect(t, watch.Added, key)
	visibleAt := gadgets.label(t, key, pairs{"set": "none", "shared": second["set"]}).ResourceVersion
	open.expect(t, watch.Modified, key)
	leftAt := gadgets.patch(t, key, `{"metadata":{"labels":{"shared":"classified"}},"spec":{"colour":"classified"}}`).ResourceVersion
	gadgets.touch(t, key)
	gadgets.label(t, key, first)

	for name, events := range map[string]*stream{"open": open, "resumed": watchFrom(t, user.replicas[1], gadgets, visibleAt)} {
		t.Run(name, func(t *testing.T) {
			left := events.expect(t, watch.Deleted, key)
			harness.WantEqual(t, left.ResourceVersion, leftAt)
			harness.WantContains(t, string(left.raw), `"red"`, second["set"])
			harness.WantLacks(t, string(left.raw), "classified")
			events.expect(t, watch.Added, key)
		})
	}
	watchFrom(t, user.User, gadgets, leftAt).expect(t, watch.Added, key)
}

func TestChangesOfViewKeepTheFormOfAWatch(t *testing.T) {
	t.Parallel()
	user, labels := newCaller(t), uniqueLabels()
	class := ingressClasses.create(t, "", labels)
	watches := map[string]frames{}
	for name, f := range watchForms() {
		watches[name] = openWatch(t, user.User, f.request(ingressClasses.all(), "watch=true")).frames(t)
	}

	settings := grant(t, user.Subject, entry(ingressClasses, labels))
	want := map[string][]decodedEvent{}
	for name, next := range watches {
		reference := openWatch(t, cluster.ClusterAdmin,
			forms[name].request(ingressClasses.all(), "watch=true&labelSelector=set%3D"+labels["set"])).frames(t)
		want[name] = reference.take(t, 1)
		t.Run("granted in "+name, func(t *testing.T) { harness.WantEqual(t, next.take(t, 1), want[name]) })
	}

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), settings))
	for name, next := range watches {
		t.Run("revoked in "+name, func(t *testing.T) {
			revoked := next.take(t, 1)[0]
			harness.WantEqual(t, revoked.Change, string(watch.Deleted))
			harness.WantEqual(t, revoked.Object.GetObjectKind().GroupVersionKind(), want[name][0].Object.GetObjectKind().GroupVersionKind())
			harness.WantContains(t, fmt.Sprint(revoked.Object), class)
		})
	}
}

func TestWatchesSeeATenantGo(t *testing.T) {
	t.Parallel()
	team := newTeam(t, 1)
	secret := secrets.create(t, team.namespaces[0], nil)
	team.owner.awaitView(t, secrets.all(), secret)
	keys := map[kind]string{tenants: team.tenant.Name, namespaces: team.namespaces[0], secrets: secret}
	watches := map[kind]*stream{}
	for k, key := range keys {
		watches[k] = follow(t, team.owner.User, k, key)
	}

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), team.tenant))
	for k, events := range watches {
		last := events.next(t)
		for last.change == watch.Modified {
			last = events.next(t)
		}
		harness.WantEqual(t, last.String(), "DELETED "+keys[k])
	}
}
