package access_test

import (
	"reflect"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const changesPerCase = 15

// viewsOf returns a caller's views, keyed by verb and resource, and which of them are filtered.
func viewsOf(model *access.Model, caller tenancy.Caller) (views map[string]access.View, filtered map[string]bool) {
	views, filtered = map[string]access.View{}, map[string]bool{}
	for _, resource := range []schema.GroupVersionResource{namespaces, tenants, nodes, volumes, storageClasses, policies} {
		for _, verb := range []string{access.Get, access.List} {
			read := verb + " " + resource.Resource
			views[read], filtered[read] = model.ClusterView(caller, resource, verb)
		}
	}
	return views, filtered
}

// answers is all that a model says about one caller.
type answers struct {
	Cluster struct {
		Concerned, InTenants, AllowedEverywhere bool
		Filtered                                map[string]bool
		Shown                                   map[string][]string
		Fingerprints                            map[string]string
	}
	Candidates, Listed, AllowedIn []string
}

func answersOf(model *access.Model) []answers {
	all := make([]answers, len(callers))
	for i, caller := range callers {
		cluster := &all[i].Cluster
		cluster.Concerned, cluster.InTenants = model.Concerns(caller), model.WorksInTenants(caller)
		cluster.AllowedEverywhere = len(model.AllowedIn(caller, listPods, []string{"anywhere"})) > 0
		views, filtered := viewsOf(model, caller)
		cluster.Filtered, cluster.Shown, cluster.Fingerprints = filtered, map[string][]string{}, map[string]string{}
		for read, view := range views {
			cluster.Shown[read], cluster.Fingerprints[read] = shownBy(view, samples), view.Fingerprint()
		}
		all[i].Candidates, all[i].AllowedIn = model.Candidates(caller, pods), model.AllowedIn(caller, listPods, namespaceNames)
		all[i].Listed = model.AllowedIn(caller, listPods, all[i].Candidates)
	}
	return all
}

func findingsOf(model *access.Model) map[access.Source][]string {
	findings := map[access.Source][]string{}
	for _, source := range model.Sources() {
		findings[source] = model.Findings(source, servedResources).Strings()
	}
	return findings
}

func TestAnUpdatedModelEqualsOneBuiltAfresh(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		for range changesPerCase {
			c.change(t)
		}
		fresh := c.rebuilt(t, func(metav1.Object) {})
		expectEqual(t, "answers", answersOf(fresh), answersOf(c.Model))
		expectEqual(t, "findings", findingsOf(fresh), findingsOf(c.Model))
	})
}

func TestWhoeverGetsAnotherAnswerGetsAnotherRevision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		before := answersOf(c.Model)
		for range changesPerCase {
			latest := c.Latest()
			c.change(t)
			after := answersOf(c.Model)
			for i, caller := range callers {
				if c.RevisionOf(caller, false) <= latest && !reflect.DeepEqual(before[i].Cluster, after[i].Cluster) {
					expectEqual(t, caller.Name+" kept its revision, but not its cluster-wide answers", before[i], after[i])
				}
				if c.RevisionOf(caller, true) <= latest && !slices.Equal(before[i].Listed, after[i].Listed) {
					expectEqual(t, caller.Name+" kept its revision, but not its view across namespaces", before[i], after[i])
				}
				if c.RightsRevisionOf(caller) <= latest && !reflect.DeepEqual(before[i], after[i]) {
					expectEqual(t, caller.Name+" kept its revision, but not its answers", before[i], after[i])
				}
			}
			before = after
		}
	})
}

func TestTheObserverHearsOfEveryChangeOfFindings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		before := findingsOf(c.Model)
		for range changesPerCase {
			c.change(t)
			after := findingsOf(c.Model)
			for source, findings := range after {
				if earlier, known := before[source]; !c.observed[source] && (!known || !slices.Equal(earlier, findings)) {
					t.Fatalf("the findings of %s went from %q to %q unreported", source, earlier, findings)
				}
			}
			before = after
		}
	})
}

// entriesIn returns each list of entries in an object.
func entriesIn(object metav1.Object) (lists []*[]v1beta2.ClusterResource) {
	switch object := object.(type) {
	case *v1beta2.Tenant:
		for i := range object.Spec.Owners {
			lists = append(lists, &object.Spec.Owners[i].ClusterResources)
		}
	case *v1beta1.ProxySetting:
		lists = append(lists, &object.Spec.Subjects[0].ClusterResources)
	case *v1beta1.GlobalProxySettings:
		lists = append(lists, &object.Spec.Rules[0].ClusterResources)
	}
	return lists
}

func TestAddingAGrantNeverHides(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		before, after := answersOf(c.Model), answersOf(c.rebuilt(t, func(object metav1.Object) {
			for _, list := range entriesIn(object) {
				*list = slices.Insert(*list, rapid.IntRange(0, len(*list)).Draw(t, "place"), rapid.SliceOfN(anyEntry, 0, 1).Draw(t, "added")...)
			}
			if tenant, isTenant := object.(*v1beta2.Tenant); isTenant {
				tenant.Spec.Owners = append(tenant.Spec.Owners, owner(anySubject.Draw(t, "subject"), drawGrants(t)))
			}
		}))
		for i, caller := range callers {
			for read, shown := range before[i].Cluster.Shown {
				lost := slices.DeleteFunc(shown, func(name string) bool { return slices.Contains(after[i].Cluster.Shown[read], name) })
				expectEqual(t, caller.Name+" lost objects in "+read, nil, lost)
			}
		}
	})
}

func TestTheOrderOfGrantsIsIrrelevant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		reversed := c.rebuilt(t, func(object metav1.Object) {
			for _, list := range entriesIn(object) {
				slices.Reverse(*list)
			}
			if tenant, isTenant := object.(*v1beta2.Tenant); isTenant {
				slices.Reverse(tenant.Spec.Owners)
			}
		})
		expectEqual(t, "answers", answersOf(c.Model), answersOf(reversed))
	})
}

func TestASelectorNeverExcludesAShownObject(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		for _, caller := range callers {
			views, _ := viewsOf(c.Model, caller)
			for read, view := range views {
				selector, err := labels.Parse(view.Selector())
				if err != nil {
					t.Fatalf("%s: %v", read, err)
				}
				for _, sample := range samples {
					if view.Shows(&sample) && (view.Empty() || !selector.Matches(labels.Set(sample.Labels))) {
						t.Fatalf("%s shows %s, although it is empty (%t) or selects %q", read, sample.Name, view.Empty(), selector)
					}
				}
			}
		}
	})
}

func TestChangesAndFingerprintsMissNoDifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, caller := drawCluster(t), oneOf(t, "caller", callers...)
		before, _ := viewsOf(c.Model, caller)
		for range changesPerCase {
			c.change(t)
			after, _ := viewsOf(c.Model, caller)
			for read, view := range after {
				for _, sample := range samples {
					differs := view.Shows(&sample) != before[read].Shows(&sample)
					if differs && (!view.Changes(before[read]).Shows(&sample) || view.Fingerprint() == before[read].Fingerprint()) {
						t.Fatalf("%s: the change of %s went unnoticed", read, sample.Name)
					}
				}
			}
			before = after
		}
	})
}
