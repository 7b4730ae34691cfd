package check_test

import (
	"encoding/json"
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/cli/effects"

	"github.com/tenure-project/tenure/internal/cli/check"
	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	generated "github.com/tenure-project/tenure/test/scenario"
)

var damages = flag.Int("damages", 4, "how many damaged copies of each object to check")

func TestAnObjectWithoutANameIsRefused(t *testing.T) {
	for _, kind := range [][2]string{{capsule, "Tenant"}, {"v1", "Namespace"}, {capsule, "TenantOwner"}, {rbac, "ClusterRole"}} {
		report, _ := run(t, object(kind[0], kind[1], "labels: {a: b}", "")+tenant(""))
		if !slices.ContainsFunc(report.Findings, func(finding check.Finding) bool {
			return finding.Severity == check.Refused && finding.Kind == kind[1] && finding.Field == "metadata.name"
		}) {
			t.Errorf("a %s without a name: %+v", kind[1], report.Findings)
		}
	}
}

func TestEachObjectWithAGeneratedNameCounts(t *testing.T) {
	unnamed := func(owner string) string {
		return object(capsule, "Tenant", "generateName: team-", "spec: {owners: [{kind: User, name: "+owner+"}]}")
	}
	report, snap := run(t, unnamed("alice")+unnamed("bob"))
	var owners []string
	for _, name := range snap.TenantNames() {
		owners = append(owners, snap.Owners(name)[0].Name)
	}
	if report.Refused > 0 || !slices.Equal(owners, []string{"alice", "bob"}) {
		t.Errorf("got the owners %q, and %+v", owners, report.Findings)
	}
}

// The model is made for what an API server has validated, and check feeds it whatever was typed.
func TestADamagedObjectGetsAnAnswer(t *testing.T) {
	drawn, random := generated.Draw(1, ""), rand.New(rand.NewPCG(1, 0))
	intact := generated.Read(t, generated.Manifests(t, drawn.All()...))
	before := snapshot.FromManifests(intact, options())
	for _, victim := range generated.Read(t, generated.Manifests(t, append(drawn.All(), drawn.ClusterCandidates()...)...)) {
		for range *damages {
			var fields any
			if err := json.Unmarshal(snapshot.Encode(victim), &fields); err != nil {
				t.Fatal(err)
			}
			text := string(snapshot.Encode(damage(random, fields)))
			input, err := manifests.Read(manifests.Paths{Files: []string{"-"}, Stdin: strings.NewReader(text)})
			if err != nil {
				continue
			}
			after := snapshot.FromManifests(slices.Concat(intact, input.Objects()), options())
			if report := check.Manifests(input.Documents, after, check.Target{}); input.Documents[0].Err() == nil {
				effects.Between(before, after, query.Diff(before, after))
			} else if report.Refused == 0 {
				t.Errorf("%s is not refused, despite %v", text, input.Documents[0].Err())
			}
		}
	}
}

// damage replaces one part of a JSON value with something empty, or of another type.
func damage(random *rand.Rand, value any) any {
	if fields, is := value.(map[string]any); is && len(fields) > 0 && random.IntN(8) > 0 {
		key := slices.Sorted(maps.Keys(fields))[random.IntN(len(fields))]
		if _, hasSpec := fields["spec"]; hasSpec && random.IntN(2) > 0 {
			key = "spec"
		}
		fields[key] = damage(random, fields[key])
		return fields
	}
	if items, is := value.([]any); is && len(items) > 0 && random.IntN(8) > 0 {
		i := random.IntN(len(items))
		items[i] = damage(random, items[i])
		return items
	}
	wrong := []any{nil, nil, "", -1, map[string]any{}, []any{nil}}
	return wrong[random.IntN(len(wrong))]
}
