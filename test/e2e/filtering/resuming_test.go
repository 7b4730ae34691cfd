package filtering

import (
	"net/http"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/test/harness"
)

func TestResumingAcrossAChangeOfViewIsGone(t *testing.T) {
	t.Parallel()
	user, kept, lent := newCaller(t), uniqueLabels(), uniqueLabels()
	anchor, other := gadgets.create(t, "", kept), gadgets.create(t, "", lent)
	grant(t, user.Subject, entry(gadgets, kept))
	user.awaitView(t, gadgets.all(), anchor)

	before := mustList(t, user.User, gadgets.all()).ResourceVersion
	grant(t, newCaller(t).Subject, entry(gadgets, lent))
	gadgets.touch(t, anchor)
	watchFrom(t, user.User, gadgets, before).expect(t, watch.Modified, anchor)

	settings := grant(t, user.Subject, entry(gadgets, lent))
	user.awaitView(t, gadgets.all(), anchor, other)
	for _, replica := range user.replicas {
		expectGone(t, replica, resuming(gadgets, before))
	}

	between := mustList(t, user.User, gadgets.all()).ResourceVersion
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), settings))
	user.awaitView(t, gadgets.all(), anchor)
	for _, replica := range user.replicas {
		expectGone(t, replica, resuming(gadgets, between))
	}
}

// The resource is a quiet one, whose cache in the API server is older than the change of view.
func TestRelistingAfterAChangeOfViewDoesNotLoop(t *testing.T) {
	t.Parallel()
	drivers := kind{group: "storage.k8s.io", version: "v1", resource: "csidrivers", name: "CSIDriver"}
	user := newCaller(t)
	var visible []string
	for _, query := range []string{"", "?resourceVersion=0", "?resourceVersion=0&limit=500", "?resourceVersion=1"} {
		labels := uniqueLabels()
		key := drivers.create(t, "", labels)
		visible = append(visible, key)
		grant(t, user.Subject, entry(drivers, labels))
		awaitStatus(t, user.User, drivers.named(key), http.StatusOK)

		relisted := mustList(t, user.User, drivers.all()+query)
		harness.WantEqual(t, keysOf(relisted.Items), visible)
		drivers.touch(t, key)
		watchFrom(t, user.User, drivers, relisted.ResourceVersion).expect(t, watch.Modified, key)
	}
	user.awaitSettled(t, drivers, visible[0])
}

func TestANewReplicaKnowsNoHistory(t *testing.T) {
	t.Parallel()
	user, labels := newCaller(t), uniqueLabels()
	key := gadgets.create(t, "", labels)
	settings := grant(t, user.Subject, entry(gadgets, labels))
	user.awaitView(t, gadgets.all(), key)
	before := mustList(t, user.User, gadgets.all()).ResourceVersion
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), settings))

	late := user.direct.Via(t, cluster.StartProxy(t))
	expectGone(t, late, resuming(gadgets, before))
	events := watchFrom(t, late, gadgets, mustList(t, late, gadgets.all()).ResourceVersion)
	grant(t, user.Subject, entry(gadgets, labels))
	events.expect(t, watch.Added, key)
}

// The client has seen the object go, at a version among those of the other replica's lists.
func TestResumingAfterAViewHasChangedBackIsGone(t *testing.T) {
	t.Parallel()
	user, labels := newCaller(t), uniqueLabels()
	key := gadgets.create(t, "", labels)
	settings := grant(t, user.Subject, entry(gadgets, labels))
	user.awaitView(t, gadgets.all(), key)
	events := openWatch(t, user.User, request{target: gadgets.all() + "?watch=true&labelSelector=set%3D" + labels["set"]})
	events.expect(t, watch.Added, key)
	mustList(t, user.replicas[1], gadgets.all())

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), settings))
	version := events.expect(t, watch.Deleted, key).ResourceVersion
	events.stop()
	awaitStatus(t, user.replicas[1], gadgets.named(key), http.StatusForbidden)
	grant(t, user.Subject, entry(gadgets, labels))
	awaitStatus(t, user.replicas[1], gadgets.named(key), http.StatusOK)

	gadgets.touch(t, key)
	expectGone(t, user.replicas[1], resuming(gadgets, version))
}

