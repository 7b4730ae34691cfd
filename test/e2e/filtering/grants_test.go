package filtering

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestANewNamespaceIsInItsCreatorsNextList(t *testing.T) {
	t.Parallel()
	team := newTeam(t, 0)
	var created []string
	for range 4 {
		name := team.owner.CreateNamespace(t, team.tenant.Name).Name
		created = append(created, name)
		for _, replica := range slices.Backward(team.owner.replicas) {
			harness.WantEqual(t, listKeys(t, replica, namespaces.all()), created)
			harness.Must(t, get(t, replica, namespaces.named(name)).is(http.StatusOK))
		}
	}
}

func TestATerminatingNamespaceStaysVisible(t *testing.T) {
	t.Parallel()
	team := newTeam(t, 1)
	namespaces.patch(t, team.namespaces[0], `{"metadata":{"finalizers":["example.com/hold"]}}`)
	events := follow(t, team.owner.User, namespaces, team.namespaces...)
	harness.Must(t, team.owner.Delete(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named(team.namespaces[0])}))

	harness.WantContains(t, string(events.expect(t, watch.Modified, team.namespaces...).raw), "Terminating")
	harness.WantEqual(t, listKeys(t, team.owner.User, namespaces.all()), team.namespaces)
}

func TestGrantsAreATrueUnion(t *testing.T) {
	t.Parallel()
	a, b, c := harness.UniqueName("a"), harness.UniqueName("b"), harness.UniqueName("c")
	want := []string{
		gadgets.create(t, "", pairs{a: "1", b: "1"}),
		gadgets.create(t, "", pairs{a: "2", b: "2"}),
		gadgets.create(t, "", pairs{c: "1"}),
	}
	mixed, partial := gadgets.create(t, "", pairs{a: "1", b: "2"}), gadgets.create(t, "", pairs{a: "1"})
	group := harness.UniqueName("group")
	user := newCaller(t, group)

	cluster.CreateTenant(t, user.Subject, withGrants(entry(gadgets, pairs{a: "1", b: "1"})))
	user.awaitView(t, gadgets.all(), want[0])
	grant(t, user.Subject, entry(gadgets, pairs{a: "2", b: "2"}))
	grant(t, harness.Group(group), entry(gadgets, pairs{c: "1"}))
	user.awaitView(t, gadgets.all(), want...)

	follow(t, user.User, gadgets, want...)
	for _, key := range want {
		harness.Must(t, get(t, user.User, gadgets.named(key)).is(http.StatusOK))
	}
	for _, key := range []string{mixed, partial} {
		get(t, user.User, gadgets.named(key)).failure(t, http.StatusNotFound)
	}
}

func TestGetAloneOpensNoList(t *testing.T) {
	t.Parallel()
	user, byName, listed := newCaller(t), uniqueLabels(), uniqueLabels()
	onlyByName, inList := gadgets.create(t, "", byName), gadgets.create(t, "", listed)
	grant(t, user.Subject, entry(gadgets, byName, v1beta2.ClusterResourceGet), entry(gadgets, listed, v1beta2.ClusterResourceList))

	user.awaitView(t, gadgets.all(), inList)
	follow(t, user.User, gadgets, inList)
	harness.WantEqual(t, listKeys(t, user.User, gadgets.all()+"?fieldSelector=metadata.name%3D"+onlyByName), nil)
	for _, key := range []string{onlyByName, inList} {
		harness.Must(t, get(t, user.User, gadgets.named(key)).is(http.StatusOK))
	}
}

func TestAnEmptySelectorOpensNothing(t *testing.T) {
	t.Parallel()
	user, labels := newCaller(t), uniqueLabels()
	shown, hidden := runtimeClasses.create(t, "", labels), runtimeClasses.create(t, "", nil)
	invalid := entry(runtimeClasses, nil)
	invalid.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "set", Operator: metav1.LabelSelectorOpNotIn}}
	author := cluster.User(t, "author", "system:masters")
	settings := grant(t, user.Subject)
	harness.Must(t, author.Edit(t, settings, func() {
		settings.Spec.Rules[0].ClusterResources = []v1beta2.ClusterResource{
			entry(runtimeClasses, nil), invalid, entry(runtimeClasses, labels),
		}
	}))
	warnings := strings.Join(author.TakeWarnings(), "\n")
	harness.WantContains(t, warnings, "clusterResources[0]", "clusterResources[1]")
	harness.WantLacks(t, warnings, "clusterResources[2]")

	user.awaitView(t, runtimeClasses.all(), shown)
	get(t, user.User, runtimeClasses.named(hidden)).failure(t, http.StatusNotFound)

	everything := entry(runtimeClasses, nil)
	everything.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "unused", Operator: metav1.LabelSelectorOpDoesNotExist}}
	grant(t, user.Subject, everything)
	awaitStatus(t, user.User, runtimeClasses.named(hidden), http.StatusOK)
}

func TestSubjectsAreComparedExactly(t *testing.T) {
	t.Parallel()
	home, labels := newTeam(t, 1), uniqueLabels()
	shown := gadgets.create(t, "", labels)
	robot := callerOf(t, cluster.ServiceAccount(t, home.namespaces[0], "robot"))
	user := newCaller(t)
	for _, subject := range []v1beta2.Subject{
		{Kind: v1beta2.UserOwner, Name: robot.Subject.Name},
		{Kind: v1beta2.UserOwner, Name: strings.ToUpper(user.Subject.Name)},
		harness.Group(user.Subject.Name),
	} {
		grant(t, subject, entry(gadgets, labels))
	}
	// Once a later grant is in force, so are those.
	grant(t, home.owner.Subject, entry(gadgets, labels))
	home.owner.awaitView(t, gadgets.all(), shown)

	for _, named := range []caller{robot, user} {
		harness.WantEqual(t, listKeys(t, named.User, gadgets.all()), nil)
		grant(t, named.Subject, entry(gadgets, labels))
		named.awaitView(t, gadgets.all(), shown)
	}
}

