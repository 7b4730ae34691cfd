package query_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/test/scenario"
)

func TestDiff(t *testing.T) {
	const robot = "system:serviceaccount:oil-a:robot"
	ownedBy := func(kind string) string {
		return document("capsule.clastix.io/v1beta2", "Tenant", "name: oil", "spec: {permissions: {}, owners: [{kind: "+kind+", name: '"+robot+"', "+
			"clusterRoles: [capsule-namespace-provisioner, capsule-namespace-deleter]}]}")
	}
	account := func(labels string) string {
		return document("v1", "ServiceAccount", "name: robot, namespace: oil-a, labels: {"+labels+"}", "")
	}
	tiered, plain, a := grant("storageclasses", "matchLabels: {tier: a}"), oil("", ""), namespace("oil-a", "")
	for name, test := range map[string]struct {
		both, before, after []string
		want                []string
	}{
		"a demotion names both roles": {nil, []string{oil("clusterRoles: [admin]", "")}, []string{oil("clusterRoles: [view]", "")},
			[]string{"- ann oil | ClusterRole/admin", "+ ann oil | ClusterRole/view"}},
		"an unknown role": {nil, []string{oil("clusterRoles: [admin]", "")}, []string{oil("clusterRoles: [admin, mystery]", "")},
			[]string{"+ ann oil | ClusterRole/mystery"}},
		"a rule": {[]string{oil("clusterRoles: [r]", "")}, []string{role("r", "resources: [pods], verbs: [get]")},
			[]string{role("r", "resources: [pods, secrets], verbs: [get]")}, []string{"+ ann oil | get secrets"}},
		"a binding of a role that is held throughout the Tenant": {[]string{plain, a}, nil, []string{binding("oil-a", "edit", "ann")}, nil},
		"a binding elsewhere": {[]string{plain, a}, nil, []string{binding("other", "edit", "ann")}, []string{"+ ann other | ClusterRole/edit"}},
		"a binding made cluster-wide": {nil, []string{binding("other", "view", "bob")}, []string{binding("", "view", "bob")},
			[]string{"+ bob | ClusterRole/view"}},
		"a namespace's cordon": {[]string{plain}, []string{a}, []string{namespace("oil-a", `projectcapsule.dev/cordoned: "true"`)},
			[]string{"- oil oil-a | writes by tenant users, which a cordon stops"}},
		"a cordon widened to the Tenant": {nil, []string{plain, namespace("oil-a", `projectcapsule.dev/cordoned: "true"`)},
			[]string{oil("", "cordoned: true"), a}, []string{"- oil | writes by tenant users, which a cordon stops"}},
		"a quota with room": {[]string{a}, []string{plain}, []string{oil("", "namespaceOptions: {quota: 2}")}, nil},
		"a full quota": {[]string{a}, []string{plain}, []string{oil("", "namespaceOptions: {quota: 1}")},
			[]string{"- oil | room for another namespace"}},
		"a required label": {nil, []string{plain}, []string{oil("", "namespaceOptions: {requiredMetadata: {labels: {env: prod}}}")},
			[]string{`- oil | new namespaces without metadata.labels[env], which is required, with a value matching "prod"`}},
		"an object's label": {[]string{oil(tiered, "")}, []string{class("tier: b")}, []string{class("tier: a")},
			[]string{`+ ann | list storageclasses.storage.k8s.io "fast"`}},
		"a new object that a grant opens": {[]string{oil(tiered, "")}, nil, []string{class("tier: a")}, []string{`+ ann | list storageclasses.storage.k8s.io "fast"`}},
		"a new object that none opens":    {[]string{oil(tiered, "")}, nil, []string{class("tier: b")}, nil},
		"an owning account spelled as a user, which the proxy does not take for it": {nil, []string{ownedBy("ServiceAccount")}, []string{ownedBy("User")},
			[]string{"- " + robot + " oil | list the Tenant and its namespaces"}},
		"the promotion of an owner": {[]string{configuration("allowServiceAccountPromotion: true"), ownedBy("ServiceAccount"), a},
			[]string{account("")}, []string{account(`owner.projectcapsule.dev/promote: "true"`)},
			[]string{"+ " + robot + " | tenant user, who may create namespaces in the Tenants that it owns"}},
		"an administrator": {[]string{plain}, []string{configuration("")}, []string{configuration("administrators: [{kind: User, name: root}]")},
			[]string{"+ root | administrator of every Tenant", "+ root oil | ClusterRole/capsule-namespace-deleter"}},
	} {
		before, after := worldOf(t, slices.Concat(test.both, test.before)...), worldOf(t, slices.Concat(test.both, test.after)...)
		forwards, backwards := query.Diff(before, after), query.Diff(after, before)
		expect(t, name, lines(forwards), test.want)
		expect(t, name+", undone", backwards, query.Difference{Added: forwards.Removed, Removed: forwards.Added})
	}
}

