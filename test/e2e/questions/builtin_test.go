package questions_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/test/harness"
)

const builtinFile = "../../../internal/cli/snapshot/builtin.json"

var update = flag.Bool("update", false, "rewrite "+builtinFile+" from the control plane")

func TestBuiltInRolesAndResourcesMatchTheControlPlane(t *testing.T) {
	actual := readBuiltin(t)
	if *update {
		text := fmt.Sprintf("{\"kubernetes\": %q,\n\"resources\": [\n%s\n],\n\"roles\": [\n%s\n]}\n",
			actual.Kubernetes, lines(t, actual.Resources), lines(t, actual.Roles))
		harness.Must(t, os.WriteFile(builtinFile, []byte(text), 0o600))
	}
	content, err := os.ReadFile(builtinFile)
	harness.Must(t, err)
	var shipped snapshot.Builtin
	harness.Must(t, json.Unmarshal(content, &shipped))

	if actual.Kubernetes != shipped.Kubernetes {
		// Only Tenure's own resources can be compared with another release of Kubernetes.
		foreign := func(resource metav1.APIResource) bool { return !isTenureResource(resource) }
		actual = snapshot.Builtin{Resources: slices.DeleteFunc(actual.Resources, foreign)}
		shipped = snapshot.Builtin{Resources: slices.DeleteFunc(shipped.Resources, foreign)}
	}
	if err := harness.Equal(shipped, actual); err != nil {
		t.Errorf("%s is stale; run this test with -update: %v", builtinFile, err)
	}
}

func isTenureResource(resource metav1.APIResource) bool {
	return resource.Group == "capsule.clastix.io" || resource.Group == "netbird.io"
}

func readBuiltin(t *testing.T) (builtin snapshot.Builtin) {
	t.Helper()
	version, err := cluster.ClusterAdmin.Clientset.Discovery().ServerVersion()
	harness.Must(t, err)
	builtin.Kubernetes = version.GitVersion

	resources, err := discovery.Discover(cluster.ClusterAdmin.Clientset.Discovery(), nil)
	harness.Must(t, err)
	for _, resource := range resources.All() {
		if isTenureResource(resource) || !strings.Contains(resource.Group, ".") || strings.HasSuffix(resource.Group, ".k8s.io") {
			resource.Categories, resource.StorageVersionHash = nil, ""
			slices.Sort(resource.Verbs)
			builtin.Resources = append(builtin.Resources, resource)
		}
	}
	slices.SortStableFunc(builtin.Resources, func(a, b metav1.APIResource) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name))
	})

	for _, name := range []string{
		"cluster-admin", "admin", "edit", "view", "system:aggregate-to-admin", "system:aggregate-to-edit", "system:aggregate-to-view",
	} {
		stored := &rbacv1.ClusterRole{ObjectMeta: harness.Named(name)}
		harness.Must(t, cluster.Refresh(t, stored))
		role := rbacv1.ClusterRole{ObjectMeta: harness.Labelled(name, stored.Labels), AggregationRule: stored.AggregationRule}
		if role.AggregationRule == nil {
			role.Rules = stored.Rules
		}
		builtin.Roles = append(builtin.Roles, role)
	}
	return builtin
}

func lines[T any](t *testing.T, items []T) string {
	t.Helper()
	encoded := make([]string, len(items))
	for i, item := range items {
		line, err := json.Marshal(item)
		harness.Must(t, err)
		encoded[i] = string(line)
	}
	return strings.Join(encoded, ",\n")
}