// The open watch takes up the new view at an earlier version than the other client's list has.
func TestAnOpenWatchDoesNotVouchForAnotherClient(t *testing.T) {
	t.Parallel()
	user, kept, lent := newCaller(t), uniqueLabels(), uniqueLabels()
	anchor, other := gadgets.create(t, "", kept), gadgets.create(t, "", lent)
	grant(t, user.Subject, entry(gadgets, kept))
	user.awaitView(t, gadgets.all(), anchor)
	// The selector keeps other tests' changes from moving the watch along.
	events := openWatch(t, user.User,
		request{target: gadgets.all() + "?watch=true&labelSelector=set+in+(" + kept["set"] + "," + lent["set"] + ")"})
	events.expect(t, watch.Added, anchor)
	gadgets.create(t, "", nil)
	before := mustList(t, user.replicas[1], gadgets.all()).ResourceVersion

	grant(t, user.Subject, entry(gadgets, lent))
	events.expect(t, watch.Added, other)
	gadgets.touch(t, anchor)
	events.expect(t, watch.Modified, anchor)
	expectGone(t, user.User, resuming(gadgets, before))
}

func TestResumingAcrossAChangeOfOwnRightsIsGone(t *testing.T) {
	t.Parallel()
	user, labels := newCaller(t), uniqueLabels()
	shown, other := gadgets.create(t, "", labels), gadgets.create(t, "", nil)
	grant(t, user.Subject, entry(gadgets, labels))
	user.awaitView(t, gadgets.all(), shown)
	filtered, events := mustList(t, user.User, gadgets.all()).ResourceVersion, follow(t, user.User, gadgets, shown)

	binding := cluster.GrantClusterWide(t, user.Subject, reading(gadgets))
	harness.WantContains(t, events.next(t).String(), "ERROR", "410")
	for _, replica := range user.replicas {
		awaitStatus(t, replica, gadgets.named(other), http.StatusOK)
		expectGone(t, replica, resuming(gadgets, filtered))
	}
	full := mustList(t, user.User, gadgets.all()+"?resourceVersion=0").ResourceVersion
	events = openWatch(t, user.User, request{target: resuming(gadgets, full) + "&fieldSelector=metadata.name%3D" + other})
	gadgets.touch(t, other)
	events.expect(t, watch.Modified, other)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), binding))
	events.drain(t)
	user.awaitView(t, gadgets.all(), shown)
	for _, replica := range user.replicas {
		expectGone(t, replica, resuming(gadgets, full))
	}
}

func TestANeighboursRoleBindingDoesNotEndAResume(t *testing.T) {
	t.Parallel()
	noisy, team := newTeam(t, 1), newTeam(t, 1)
	key := secrets.create(t, team.namespaces[0], nil)
	team.owner.awaitView(t, secrets.all(), key)
	team.owner.awaitSettled(t, secrets, key)
	before := mustList(t, team.owner.User, secrets.all()).ResourceVersion

	harness.Must(t, noisy.owner.direct.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: harness.NamedIn(noisy.namespaces[0], "neighbour"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "edit"},
		Subjects: []rbacv1.Subject{{Kind: string(team.owner.Subject.Kind), Name: team.owner.Subject.Name}},
	}))
	// Once a later change of RBAC has reached the proxies, so has this one.
	later := newTeam(t, 1)
	later.owner.awaitView(t, secrets.all(), secrets.create(t, later.namespaces[0], nil))
	secrets.touch(t, key)
	watchFrom(t, team.owner.User, secrets, before).expect(t, watch.Modified, key)
}
