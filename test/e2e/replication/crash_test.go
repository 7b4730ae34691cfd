package replication

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the random edits")
	rounds = flag.Int("rounds", 5, "how often the manager is killed among them")
)

// randomEntries returns entries that always have "anchor" somewhere, and the value of each name in them.
func randomEntries(random *rand.Rand) (entries string, values pairs) {
	names, parts := []string{"anchor", "foreign", "a", "b", "c", "d"}, []string{}
	random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	values = pairs{}
	for _, name := range names {
		if name != "anchor" && random.IntN(3) == 0 {
			continue
		}
		values[name] = fmt.Sprint("v", random.IntN(3))
		form := []string{`{rawItems: [%s]}`, `{generators: [{template: '%s'}]}`}[random.IntN(2)]
		parts = append(parts, fmt.Sprintf(form, rawMap(name, "value: "+values[name])))
	}
	return "[" + strings.Join(parts, ", ") + "]", values
}

// It kills the manager, and so runs alone.
func TestRandomEditsAndKillsConverge(t *testing.T) {
	t.Logf("-seed %d", *seed)
	random, m := rand.New(rand.NewPCG(*seed, 0)), newTeam(t)
	foreign := createMap(t, m.Owner, m.away, "foreign", nil, pairs{"own": "x"})
	entries, values := randomEntries(random)
	object := m.createLocal(t, `resources: `+entries)
	anchor := awaitData(t, m.away, "anchor", pairs{"value": values["anchor"]})

	converged := func() error {
		want := map[string]pairs{}
		for name, value := range values {
			want[m.home+"/"+name], want[m.away+"/"+name] = pairs{"value": value}, pairs{"value": value}
		}
		want[m.away+"/foreign"] = pairs{"own": "x"}
		got := map[string]pairs{}
		for _, namespace := range []string{m.home, m.away} {
			var list corev1.ConfigMapList
			harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &list, client.InNamespace(namespace)))
			for _, found := range list.Items {
				got[namespace+"/"+found.Name] = found.Data
			}
			delete(got, namespace+"/kube-root-ca.crt")
		}
		if value, wanted := values["foreign"]; wanted && object.Spec.Settings.Adopt {
			want[m.away+"/foreign"]["value"] = value
		} else if wanted {
			// An item that may no longer adopt leaves the fields that it has.
			delete(got[m.away+"/foreign"], "value")
		}
		return harness.Equal(got, want)
	}
	edit := func() {
		entries, values = randomEntries(random)
		adopt := random.IntN(2) == 0
		// The API server may still hold a connection to the killed manager.
		harness.Eventually(t, func() error { return m.Owner.Edit(t, object, func() { object.Spec.Settings.Adopt = adopt }) })
		setEntries(t, m.Owner, object, entries)
	}
	crash := func() {
		time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond)
		cluster.Managers[0].Kill()
		cluster.Managers[0].Start(t)
	}

	for range *rounds {
		for range 1 + random.IntN(3) {
			edit()
		}
		crash()
		// Half of the time, the next edit meets what the crash left.
		if random.IntN(2) == 0 {
			harness.Eventually(t, converged)
		}
	}
	harness.Eventually(t, converged)
	harness.Must(t, harness.Equal(awaitData(t, m.away, "anchor", pairs{"value": values["anchor"]}).UID, anchor.UID))

	harness.Must(t, m.Owner.Delete(t.Context(), object))
	crash()
	cluster.AwaitGone(t, object)
	values = nil
	harness.Must(t, converged())
	survivor := awaitData(t, m.away, "foreign", foreign.Data)
	harness.Must(t, harness.Equal(survivor.UID, foreign.UID))
	harness.Must(t, harness.Equal(survivor.Labels, nil))
}
