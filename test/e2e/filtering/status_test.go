package filtering

import (
	"errors"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// awaitEffective waits for a verdict on the object's present generation, and returns its message.
// Whatever the verdict, the object must be Ready.
func awaitEffective(t *testing.T, object client.Object, conditions *[]metav1.Condition, want metav1.ConditionStatus) (message string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if err := cluster.Refresh(t, object); err != nil {
			return err
		}
		ready, effective := meta.FindStatusCondition(*conditions, "Ready"), meta.FindStatusCondition(*conditions, "GrantsEffective")
		if ready == nil || effective == nil {
			return fmt.Errorf("a condition is missing from %+v", *conditions)
		}
		message = effective.Message
		return errors.Join(
			harness.Equal(string(ready.Status)+"/"+ready.Reason, "True/Succeeded"),
			harness.Equal(effective.ObservedGeneration, object.GetGeneration()),
			harness.Equal(effective.Status, want),
		)
	})
	return message
}

func TestStatusNamesIneffectiveEntries(t *testing.T) {
	t.Parallel()
	sound := entry(storageClasses, uniqueLabels())
	misspelt := entry(kind{group: storageClasses.group, resource: "storageclass"}, uniqueLabels())
	mixed := []v1beta2.ClusterResource{sound, entry(storageClasses, nil), misspelt, entry(secrets, uniqueLabels())}
	check := func(t *testing.T, message string) {
		t.Helper()
		harness.WantContains(t, message, "clusterResources[1]", "clusterResources[2]", "clusterResources[3]")
		harness.WantLacks(t, message, "clusterResources[0]")
	}

	t.Run("GlobalProxySettings", func(t *testing.T) {
		settings := grant(t, newCaller(t).Subject, mixed...)
		check(t, awaitEffective(t, settings, &settings.Status.Conditions, metav1.ConditionFalse))
		harness.Must(t, cluster.ClusterAdmin.Edit(t, settings, func() { settings.Spec.Rules[0].ClusterResources = mixed[:1] }))
		awaitEffective(t, settings, &settings.Status.Conditions, metav1.ConditionTrue)
		harness.WantEqual(t, settings.Status.ObservedGeneration, settings.Generation)
		harness.WantContains(t, kubectl(t, cluster.ClusterAdmin, "get", "globalproxysettings", settings.Name), "READY", "True")
	})

	t.Run("Tenant", func(t *testing.T) {
		tenant := newTeam(t, 0, withGrants(mixed...)).tenant
		check(t, awaitEffective(t, tenant, &tenant.Status.Conditions, metav1.ConditionFalse))
		cluster.EditTenant(t, tenant, func() { withGrants(sound)(tenant) })
		awaitEffective(t, tenant, &tenant.Status.Conditions, metav1.ConditionTrue)
	})

	t.Run("write operations", func(t *testing.T) {
		tenant := newTeam(t, 0, withKinds(v1beta2.NodesProxy), func(tenant *v1beta2.Tenant) {
			granted := &tenant.Spec.Owners[0].ProxySettings[0]
			granted.Operations = append(granted.Operations, v1beta2.UpdateOperation)
		}).tenant
		harness.WantContains(t, awaitEffective(t, tenant, &tenant.Status.Conditions, metav1.ConditionFalse), "proxySettings[0]", "Update")
	})

	t.Run("ProxySetting", func(t *testing.T) {
		team, guest := newTeam(t, 1, withGrants(sound)), newCaller(t).Subject
		within := delegate(t, team.namespaces[0], guest, entries(sound))
		awaitEffective(t, within, &within.Status.Conditions, metav1.ConditionTrue)
		beyond := delegate(t, team.namespaces[0], guest, entries(sound, wideOpen()))
		harness.WantContains(t, awaitEffective(t, beyond, &beyond.Status.Conditions, metav1.ConditionFalse), "clusterResources[1]",
			"confined")
		homeless := delegate(t, metav1.NamespaceDefault, guest, entries(sound))
		harness.WantContains(t, awaitEffective(t, homeless, &homeless.Status.Conditions, metav1.ConditionFalse), "Tenant")
	})
}
