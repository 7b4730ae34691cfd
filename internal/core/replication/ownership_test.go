package replication_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
)

func TestFieldManagers(t *testing.T) {
	id := item("0/raw-0", true).ItemID
	first, second := global(""), local("")
	first.Name, second.Namespace, second.Name = "pull-secrets", "solar-system", "settings"
	if got := first.FieldManager(id) + " " + second.FieldManager(id); got != "32jvux6bbvgr0/b/oil/0/raw-0/ 3sqzjbetkw6tp/b/oil/0/raw-0/" {
		t.Error(got)
	}
	id.Namespace, id.Tenant = strings.Repeat("n", 63), strings.Repeat("t", 63)
	other := id
	other.Origin = "0/raw-1"
	if got := first.FieldManager(id); len(got) > 128 || got == first.FieldManager(other) {
		t.Errorf("a long name became %q", got)
	}
}

func TestClaim(t *testing.T) {
	own, adopt, now := local("").FieldManager(item("replica", true).ItemID), `settings: {adopt: true}`, metav1.Now()
	for name, c := range map[string]struct {
		spec            string
		found           replication.Existing
		tracked, yields bool
		created         bool
		refusal         string
	}{
		"absent":                     {created: true},
		"labelled":                   {found: replication.Existing{Object: stored(madeByUs)}, created: true},
		"with the legacy label":      {found: replication.Existing{Object: stored(pairs{replication.LegacyLabel: ""})}, created: true},
		"ours, stripped of labels":   {found: replication.Existing{Object: stored(nil, own)}, tracked: true, created: true},
		"a stranger took the name":   {found: replication.Existing{Object: stored(nil)}, tracked: true, refusal: "adopt"},
		"adopted":                    {spec: adopt, found: replication.Existing{Object: stored(nil, own)}},
		"a copy that yields":         {spec: adopt, found: replication.Existing{Object: stored(nil)}, yields: true, refusal: "adopt"},
		"generated from a Tenant":    {spec: adopt, found: replication.Existing{Object: stored(pairs{v1beta2.ManagedByLabel: "controller"})}, refusal: "generated"},
		"being deleted":              {found: replication.Existing{Object: &metav1.ObjectMeta{Labels: madeByUs, DeletionTimestamp: &now}}, refusal: "being deleted"},
		"another TenantResource's":   {found: replication.Existing{Object: stored(madeByUs), Others: []replication.Replication{tracking(local(""), item("", true))}}, created: true},
		"a GlobalTenantResource's":   {found: replication.Existing{Object: stored(madeByUs), Others: []replication.Replication{tracking(global(""), item("", true))}}, refusal: "global"},
		"only adopted by global one": {spec: adopt, found: replication.Existing{Object: stored(nil), Others: []replication.Replication{tracking(global(""), item("", false))}}},
	} {
		wanted := item("replica", c.tracked)
		task := &replication.Task{Key: replication.KeyOf(wanted), Wanted: []replication.Item{{ProcessedItem: wanted, SkipIfForeign: c.yields}}}
		if created, err := local(c.spec).CheckOwnership(task, c.found); created != c.created || !says(err, c.refusal) {
			t.Errorf("%s: got %t and %v", name, created, err)
		}
	}
}

func TestDispose(t *testing.T) {
	id := item("replica", true).ItemID
	own, sharer, keep := global("").FieldManager(id), tracking(local(""), item("replica", true)), `pruningOnDelete: false`
	for name, c := range map[string]struct {
		spec    string
		created bool
		object  *metav1.ObjectMeta
		want    replication.Pruning
	}{
		"created":                  {"", true, stored(madeByUs, own), replication.Pruning{Delete: true}},
		"adopted":                  {"", false, stored(nil, own), replication.Pruning{RemoveFields: []v1beta2.ItemID{id}, RemoveOwner: true, RemoveLabel: true}},
		"kept":                     {keep, true, stored(madeByUs, own), replication.Pruning{RemoveOwner: true, RemoveLabel: true}},
		"shared":                   {"", true, stored(madeByUs, own, sharer.FieldManager(id)), replication.Pruning{RemoveFields: []v1beta2.ItemID{id}, RemoveOwner: true}},
		"gone":                     {"", true, nil, replication.Pruning{}},
		"a stranger took the name": {"", true, stored(nil), replication.Pruning{}},
	} {
		stale := item("replica", c.created)
		task := &replication.Task{Key: replication.KeyOf(stale), Stale: []v1beta2.ProcessedItem{stale}}
		got := global(c.spec).PlanPruning(task, replication.Existing{Object: c.object, Others: []replication.Replication{sharer}}, false)
		if difference := cmp.Diff(c.want, got); difference != "" {
			t.Errorf("%s: %s", name, difference)
		}
	}
}

