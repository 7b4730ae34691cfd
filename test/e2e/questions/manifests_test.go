package questions_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/access"
	"github.com/tenure-project/tenure/internal/inquiry"
	"github.com/tenure-project/tenure/internal/world"
	"github.com/tenure-project/tenure/test/harness"
	"github.com/tenure-project/tenure/test/scenario"
)

func compareWithManifests(t *testing.T, s *scenario.Scenario, live, offline *world.World) {
	t.Helper()
	// The cluster also has Kubernetes' own subjects, and those of other tests.
	own := func(permits []inquiry.Permit) []inquiry.Permit {
		return slices.DeleteFunc(permits, func(permit inquiry.Permit) bool { return !strings.Contains(permit.Subject.Name, s.Prefix) })
	}
	for _, spelled := range questionsOf(s, live) {
		if strings.HasSuffix(spelled, s.Name("absent")) {
			// Manifests cannot show that an object does not exist.
			continue
		}
		there, here := scenario.Ask(t, live, spelled), scenario.Ask(t, offline, spelled)
		got, want := own(inquiry.WhoCan(offline, here)), own(inquiry.WhoCan(live, there))
		// The scenario's administrator also owns the Tenants of other tests, and sees their nodes.
		ownsMore := func(permit inquiry.Permit) bool {
			return permit.Subject.Name == s.Name("root") && here.Tenant+here.Namespace == ""
		}
		err := harness.Equal(slices.DeleteFunc(got, ownsMore), slices.DeleteFunc(want, ownsMore))
		for _, caller := range s.Callers {
			got, want := inquiry.Explain(offline, caller, here), inquiry.Explain(live, caller, there)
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
		harness.Must(t, harness.Equal(inquiry.ListHoldings(offline, tenant, nil), inquiry.ListHoldings(live, tenant, nil)))
	}
}
