package filtering

import (
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func entries(all ...v1beta2.ClusterResource) v1beta2.ProxyGrants {
	return v1beta2.ProxyGrants{ClusterResources: all}
}

// wideOpen is an entry for every cluster-scoped object there is.
func wideOpen() v1beta2.ClusterResource {
	wide := entry(kind{group: "*", resource: "*"}, nil)
	wide.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "unused", Operator: metav1.LabelSelectorOpDoesNotExist}}
	return wide
}

func TestAProxySettingMakesAMember(t *testing.T) {
	t.Parallel()
	team, guest := newTeam(t, 2), newCaller(t)
	secret := secrets.create(t, team.namespaces[0], nil)
	delegate(t, metav1.NamespaceDefault, guest.Subject, entries(wideOpen()))
	setting := delegate(t, team.namespaces[1], guest.Subject, v1beta2.ProxyGrants{})

	guest.awaitView(t, namespaces.all(), team.namespaces...)
	harness.WantEqual(t, firstColumn(t, guest.User, "get", "tenants"), []string{team.tenant.Name})
	harness.WantEqual(t, listKeys(t, guest.User, secrets.all()), nil)
	get(t, guest.User, secrets.named(secret)).failure(t, http.StatusForbidden)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), setting))
	guest.awaitView(t, namespaces.all())
}

func TestAProxySettingOnlyDelegates(t *testing.T) {
	t.Parallel()
	owned, byName, global := uniqueLabels(), uniqueLabels(), uniqueLabels()
	class := ingressClasses.create(t, "", nil)
	team := newTeam(t, 1, withGrants(entry(gadgets, owned), entry(gadgets, byName, v1beta2.ClusterResourceGet)), withIngressClass(class))
	grant(t, team.owner.Subject, entry(gadgets, global))
	ownersGadget, tenantsGadget := gadgets.create(t, "", owned), gadgets.create(t, "", pairs{harness.TenantLabel: team.tenant.Name})
	namedGadget, globalGadget := gadgets.create(t, "", byName), gadgets.create(t, "", global)
	team.owner.awaitView(t, gadgets.all(), ownersGadget, globalGadget)

	guest := newCaller(t)
	delegate(t, team.namespaces[0], guest.Subject, v1beta2.ProxyGrants{
		ClusterResources: []v1beta2.ClusterResource{wideOpen()}, ProxySettings: listing(v1beta2.IngressClassesProxy, v1beta2.NodesProxy),
	})
	nodes.create(t, "", nil)
	guest.awaitView(t, gadgets.all(), ownersGadget, tenantsGadget)
	harness.Must(t, get(t, guest.User, gadgets.named(namedGadget)).is(http.StatusOK))
	get(t, guest.User, gadgets.named(globalGadget)).failure(t, http.StatusNotFound)
	harness.WantEqual(t, listKeys(t, guest.User, namespaces.all()), team.namespaces)
	harness.WantEqual(t, listKeys(t, guest.User, tenants.all()), []string{team.tenant.Name})
	harness.WantEqual(t, listKeys(t, guest.User, nodes.all()), nil)
	harness.WantEqual(t, listKeys(t, guest.User, ingressClasses.all()), nil)

	cluster.EditTenant(t, team.tenant, func() {
		team.tenant.Spec.Owners[0].ProxyGrants = v1beta2.ProxyGrants{ProxySettings: listing(v1beta2.IngressClassesProxy)}
	})
	guest.awaitView(t, ingressClasses.all(), class)
	guest.awaitView(t, gadgets.all(), tenantsGadget)
}

func TestARepeatedSubjectKeepsAllItsEntries(t *testing.T) {
	t.Parallel()
	first, second := uniqueLabels(), uniqueLabels()
	team, guest := newTeam(t, 1, withGrants(entry(gadgets, first), entry(gadgets, second))), newCaller(t)
	want := []string{gadgets.create(t, "", first), gadgets.create(t, "", second)}
	setting := delegate(t, team.namespaces[0], guest.Subject, entries(entry(gadgets, first)))
	guest.awaitView(t, gadgets.all(), want[0])

	harness.Must(t, cluster.ClusterAdmin.Edit(t, setting, func() {
		setting.Spec.Subjects = append(setting.Spec.Subjects,
			v1beta1.ProxySubject{Subject: guest.Subject, ProxyGrants: entries(entry(gadgets, second))})
	}))
	guest.awaitView(t, gadgets.all(), want...)
}
