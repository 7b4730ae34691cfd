package access_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
)

func TestFindings(t *testing.T) {
	with := func(edit func(*v1beta2.ClusterResource)) v1beta2.ProxyGrants {
		return entries(edited(entry("a=1"), edit))
	}
	volumesWith := func(operations ...v1beta2.ProxyOperation) v1beta2.ProxyGrants {
		return v1beta2.ProxyGrants{ProxySettings: []v1beta2.ProxyKindGrant{{Kind: v1beta2.PersistentVolumesProxy, Operations: operations}}}
	}
	operations := func(all ...v1beta2.ClusterResourceOperation) v1beta2.ProxyGrants {
		return with(func(e *v1beta2.ClusterResource) { e.Operations = all })
	}
	resources := func(all ...string) v1beta2.ProxyGrants {
		return with(func(e *v1beta2.ClusterResource) { e.Resources = all })
	}
	delegating := func(grants v1beta2.ProxyGrants) metav1.Object { return setting("oil-a", subjectOf(bob), grants) }
	const ownerEntry, confined = "spec.owners[0].clusterResources[0]", "spec.subjects[0].clusterResources[0] is confined"

	for name, c := range map[string]struct {
		settings access.Settings
		// The findings are those of other if there is one, and else those of the Tenant.
		owned v1beta2.ProxyGrants
		other metav1.Object
		want  string
	}{
		"a sound entry":         {owned: entries(entry("a=1"))},
		"a sound kind":          {owned: kinds(v1beta2.NodesProxy)},
		"an empty selector":     {owned: entries(entry("a=1"), entry()), want: "spec.owners[0].clusterResources[1] opens nothing: its selector is empty"},
		"an invalid selector":   {owned: entries(entry("c c=1", "b b=1", "a a=1", "d d=1")), want: ownerEntry + ` opens nothing: its selector is invalid: key: Invalid value: "a a"`},
		"no groups":             {owned: with(func(e *v1beta2.ClusterResource) { e.APIGroups = nil }), want: ownerEntry + " opens nothing: its apiGroups"},
		"no resources":          {owned: resources(), want: ownerEntry + " opens nothing: its resources"},
		"no read":               {owned: operations("Update"), want: ownerEntry + " opens nothing: its operations"},
		"a kind for a resource": {owned: resources("Node"), want: ownerEntry + " matches no served"},
		"a namespaced resource": {owned: resources("pods"), want: ownerEntry + " matches no served"},
		"a subresource":         {owned: resources("nodes/proxy"), want: ownerEntry + " matches no served"},
		"a write":               {owned: volumesWith("List", "Delete"), want: "spec.owners[0].proxySettings[0]: Update and Delete have no effect"},
		"no operation":          {owned: volumesWith(), want: "spec.owners[0].proxySettings[0] opens nothing: its operations lack List"},
		"no class policy":       {owned: kinds(v1beta2.StorageClassesProxy), want: "spec.owners[0].proxySettings[0] opens nothing: the Tenant has no policy"},
		"a kind, gate on":       {settings: access.Settings{Mode: access.ResourcesOnly}, owned: volumesWith("List"), want: "spec.owners[0].proxySettings[0] is switched off"},

		"a sound global entry":     {other: global(group("users"), entry("a=1"))},
		"a global entry, gate off": {settings: access.Settings{Mode: access.KindsOnly}, other: global(group("users"), entry("a=1")), want: "spec.rules[0].clusterResources[0] is switched off"},
		"an account as a User":     {other: global(v1beta2.Subject{Kind: v1beta2.UserOwner, Name: robot.Name}), want: "spec.rules[0]: User " + robot.Name + " matches no caller"},

		"a setting outside any Tenant":   {other: setting("plain", subjectOf(bob), entries()), want: "the namespace belongs to no Tenant"},
		"wider than the owner's":         {owned: entries(entry("a=1", "b=1")), other: delegating(entries(entry("a=1"))), want: confined},
		"narrower than the owner's":      {owned: entries(entry("a=1")), other: delegating(entries(entry("a=1", "b=1")))},
		"List where the owner has Get":   {owned: operations("Get"), other: delegating(operations("List")), want: confined},
		"more resources than the owner":  {owned: resources("nodes"), other: delegating(resources("*")), want: confined},
		"the Tenant's own objects":       {other: delegating(entries(entry(ofOil)))},
		"wider, but allowed to be wider": {settings: access.Settings{Unconfined: true}, other: delegating(entries(entry("a=1")))},
	} {
		t.Run(name, func(t *testing.T) {
			model := modelOf(c.settings, oil(c.owned), namespace("oil-a", "oil"))
			source := access.Source{Kind: access.TenantKind, Name: "oil"}
			if c.other != nil {
				set(model, c.other)
				// The Tenant comes first.
				source = model.Sources()[1]
			}
			// A message that followed the order of a map would rewrite the status for ever.
			for range 20 {
				findings := model.Findings(source, servedResources).Strings()
				if len(findings) != min(len(c.want), 1) || (c.want != "" && !strings.HasPrefix(findings[0], c.want)) {
					t.Fatalf("got %q, want %q", findings, c.want)
				}
			}
		})
	}
}

func TestInertEntriesNameTheGate(t *testing.T) {
	for mode, object := range map[v1beta2.GrantMode]metav1.Object{
		access.KindsOnly:     global(subjectOf(alice), entry("a=1")),
		access.ResourcesOnly: oil(kinds(v1beta2.NodesProxy)),
	} {
		inert := modelOf(access.Settings{Mode: mode}, object).InertEntries(alice, access.Nodes.WithVersion("v1"))
		if len(inert) != 1 || !strings.Contains(inert[0], "but it is switched off by the gate") {
			t.Errorf("mode %v: got %q", mode, inert)
		}
	}
}
