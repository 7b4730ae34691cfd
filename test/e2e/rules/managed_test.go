package rules

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

func managing(kinds, labels string) string {
	return `[{enforce: {metadata: [{` + kinds + `, labels: {` + labels + `}}]}}]`
}

func TestManagedValuesReachExistingObjects(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[]`)
	differing, agreeing, secret := team.configMap(pairs{"a": "mine", "free": "x"}), team.configMap(pairs{"a": "1"}), &corev1.Secret{ObjectMeta: team.meta()}
	differing.Data = pairs{"key": "value"}
	admitted(t, team.owner.Create(t.Context(), differing))
	admitted(t, team.owner.Create(t.Context(), agreeing))
	admitted(t, team.owner.Create(t.Context(), secret))
	version := agreeing.ResourceVersion

	team.setRules(t, `[{audience: [{kind: User, name: nobody}], enforce: {metadata: [{kinds: [ConfigMap, Namespace], labels: {a: {managed: "1"}, b: {default: "1"}}}]}}]`)
	status := team.awaitRuleStatus(t, 1, succeeded)
	for _, object := range []client.Object{differing, agreeing, secret, team.namespace} {
		admitted(t, cluster.Refresh(t, object))
	}
	harness.WantEqual(t, []pairs{differing.Labels, differing.Data, secret.Labels}, []pairs{{"a": "1", "free": "x"}, {"key": "value"}, nil})
	harness.WantEqual(t, []string{team.namespace.Labels["a"], agreeing.ResourceVersion}, []string{"1", version})
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s", status.Namespace, managedRules, status.UID))
	if !slices.ContainsFunc(differing.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == fmt.Sprintf("projectcapsule.dev/rulestatus-%x", sum[:8]) && entry.Operation == metav1.ManagedFieldsOperationApply
	}) {
		t.Errorf("the field managers are %v", differing.ManagedFields)
	}

	team.setRules(t, managing("kinds: [ConfigMap]", `c: {managed: "2"}`))
	harness.AwaitValue(t, &cluster, agreeing, func() pairs { return agreeing.Labels }, pairs{"c": "2"})
	awaitLabel(t, team.namespace, "a", "")

	admitted(t, cluster.Administrator.Edit(t, team.namespace, func() { team.namespace.OwnerReferences = nil; delete(team.namespace.Labels, tenantLabel) }))
	cluster.AwaitGone(t, team.ruleStatus())
	harness.AwaitValue(t, &cluster, differing, func() pairs { return differing.Labels }, pairs{"free": "x"})
}

// The manager may not change a Role that grants more than it has, which makes a pass fail for as long as the test likes.
func TestAFailedPassIsRetriedAndForgetsNoRemoval(t *testing.T) {
	t.Parallel()
	const roles = "apiGroups: [rbac.authorization.k8s.io], kinds: [Role]"
	team := newTeam(t, managing(roles, `a: {managed: "1"}`))
	team.awaitRuleStatus(t, 1, succeeded)
	role := &rbacv1.Role{ObjectMeta: team.meta(), Rules: read[[]rbacv1.PolicyRule](t, `[{apiGroups: [""], resources: [pods], verbs: [create]}]`)}
	admitted(t, team.owner.Create(t.Context(), role))
	harness.WantEqual(t, role.Labels, pairs{"a": "1"})

	team.setRules(t, managing(roles, `b: {managed: "2"}`))
	status := team.awaitRuleStatus(t, 1, failed)
	admitted(t, harness.Contains(status.Status.Conditions[0].Message, `Role "`+role.Name))
	awaitGauge(t, team, "0")
	team.setRules(t, `[]`)
	team.awaitRuleStatus(t, 0, failed)

	admitted(t, cluster.ClusterAdmin.Edit(t, role, func() { role.Rules = nil }))
	harness.AwaitValue(t, &cluster, role, func() pairs { return role.Labels }, nil)
	harness.WantEqual(t, team.awaitRuleStatus(t, 0, succeeded).Annotations, nil)
}

func TestManagedValuesThatUndoThemselvesAreNotApplied(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[]`)
	team.setRules(t, `[{namespaceSelector: {matchExpressions: [{key: a, operator: DoesNotExist}]}, enforce: {metadata: [{kinds: [Namespace], labels: {a: {managed: b}}}]}}]`)
	admitted(t, harness.Contains(team.awaitRuleStatus(t, 1, failed).Status.Conditions[0].Message, "never settle"))
	awaitLabel(t, team.namespace, "a", "")
}