func TestStrangersAreLeftToRBAC(t *testing.T) {
	t.Parallel()
	stranger := callerOf(t, cluster.User(t, harness.UniqueName("stranger")))
	for _, target := range []string{namespaces.all(), namespaces.named("default"), secrets.all(), nodes.all() + "?watch=true"} {
		harness.WantEqual(t, get(t, stranger.User, target).failure(t, http.StatusForbidden),
			get(t, stranger.direct, target).failure(t, http.StatusForbidden))
	}
}

func TestOwnRightsAreAnsweredInFull(t *testing.T) {
	t.Parallel()
	labels := uniqueLabels()
	team := newTeam(t, 1, withGrants(entry(gadgets, labels)))
	granted, other := gadgets.create(t, "", labels), gadgets.create(t, "", nil)
	outside := secrets.create(t, metav1.NamespaceDefault, labels)
	labelled := "?labelSelector=set%3D" + labels["set"]
	team.owner.awaitView(t, gadgets.all(), granted)
	team.owner.awaitView(t, secrets.all()+labelled)

	binding := cluster.GrantClusterWide(t, team.owner.Subject, reading(gadgets), reading(secrets), rule(namespaces, "get"))
	team.owner.awaitView(t, gadgets.all()+"?fieldSelector=metadata.name%3D"+other, other)
	team.owner.awaitView(t, secrets.all()+labelled, outside)
	awaitStatus(t, team.owner.User, gadgets.named(other), http.StatusOK)
	awaitStatus(t, team.owner.User, namespaces.named("kube-system"), http.StatusOK)
	harness.WantEqual(t, listKeys(t, team.owner.User, namespaces.all()), team.namespaces)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), binding))
	team.owner.awaitView(t, gadgets.all(), granted)
	team.owner.awaitView(t, secrets.all()+labelled)
}

func TestWritesAndSubresourcesAreNeverElevated(t *testing.T) {
	t.Parallel()
	labels := uniqueLabels()
	node := nodes.create(t, "", labels)
	team := newTeam(t, 0, withGrants(entry(kind{group: "*", resource: "*"}, labels)), func(tenant *v1beta2.Tenant) {
		tenant.Spec.NodeSelector = labels
		tenant.Spec.Owners[0].ProxySettings = []v1beta2.ProxyKindGrant{{
			Kind:       v1beta2.NodesProxy,
			Operations: []v1beta2.ProxyOperation{v1beta2.ListOperation, v1beta2.UpdateOperation, v1beta2.DeleteOperation},
		}}
	})
	team.owner.awaitView(t, nodes.all(), node)
	stored := string(get(t, team.owner.User, nodes.named(node)).body)

	cordon := request{method: http.MethodPatch, target: nodes.named(node), body: `{"spec":{"unschedulable":true}}`}
	for _, r := range []request{
		cordon,
		{method: http.MethodPut, target: nodes.named(node), body: stored},
		{method: http.MethodPost, target: nodes.all(), body: stored},
		{method: http.MethodDelete, target: nodes.named(node)},
		{method: http.MethodDelete, target: nodes.all() + "?labelSelector=set%3D" + labels["set"]},
		{method: http.MethodDelete, target: tenants.named(team.tenant.Name)},
		{method: http.MethodGet, target: nodes.named(node) + "/status"},
		{method: http.MethodGet, target: tenants.named(team.tenant.Name) + "/status"},
	} {
		harness.WantContains(t, send(t, team.owner.User, r).failure(t, http.StatusForbidden).Message,
			`User "`+team.owner.Subject.Name+`" cannot`)
	}

	cluster.GrantClusterWide(t, team.owner.Subject, rule(nodes, "patch"))
	harness.Eventually(t, func() error { return send(t, team.owner.User, cordon).is(http.StatusOK) })
}

func TestHiddenAndAbsentLookTheSame(t *testing.T) {
	t.Parallel()
	labels := uniqueLabels()
	team := newTeam(t, 0, withGrants(entry(gadgets, labels), entry(ingressClasses, labels)), func(tenant *v1beta2.Tenant) {
		tenant.Spec.NodeSelector = labels
	})
	for _, k := range []kind{gadgets, ingressClasses, nodes, namespaces, tenants} {
		hidden := k.create(t, "", nil)
		absent := hidden[:len(hidden)-1] + "x"
		for name, f := range forms {
			t.Run(k.resource+" as "+name, func(t *testing.T) {
				want := send(t, cluster.ClusterAdmin, f.request(k.named(absent), ""))
				harness.Must(t, want.is(http.StatusNotFound))
				forHidden := send(t, team.owner.User, f.request(k.named(hidden), ""))
				forAbsent := send(t, team.owner.User, f.request(k.named(absent), ""))

				harness.WantEqual(t, forHidden.code, want.code)
				harness.WantEqual(t, forAbsent.code, want.code)
				harness.WantEqual(t, normalized(t, forAbsent.body), normalized(t, want.body))
				harness.WantEqual(t, strings.ReplaceAll(string(forHidden.body), hidden, absent), string(forAbsent.body))
				for _, header := range []http.Header{forHidden.header, forAbsent.header} {
					header.Del("Date")
					header.Set("Audit-Id", strconv.FormatBool(header.Get("Audit-Id") != ""))
				}
				harness.WantEqual(t, forHidden.header, forAbsent.header)
			})
		}
	}
}
