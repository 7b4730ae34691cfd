package questions_test

import (
	"errors"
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

func compareWithManifests(t *testing.T, s *scenario.Scenario, live, offline *snapshot.Snapshot) {
	t.Helper()
	// The cluster also has Kubernetes' own subjects, and those of other tests.
	own := func(permits []query.Permit) []query.Permit {
		return slices.DeleteFunc(permits, func(permit query.Permit) bool { return !strings.Contains(permit.Subject.Name, s.Prefix) })
	}
	for _, spelled := range questionsOf(s, live) {
		if strings.HasSuffix(spelled, s.Name("absent")) {
			// Manifests cannot show that an object does not exist.
			continue
		}
		there, here := scenario.Ask(t, live, spelled), scenario.Ask(t, offline, spelled)
		got, want := own(query.WhoCan(offline, here)), own(query.WhoCan(live, there))
		// The scenario's administrator also owns the Tenants of other tests, and sees their nodes.
		ownsMore := func(permit query.Permit) bool {
			return permit.Subject.Name == s.Name("root") && here.Tenant+here.Namespace == ""
		}
		err := harness.Equal(slices.DeleteFunc(got, ownsMore), slices.DeleteFunc(want, ownsMore))
		for _, caller := range s.Callers {
			got, want := query.Explain(offline, caller, here), query.Explain(live, caller, there)
			if caller.Name == s.Name("root") {
				if here.Resource.Name == access.Nodes.Resource {
					continue
				}
				got.Reasons, got.NearestMiss, want.Reasons, want.NearestMiss = nil, "", nil, ""
			}
			if strings.HasPrefix(want.NearestMiss, "the caller is in none of the groups") {
				got.NearestMiss, want.NearestMiss = "", ""
			}
			if !reflect.DeepEqual(got, want) {
				err = errors.Join(err, harness.Equal(got, want))
			}
		}
		if err != nil {
			t.Fatalf("%s, from manifests: %v", spelled, err)
		}
	}
	for _, tenant := range offline.TenantNames() {
		harness.Must(t, harness.Equal(query.ListHoldings(offline, tenant, nil), query.ListHoldings(live, tenant, nil)))
	}
}
