package questions_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/test/harness"
	"github.com/tenure-project/tenure/test/scenario"
)

// compareWithManifests compares the answers from manifests with those from the live cluster.
func (f *fixture) compareWithManifests(t *testing.T) (faults []string) {
	t.Helper()
	manifests := f.manifests(t)
	live, offline := f.live(t), snapshot.FromManifests(manifests, f.options)
	differ := func(what string, err error) {
		if err != nil {
			faults = append(faults, fmt.Sprintf("%s, where - is the cluster and + the manifests: %v", what, err))
		}
	}
	differ("the gaps", harness.Equal(offline.Gaps, live.Gaps))
	for _, text := range f.questions(t) {
		if strings.HasSuffix(text, f.Name("absent")) {
			// Manifests cannot show that an object does not exist.
			continue
		}
		ofCluster, ofManifests := scenario.Ask(t, live, text), scenario.Ask(t, offline, text)
		differ("who-can "+text, harness.Equal(f.permits(offline, ofManifests), f.permits(live, ofCluster)))
		for _, p := range f.probes {
			got, want := f.explain(offline, p, ofManifests), f.explain(live, p, ofCluster)
			if strings.HasPrefix(want.NearestMiss, "the caller is in none of the groups") {
				// The cluster also has the groups of other tests.
				got.NearestMiss, want.NearestMiss = "", ""
			}
			if !reflect.DeepEqual(got, want) {
				differ("explain --as "+p.Name+" "+text, harness.Equal(got, want))
			}
		}
	}
	for _, tenant := range offline.TenantNames() {
		differ("access "+tenant, harness.Equal(accessJSON(t, offline, tenant), accessJSON(t, live, tenant)))
	}
	live.Fetch(manifests)
	differ("diff -f of what is applied", harness.Equal(query.Diff(live.With(nil), live.With(manifests)), query.Difference{}))
	return faults
}

func accessJSON(t *testing.T, snap *snapshot.Snapshot, tenant string) string {
	t.Helper()
	holdings := query.ListHoldings(snap, query.Selection{Tenant: tenant})
	// The cluster also has the bindings of other tests.
	prefix, _, _ := strings.Cut(tenant, "-")
	holdings.Bindings = slices.DeleteFunc(holdings.Bindings, func(binding query.OutsideBinding) bool {
		return !strings.HasPrefix(binding.Role, prefix+"-")
	})
	encoded, err := json.MarshalIndent(holdings, "", " ")
	harness.Must(t, err)
	return string(encoded)
}

// permits leaves out what comes from the cluster's other objects: Kubernetes' own, and those of other tests.
func (f *fixture) permits(snap *snapshot.Snapshot, q query.Question) []query.Permit {
	return slices.DeleteFunc(query.WhoCan(snap, q), func(permit query.Permit) bool {
		if permit.Subject.Name == harness.ManagerUsername {
			return permit.Namespace == harness.Namespace
		}
		// The scenario's administrator also owns the Tenants of other tests.
		return !strings.Contains(permit.Subject.Name, f.Prefix) || (permit.Subject.Name == f.Name("root") && q.Tenant+q.Namespace == "")
	})
}

// explain leaves out what depends on the cluster's other objects.
func (f *fixture) explain(snap *snapshot.Snapshot, p probe, q query.Question) query.Explanation {
	answer := query.Explain(snap, p.Caller, q)
	switch {
	case p.Name == f.Name("root") && q.Resource.Name == access.Nodes.Resource:
		return query.Explanation{}
	case p.Name == f.Name("root") || p.Name == harness.ManagerUsername:
		answer.Reasons, answer.NearestMiss = nil, ""
	}
	return answer
}
