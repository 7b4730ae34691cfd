package access_test

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/served"
)

var clusterScoped = []schema.GroupVersionResource{namespaces, tenants, nodes, volumes, storageClasses, policies}

// opened returns each read of a sample that opens allows.
func opened(opens func(schema.GroupVersionResource, string, *metav1.ObjectMeta) bool) (reads []string) {
	for _, resource := range clusterScoped {
		for _, verb := range []string{access.Get, access.List} {
			for _, object := range samples {
				if opens(resource, verb, &object) {
					reads = append(reads, verb+" "+resource.Resource+" "+object.Name)
				}
			}
		}
	}
	return reads
}

func openedBy(entitlements []access.Entitlement) []string {
	return opened(func(resource schema.GroupVersionResource, verb string, object *metav1.ObjectMeta) bool {
		return slices.ContainsFunc(entitlements, func(e access.Entitlement) bool { return e.Opens(resource, verb, object) })
	})
}

// drawDelegation has wildcards that overlap in part, which the other generators lack.
func drawDelegation(t *rapid.T) *cluster {
	c := drawCluster(t)
	grants := func() v1beta2.ProxyGrants {
		drawn := drawGrants(t)
		for i := range drawn.ClusterResources {
			drawn.ClusterResources[i].APIGroups = []string{oneOf(t, "pattern", "*", "k*", "s*", "*.io", "*.k8s.io", "*/v1", "*.io/v1beta*", "/v1", "*/*/*")}
		}
		return drawn
	}
	c.store(edited(oil(grants()), func(tenant **v1beta2.Tenant) {
		(*tenant).Spec.StorageClasses = &v1beta2.ClassPolicy{Default: "fast"}
		(*tenant).Spec.StorageClasses.Allowed, (*tenant).Spec.StorageClasses.AllowedRegex = []string{"oil"}, oneOf(t, "names", "", "^.a")
	}))
	c.store(namespace("oil-a", "oil"))
	c.store(setting("oil-a", subjectOf(bob), grants()))
	return c
}

func TestEntitlementsOpenExactlyWhatTheirGrantDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawDelegation(t)
		for _, grant := range c.GrantsOf(c.Holders()...) {
			if want, got := opened(grant.Opens), openedBy(grant.Entitlements(served.New(servedResources))); !slices.Equal(want, got) {
				expectEqual(t, grant.Origin(), want, got)
			}
		}
	})
}

func TestBeyondLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawDelegation(t)
		var own, others []access.Entitlement
		for _, grant := range c.GrantsOf(c.Holders()...) {
			side := oneOf(t, "side", &own, &others)
			*side = append(*side, grant.Entitlements(served.New(servedResources))...)
		}
		expectEqual(t, "what both open", openedBy(slices.Concat(own, others)), openedBy(slices.Concat(access.Beyond(own, others), others)))
		expectEqual(t, "entitlements beyond themselves", 0, len(access.Beyond(own, own)))
	})
}

func TestAGrantDecidesByNameOnlyWhereLabelsCannotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawDelegation(t)
		for _, grant := range c.GrantsOf(c.Holders()...) {
			for _, object := range samples {
				opens, decided := false, true
				if grant.Opens(storageClasses, access.Get, nil) {
					opens, decided = grant.OpensName(storageClasses, access.Get, object.Name)
				}
				if decided && opens != grant.Opens(storageClasses, access.Get, &object) {
					t.Fatalf("%s: by the name %s alone, opens is wrongly %t", grant.Origin(), object.Name, opens)
				}
			}
		}
	})
}

func TestEntitlementsAreWordedOneWay(t *testing.T) {
	many := make([]string, 300)
	for i := range many {
		many[i] = fmt.Sprint(i)
	}
	for name, test := range map[string]struct {
		group, resource string
		selector        *metav1.LabelSelector
		want            []string
	}{
		"the only version":      {"kyverno.io/v1", "clusterpolicies", entry("a=1").Selector, []string{"list clusterpolicies.kyverno.io with a=1"}},
		"another version":       {"kyverno.io/v2", "*", entry("a=1").Selector, []string{"list any cluster-scoped object of kyverno.io at v2 with a=1"}},
		"several values":        {"", "nodes", term("a", metav1.LabelSelectorOpIn, "2", "1"), []string{"list nodes with a=1", "list nodes with a=2"}},
		"a namespaced resource": {"", "pods", entry("a=1").Selector, nil},
		"a subresource":         {"", "nodes/proxy", entry("a=1").Selector, nil},
		"a qualified resource":  {"", "storageclasses.storage.k8s.io", entry("a=1").Selector, nil},
		"a contradiction": {"", "nodes", edited(term("a", metav1.LabelSelectorOpDoesNotExist), func(s **metav1.LabelSelector) {
			(*s).MatchLabels = labelsOf("a=1")
		}), nil},
		"an implied term": {"", "nodes", edited(term("a", metav1.LabelSelectorOpExists), func(s **metav1.LabelSelector) {
			(*s).MatchLabels = labelsOf("a=1")
		}), []string{"list nodes with a=1"}},
	} {
		declared := v1beta2.ClusterResource{APIGroups: []string{test.group}, Resources: []string{test.resource}, Selector: test.selector}
		var got []string
		for _, entitlement := range modelOf(access.Settings{}, global(group("team"), declared)).GrantsOf(group("team"))[0].Entitlements(served.New(servedResources)) {
			got = append(got, entitlement.String())
		}
		expectEqual(t, name, test.want, got)
	}

	long := edited(entry(), func(e *v1beta2.ClusterResource) { e.Selector = term("a", metav1.LabelSelectorOpIn, many...) })
	grant := modelOf(access.Settings{}, global(group("team"), long)).GrantsOf(group("team"))[0]
	whole := grant.Entitlements(served.New(servedResources))
	expectEqual(t, "entitlements of a very long list of values", 1, len(whole))
	expectEqual(t, "what it opens", opened(grant.Opens), openedBy(whole))
}
