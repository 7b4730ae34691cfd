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

func metadataRule(kinds, labels string) string {
	return `[{enforce: {metadata: [{` + kinds + `, labels: {` + labels + `}}]}}]`
}

func TestManagedValuesReachExistingObjects(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[]`)
	differing, agreeing, secret := newLabelledMap(pairs{"a": "mine", "free": "x"}), newLabelledMap(pairs{"a": "1"}), &corev1.Secret{}
	differing.Data = pairs{"key": "value"}
	harness.Must(t, team.Create(t, differing))
	harness.Must(t, team.Create(t, agreeing))
	harness.Must(t, team.Create(t, secret))
	version := agreeing.ResourceVersion

	setRules(t, team, `[{audience: [{kind: User, name: nobody}],
		enforce: {metadata: [{kinds: [ConfigMap, Namespace], labels: {a: {managed: "1"}, b: {default: "1"}}}]}}]`)
	status := awaitRuleStatus(t, team, 1, succeeded)
	for _, object := range []client.Object{differing, agreeing, secret, team.Namespace} {
		harness.Must(t, cluster.Refresh(t, object))
	}
	harness.WantEqual(t, []pairs{differing.Labels, differing.Data, secret.Labels}, []pairs{{"a": "1", "free": "x"}, {"key": "value"}, nil})
	harness.WantEqual(t, []string{team.Namespace.Labels["a"], agreeing.ResourceVersion}, []string{"1", version})
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s", status.Namespace, managedRules, status.UID))
	if !slices.ContainsFunc(differing.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == fmt.Sprintf("projectcapsule.dev/rulestatus-%x", sum[:8]) &&
			entry.Operation == metav1.ManagedFieldsOperationApply
	}) {
		t.Errorf("the field managers are %v", differing.ManagedFields)
	}

	setRules(t, team, metadataRule("kinds: [ConfigMap]", `c: {managed: "2"}`))
	harness.AwaitValue(t, &cluster, agreeing, func() pairs { return agreeing.Labels }, pairs{"c": "2"})
	cluster.AwaitLabel(t, team.Namespace, "a", "")

	harness.Must(t, cluster.Administrator.Edit(t, team.Namespace, func() {
		team.Namespace.OwnerReferences = nil
		delete(team.Namespace.Labels, harness.TenantLabel)
	}))
	cluster.AwaitGone(t, ruleStatusOf(team))
	harness.AwaitValue(t, &cluster, differing, func() pairs { return differing.Labels }, pairs{"free": "x"})
}

// The manager may not change a Role that grants more than it has, which makes a reconcile fail for as long as the test likes.
func TestAFailedReconcileIsRetriedAndForgetsNoRemoval(t *testing.T) {
	t.Parallel()
	const roles = "apiGroups: [rbac.authorization.k8s.io], kinds: [Role]"
	team := newTeam(t, metadataRule(roles, `a: {managed: "1"}`))
	awaitRuleStatus(t, team, 1, succeeded)
	role := &rbacv1.Role{Rules: harness.Parse[[]rbacv1.PolicyRule](`[{apiGroups: [""], resources: [services], verbs: [create]}]`)}
	harness.Must(t, team.Create(t, role))
	harness.WantEqual(t, role.Labels, pairs{"a": "1"})

	setRules(t, team, metadataRule(roles, `b: {managed: "2"}`))
	status := awaitRuleStatus(t, team, 1, failed)
	harness.Must(t, harness.Contains(status.Status.Conditions[0].Message, `Role "`+role.Name))
	awaitGauge(t, team, "0")
	setRules(t, team, `[]`)
	awaitRuleStatus(t, team, 0, failed)

	harness.Must(t, cluster.ClusterAdmin.Edit(t, role, func() { role.Rules = nil }))
	harness.AwaitValue(t, &cluster, role, func() pairs { return role.Labels }, nil)
	harness.WantEqual(t, harness.WithoutRecords(awaitRuleStatus(t, team, 0, succeeded).Annotations), nil)
}

func TestManagedValuesThatUndoThemselvesAreNotApplied(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[]`)
	setRules(t, team, `[{namespaceSelector: {matchExpressions: [{key: a, operator: DoesNotExist}]},
		enforce: {metadata: [{kinds: [Namespace], labels: {a: {managed: b}}}]}}]`)
	harness.Must(t, harness.Contains(awaitRuleStatus(t, team, 1, failed).Status.Conditions[0].Message, "never settle"))
	cluster.AwaitLabel(t, team.Namespace, "a", "")
}
