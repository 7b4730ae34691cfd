package query_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/test/scenario"
)

var seeds = flag.Int("seeds", 6, "how many scenarios each property is tried on")

// optionsOf goes through the proxy's switches as the seed counts up.
func optionsOf(seed uint64) snapshot.Options {
	modes := []v1beta2.GrantMode{access.Both, access.Both, access.ResourcesOnly}
	return snapshot.Options{Override: func(settings *access.Settings) {
		*settings = access.Settings{Mode: modes[seed%3], Reflection: seed%4 == 1, Unconfined: seed%5 == 4}
	}}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

func lines(d query.Difference) (all []string) {
	for i, changes := range [][]query.Change{d.Removed, d.Added} {
		for _, c := range changes {
			all = append(all, strings.Join(strings.Fields(fmt.Sprint("-+"[i:i+1], " ", c.Subject.Name, " ", c.Tenant, " ", c.Namespace, " | ", c.Access)), " "))
		}
	}
	return all
}

func worldOf(t *testing.T, documents ...string) *snapshot.Snapshot {
	t.Helper()
	return snapshot.FromManifests(scenario.Read(t, strings.Join(documents, "\n---\n")), snapshot.Options{})
}

func document(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}", apiVersion, kind, metadata, rest)
}

func configuration(spec string) string {
	return document("capsule.clastix.io/v1beta2", "CapsuleConfiguration", "name: default", "spec: {users: [{kind: Group, name: users}], "+spec+"}")
}

// oil is a Tenant that ann owns. owner holds further fields of hers.
func oil(owner, spec string) string {
	return document("capsule.clastix.io/v1beta2", "Tenant", "name: oil", "spec: {owners: [{kind: User, name: ann, "+owner+"}], "+spec+"}")
}

func namespace(name, labels string) string {
	return document("v1", "Namespace", "name: "+name+", labels: {capsule.clastix.io/tenant: oil, "+labels+"}", "")
}

func class(labels string) string {
	return document("storage.k8s.io/v1", "StorageClass", "name: fast, labels: {"+labels+"}", "provisioner: none")
}

// grant is a field of an owner.
func grant(resource, selector string) string {
	return fmt.Sprintf(`clusterResources: [{apiGroups: ["*"], resources: [%s], selector: {%s}}]`, resource, selector)
}

func role(name, rule string) string {
	return document("rbac.authorization.k8s.io/v1", "ClusterRole", "name: "+name, `rules: [{apiGroups: [""], `+rule+"}]")
}

// binding is cluster-wide if the namespace is "".
func binding(namespace, role, user string) string {
	rest := "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: " + role + "}, subjects: [{kind: User, name: " + user + "}]"
	if namespace == "" {
		return document("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "name: written", rest)
	}
	return document("rbac.authorization.k8s.io/v1", "RoleBinding", "name: written, namespace: "+namespace, rest)
}
