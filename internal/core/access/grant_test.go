package access_test

import (
	"fmt"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var modes = [3]v1beta2.GrantMode{access.Both, access.KindsOnly, access.ResourcesOnly}

const ofOil = v1beta2.TenantLabel + "=oil"

func TestWhatEachModeHonours(t *testing.T) {
	onNodes := func(labels ...string) *v1beta2.Tenant {
		pinned := oil(entries())
		pinned.Spec.NodeSelector = labelsOf(labels...)
		return pinned
	}
	withClasses := oil(kinds(v1beta2.StorageClassesProxy))
	withClasses.Spec.StorageClasses = &v1beta2.ClassPolicy{Default: "open"}
	delegated := func(grants v1beta2.ProxyGrants) []metav1.Object {
		return []metav1.Object{tenant("oil"), namespace("oil-a", "oil"), setting("oil-a", subjectOf(alice), grants)}
	}
	oldTenants := v1beta1.GroupVersion.WithResource("tenants")
	ofOldTenants := edited(entry("a=1"), func(e *v1beta2.ClusterResource) { e.APIGroups = []string{v1beta1.GroupVersion.String()} })
	updateOnly := v1beta2.ProxyGrants{ProxySettings: []v1beta2.ProxyKindGrant{{Kind: v1beta2.PersistentVolumesProxy, Operations: []v1beta2.ProxyOperation{v1beta2.UpdateOperation}}}}

	type objects = []metav1.Object
	for name, c := range map[string]struct {
		objects  objects
		resource schema.GroupVersionResource
		// shown is in the order of modes.
		shown [3]bool
	}{
		"an owner's entry":                    {objects{oil(entries(entry("a=1")))}, policies, [3]bool{true, true, true}},
		"a global entry":                      {objects{global(subjectOf(alice), entry("a=1"))}, namespaces, [3]bool{true, false, true}},
		"a delegated entry":                   {delegated(entries(entry("a=1"))), policies, [3]bool{true, false, true}},
		"a delegated entry, for namespaces":   {delegated(entries(entry("a=1"))), namespaces, [3]bool{true, true, true}},
		"a delegated entry, for Tenants":      {delegated(entries(entry("a=1"))), tenants, [3]bool{true, true, true}},
		"a delegated entry, at its version":   {delegated(entries(ofOldTenants)), oldTenants, [3]bool{true, true, true}},
		"a delegated entry, at another one":   {delegated(entries(ofOldTenants)), tenants, [3]bool{}},
		"volumes":                             {objects{oil(kinds(v1beta2.PersistentVolumesProxy))}, volumes, [3]bool{true, true, false}},
		"volumes of another Tenant":           {objects{tenant("gas", owner(subjectOf(alice), kinds(v1beta2.PersistentVolumesProxy)))}, volumes, [3]bool{}},
		"volumes without List":                {objects{oil(updateOnly)}, volumes, [3]bool{}},
		"delegated volumes":                   {delegated(kinds(v1beta2.PersistentVolumesProxy)), volumes, [3]bool{true, true, false}},
		"an allowed class":                    {objects{withClasses}, storageClasses, [3]bool{true, true, false}},
		"a class without a policy":            {objects{oil(kinds(v1beta2.StorageClassesProxy))}, storageClasses, [3]bool{}},
		"a selected node":                     {objects{onNodes("a=1")}, nodes, [3]bool{true, true, false}},
		"a node with part of the selector":    {objects{onNodes("a=1", "b=1")}, nodes, [3]bool{}},
		"a node without a selector":           {objects{onNodes()}, nodes, [3]bool{false, true, false}},
		"a node without a selector, by grant": {objects{oil(kinds(v1beta2.NodesProxy))}, nodes, [3]bool{true, true, false}},
	} {
		var shown [3]bool
		for i, mode := range modes {
			model := modelOf(access.Settings{Mode: mode, Unconfined: true}, c.objects...)
			shown[i] = listed(model, alice, c.resource, object("open", "a=1", ofOil)) != nil
		}
		expectEqual(t, name, c.shown, shown)
	}
}

func TestWhichReadsAreFiltered(t *testing.T) {
	granted := tenancy.Caller{Name: "granted"}
	for _, c := range []struct {
		caller   tenancy.Caller
		verb     string
		resource schema.GroupVersionResource
		// filtered is in the order of modes.
		filtered [3]bool
	}{
		{alice, access.Get, namespaces, [3]bool{true, true, true}},
		{alice, access.Get, tenants, [3]bool{true, true, true}},
		{alice, access.Get, storageClasses, [3]bool{true, true, false}},
		{alice, access.Get, access.NodeMetrics.WithVersion("v1beta1"), [3]bool{true, true, false}},
		{alice, access.Get, policies, [3]bool{}},
		{alice, access.List, policies, [3]bool{true, false, true}},
		{stranger, access.List, namespaces, [3]bool{}},
		{tenancy.Caller{}, access.List, namespaces, [3]bool{}},
		{granted, access.Get, policies, [3]bool{true, false, true}},
		{granted, access.List, namespaces, [3]bool{}},
	} {
		onlyPolicies := edited(entry("a=1"), func(e *v1beta2.ClusterResource) { e.Resources = []string{policies.Resource} })
		var filtered [3]bool
		for i, mode := range modes {
			_, filtered[i] = modelOf(access.Settings{Mode: mode}, global(subjectOf(granted), onlyPolicies)).ClusterView(c.caller, c.resource, c.verb)
		}
		expectEqual(t, fmt.Sprintf("%q: %s %s", c.caller.Name, c.verb, c.resource), c.filtered, filtered)
	}
}

func TestMembersSeeTheirTenantAndItsNamespaces(t *testing.T) {
	earlier, labelled := namespace("earlier", "oil"), namespace("labelled", "", ofOil)
	earlier.OwnerReferences[0].UID = "an earlier oil"
	all := []metav1.ObjectMeta{
		namespace("oil-a", "oil").ObjectMeta, namespace("uncached", "oil").ObjectMeta, namespace("gas-a", "gas").ObjectMeta, earlier.ObjectMeta, labelled.ObjectMeta,
	}
	model := modelOf(access.Settings{}, oil(entries()), tenant("gas"), namespace("oil-a", "oil"), namespace("gas-a", "gas"), earlier, labelled,
		setting("oil-a", subjectOf(stranger), entries()), setting("labelled", subjectOf(bob), entries()))

	for _, member := range []tenancy.Caller{alice, stranger} {
		expectEqual(t, "namespaces", []string{"oil-a", "uncached"}, listed(model, member, namespaces, all...))
		expectEqual(t, "Tenants", []string{"oil"}, listed(model, member, tenants, object("oil"), object("gas")))
		expectEqual(t, "candidates", []string{"oil-a"}, model.Candidates(member, pods))
		expectEqual(t, "works in Tenants", true, model.WorksInTenants(member))
	}
	expectEqual(t, "through a setting outside any Tenant", nil, listed(model, bob, namespaces, all...))
}

func TestGlobalSettingsGiveNoMembership(t *testing.T) {
	model := modelOf(access.Settings{}, tenant("global"), namespace("a", "global"), global(subjectOf(stranger), entry("a=1")))
	expectEqual(t, "Tenants", nil, listed(model, stranger, tenants, object("global")))
	expectEqual(t, "candidates", nil, model.Candidates(stranger, pods))
	expectEqual(t, "works in Tenants", false, model.WorksInTenants(stranger))
	expectEqual(t, "concerned", []bool{true, true, false}, []bool{model.Concerns(stranger), model.Concerns(alice), model.Concerns(robot)})
}

func TestAProxySettingOnlyDelegates(t *testing.T) {
	objects := []metav1.ObjectMeta{
		object("own", "asked=1", ofOil), object("given", "asked=1", "given=1"), object("by-name", "asked=1", "get=1"),
		object("global", "asked=1", "global=1"), object("foreign", "asked=1", v1beta2.TenantLabel+"=gas"), object("unasked", "given=1", ofOil),
	}
	getOnly := edited(entry("get=1"), func(e *v1beta2.ClusterResource) {
		e.Operations = []v1beta2.ClusterResourceOperation{v1beta2.ClusterResourceGet}
	})
	for _, c := range []struct {
		unconfined bool
		verb       string
		want       []string
	}{
		{false, access.List, []string{"own", "given"}},
		{false, access.Get, []string{"own", "given", "by-name"}},
		{true, access.List, []string{"own", "given", "by-name", "global", "foreign"}},
	} {
		model := modelOf(access.Settings{Unconfined: c.unconfined},
			oil(entries(entry("given=1"), getOnly)), tenant("gas", owner(subjectOf(alice), entries(entry("asked=1")))),
			global(subjectOf(alice), entry("global=1")), namespace("oil-a", "oil"), setting("oil-a", subjectOf(bob), entries(entry("asked=1"))))
		view, _ := model.ClusterView(bob, policies, c.verb)
		expectEqual(t, fmt.Sprintf("%+v", c), c.want, shownBy(view, objects))
		expectEqual(t, "origins", []string{"ProxySetting/oil-a/setting spec.subjects[0].clusterResources[0]"}, view.Origins())
	}
}

func TestDelegatedKindsAreConfinedToo(t *testing.T) {
	for name, c := range map[string]struct {
		owned v1beta2.ProxyGrants
		want  []string
	}{
		"the owner has no such grant": {},
		"the owner has the same one":  {kinds(v1beta2.NodesProxy), []string{"open", "other"}},
		"the owner has an entry":      {entries(entry("a=1")), []string{"open"}},
	} {
		model := modelOf(access.Settings{}, oil(c.owned), namespace("oil-a", "oil"), setting("oil-a", subjectOf(bob), kinds(v1beta2.NodesProxy)))
		expectEqual(t, name, c.want, listed(model, bob, nodes, open, object("other")))
	}
}

func TestRulesNameRealResourcesAndOnlyReads(t *testing.T) {
	rule := func(resource schema.GroupResource, verbs ...string) authorizationv1.ResourceRule {
		return authorizationv1.ResourceRule{Verbs: verbs, APIGroups: []string{resource.Group}, Resources: []string{resource.Resource}}
	}
	core := edited(entry("a=1"), func(e *v1beta2.ClusterResource) {
		e.APIGroups, e.Operations = []string{"/*"}, []v1beta2.ClusterResourceOperation{v1beta2.ClusterResourceGet}
	})
	model := modelOf(access.Settings{}, oil(entries(core)))
	expectEqual(t, "an owner", []authorizationv1.ResourceRule{
		rule(access.NodeMetrics, "get"), rule(access.Namespaces, "get", "list", "watch"), rule(access.Nodes, "get"),
		rule(tenants.GroupResource(), "get", "list", "watch"), rule(volumes.GroupResource(), "get"),
	}, model.Rules(alice, servedResources))
	expectEqual(t, "a user without a Tenant", []authorizationv1.ResourceRule{rule(access.Namespaces, "list", "watch")}, model.Rules(bob, servedResources))
	expectEqual(t, "an outsider", nil, model.Rules(stranger, servedResources))
}