func TestOnlyAFormerItemIsOverruled(t *testing.T) {
	subject, wanted := local(""), item("0/raw-0", true)
	task := &replication.Task{Wanted: []replication.Item{{ProcessedItem: wanted}}}
	for manager, want := range map[string]bool{
		subject.FieldManager(item("0/raw-1", true).ItemID): true, subject.FieldManager(wanted.ItemID): false,
		global("").FieldManager(wanted.ItemID): false, "kubectl": false,
	} {
		conflict := metav1.StatusCause{Type: metav1.CauseTypeFieldManagerConflict, Message: fmt.Sprintf("conflict with %q", manager)}
		if got := subject.ConflictsOnlyWithItself(task, []metav1.StatusCause{conflict}); got != want {
			t.Errorf("%s: got %t", manager, got)
		}
	}
}

func TestAnEditDeletesExactlyWhatItNoLongerNames(t *testing.T) {
	layouts := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(strings.Fields("p q r s t")), 0, 4), 0, 3)
	spell := func(layout [][]string) replication.Replication {
		var entries []string
		for _, names := range layout {
			var items []string
			for _, name := range names {
				items = append(items, rawMap(name, ""))
			}
			entries = append(entries, `{rawItems: [`+strings.Join(items, ",")+`]}`)
		}
		return local(`resources: [` + strings.Join(entries, ",") + `]`)
	}
	rapid.Check(t, func(t *rapid.T) {
		first, second := layouts.Draw(t, "before"), layouts.Draw(t, "after")
		after := spell(second)
		for _, item := range spell(first).Plan(t.Context(), oil(), cluster{}).Items {
			item.Status.Created = true
			after.Status.ProcessedItems = append(after.Status.ProcessedItems, item.ProcessedItem)
		}
		tasks := after.Tasks(after.Plan(t.Context(), oil(), cluster{}), everywhere)
		if names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(append(first, second...)...)))); len(tasks) != 2*len(names) {
			t.Fatalf("%d tasks for %v in two namespaces", len(tasks), names)
		}
		for _, task := range tasks {
			named := slices.Contains(slices.Concat(second...), task.Key.Name)
			if after.PlanPruning(task, replication.Existing{Object: stored(madeByUs)}, false).Delete == named {
				t.Fatalf("%s is named: %t", task.Key, named)
			}
			if got := after.PlanPruning(task, replication.Existing{Object: stored(nil, "kubectl")}, true); !cmp.Equal(got, replication.Pruning{}) {
				t.Fatalf("a foreign %s gets %+v", task.Key, got)
			}
		}
	})
}

func TestDataIsPrunedOnlyOnRequest(t *testing.T) {
	for kind, spared := range map[string]bool{"PersistentVolumeClaim": true, "Namespace": true, "PersistentVolume": true, "Secret": false} {
		for _, asked := range []string{"", "false", "true"} {
			subject, stale := global(""), item("replica", true)
			subject.Annotations, stale.Kind = pairs{v1beta2.PruneDataAnnotation: asked}, kind
			task := &replication.Task{Key: replication.KeyOf(stale), Stale: []v1beta2.ProcessedItem{stale}}
			got := subject.PlanPruning(task, replication.Existing{Object: stored(madeByUs, subject.FieldManager(stale.ItemID))}, false)
			owners := subject.OwnedManifest(replication.Item{ProcessedItem: stale, Manifest: &unstructured.Unstructured{}}).GetOwnerReferences()
			if deletes := !spared || asked == "true"; got.Delete != deletes || len(got.RemoveFields) > 0 || (len(owners) > 0) != deletes {
				t.Errorf("a %s under %q gets %+v, and the owners %v", kind, asked, got, owners)
			}
		}
	}
}

func TestOnlyWhatLosesNothingIsRecreated(t *testing.T) {
	writtenBy := func(manager, fields string) replication.Existing {
		return replication.Existing{Object: &metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Manager: manager, FieldsV1: metav1.NewFieldsV1(fields)}}}}
	}
	own := writtenBy(local("").FieldManager(item("", true).ItemID), `{"f:data":{}}`)
	for name, c := range map[string]struct {
		group, kind string
		adopted     bool
		found       replication.Existing
		want        bool
	}{
		"a binding":                   {group: "rbac.authorization.k8s.io", kind: "RoleBinding", found: own, want: true},
		"a Secret":                    {kind: "Secret", found: own, want: true},
		"one with a stranger's label": {kind: "Secret", found: writtenBy("other", `{"f:metadata":{}}`), want: true},
		"one with a stranger's data":  {kind: "Secret", found: writtenBy("other", `{"f:data":{}}`)},
		"an adopted one":              {kind: "ConfigMap", adopted: true, found: own},
		"one that another one shares": {kind: "ConfigMap", found: replication.Existing{Object: own.Object, Others: []replication.Replication{global("")}}},
		"a claim":                     {kind: "PersistentVolumeClaim", found: own},
	} {
		wanted := item("", !c.adopted)
		wanted.Group, wanted.Kind = c.group, c.kind
		task := &replication.Task{Key: replication.KeyOf(wanted), Wanted: []replication.Item{{ProcessedItem: wanted}}}
		if got := local("").MayRecreate(task, c.found); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