// graft returns a value with one part, at any depth, replaced by the same part of another.
func graft(random *rand.Rand, value, donor any) any {
	if random.IntN(8) == 0 {
		return donor
	}
	switch own := value.(type) {
	case map[string]any:
		theirs, _ := donor.(map[string]any)
		all := maps.Clone(own)
		maps.Copy(all, theirs)
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool { return reflect.DeepEqual(own[key], theirs[key]) })
		// The fields of a subject or a selector's term make sense only together.
		if len(keys) == 0 || slices.ContainsFunc(keys, func(key string) bool { return key == "kind" || key == "operator" }) {
			return donor
		}
		key := keys[random.IntN(len(keys))]
		own[key] = graft(random, own[key], theirs[key])
		return own
	case []any:
		if theirs, _ := donor.([]any); len(own) > 0 && len(theirs) > 0 {
			i := random.IntN(len(own))
			own[i] = graft(random, own[i], theirs[random.IntN(len(theirs))])
			return own
		}
	}
	return donor
}

// mutate changes one part of one object to what another scenario has there.
func mutate(t *testing.T, random *rand.Rand, objects []client.Object) []client.Object {
	t.Helper()
	donors := scenario.Draw(random.Uint64(), "").All()
	for {
		i := random.IntN(len(objects))
		own, err := runtime.DefaultUnstructuredConverter.ToUnstructured(objects[i])
		theirs, donorErr := runtime.DefaultUnstructuredConverter.ToUnstructured(donors[i])
		if err != nil || donorErr != nil {
			t.Fatal(err, donorErr)
		}
		// The largest objects are changed most often.
		if reflect.DeepEqual(own, theirs) || random.IntN(1000) > len(fmt.Sprint(own)) {
			continue
		}
		grafted, _ := graft(random, own, theirs).(map[string]any)
		changed, _ := reflect.New(reflect.TypeOf(objects[i]).Elem()).Interface().(client.Object)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(grafted, changed); err != nil {
			t.Fatal(err)
		}
		return slices.Replace(slices.Clone(objects), i, i+1, changed)
	}
}

func verdicts(t *testing.T, s *scenario.Scenario, w *snapshot.Snapshot) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, spelled := range s.Questions() {
		q := scenario.Ask(t, w, spelled)
		for _, caller := range s.Callers {
			answer := query.Decide(w, caller, q)
			all[caller.Name+" "+spelled] = fmt.Sprint(answer.Access, answer.Namespaces)
		}
	}
	return all
}

func TestDiffIsEmptyOnlyIfEveryAnswerStays(t *testing.T) {
	empty, total := 0, 0
	for seed := range uint64(*seeds) {
		s, random := scenario.Draw(seed, ""), rand.New(rand.NewPCG(seed, 1))
		read := func(objects []client.Object) *snapshot.Snapshot {
			return snapshot.FromManifests(scenario.Read(t, scenario.Manifests(t, objects...)), optionsOf(seed))
		}
		before := read(s.All())
		want := verdicts(t, s, before)
		for range 10 {
			changed := mutate(t, random, s.All())
			after := read(changed)
			total++
			if len(lines(query.Diff(before, after))) > 0 {
				continue
			}
			empty++
			if !maps.Equal(verdicts(t, s, after), want) {
				expect(t, fmt.Sprintf("seed %d: answers under an empty diff", seed), verdicts(t, s, after), want)
				expect(t, "the change", strings.Split(scenario.Manifests(t, changed...), "\n"), strings.Split(scenario.Manifests(t, s.All()...), "\n"))
				return
			}
		}
	}
	t.Logf("%d of %d changes gave an empty diff", empty, total)
	if empty == 0 || empty == total {
		t.Error("want some changes with an effect, and some without")
	}
}
