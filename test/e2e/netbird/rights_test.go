package netbird

import (
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/tenure-project/tenure/test/harness"
)

func TestTheManagerMakesChildrenOnlyInListedNamespaces(t *testing.T) {
	t.Parallel()
	for _, kind := range [][2]string{{"", "secrets"}, {"apps", "deployments"}, {"netbird.io", "setupkeys"}} {
		for namespace, want := range map[string]bool{home: true, annex: true, "default": false} {
			right := authorizationv1.ResourceAttributes{Verb: "create", Group: kind[0], Resource: kind[1], Namespace: namespace}
			if got := allowed(t, harness.ManagerUsername, right); got != want {
				t.Errorf("creating %s in %s: allowed is %t", kind[1], namespace, got)
			}
		}
	}
}

func TestATenantOwnerMayNotWriteTheKinds(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	owner, namespace := team.Owner, team.Namespace.Name
	for _, resource := range []string{"groups", "setupkeys", "policies", "clusterproxies"} {
		if allowed(t, owner.Subject.Name,
			authorizationv1.ResourceAttributes{Verb: "create", Group: "netbird.io", Resource: resource, Namespace: namespace}) {
			t.Errorf("an owner may create %s", resource)
		}
	}
}

func allowed(t *testing.T, user string, right authorizationv1.ResourceAttributes) bool {
	t.Helper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &right}}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), review))
	return review.Status.Allowed
}
