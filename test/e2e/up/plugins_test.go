package up

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// checkAdmissionPlugins is the one test with the two plugins that `tenure up` adds. All others run on the stock ones.
func checkAdmissionPlugins(t *testing.T, dir string) {
	t.Helper()
	ctx, admin := t.Context(), clientFor(t, configOf(t, dir, "admin"))
	const namespace = "gas-production"
	gas := &v1beta2.Tenant{ObjectMeta: harness.Named("gas")}
	harness.Must(t, admin.Patch(ctx, gas, client.RawPatch(client.Merge.Type(),
		[]byte(`{"spec": {"nodeSelector": {"pool": "gas"}, "rules": [{"quota": [{"name": "shared", "hard": {"pods": 5}}]}]}}`))))

	// PodNodeSelector turns the namespace's annotation into each Pod's selector.
	harness.Eventually(t, func() error {
		pod := harness.NewPod(namespace, "")
		if err := admin.Create(ctx, pod, client.DryRunAll); err != nil {
			return err
		}
		return harness.Equal(pod.Spec.NodeSelector, map[string]string{"pool": "gas"})
	})

	// OwnerReferencesPermissionEnforcement asks more rights of the manager for each kind of owner that it names.
	pool := harness.Parse[*v1beta2.ResourcePool](`{metadata: {name: spare},
		spec: {selectors: [{matchLabels: {capsule.clastix.io/tenant: gas}}], quota: {hard: {services: 1}}}}`)
	claim := harness.Parse[*v1beta2.ResourcePoolClaim](
		`{metadata: {namespace: ` + namespace + `, name: one}, spec: {pool: spare, claim: {services: 1}}}`)
	replication := harness.Parse[*v1beta2.GlobalTenantResource](`{metadata: {name: basics}, spec: {
		tenantSelector: {matchLabels: {kubernetes.io/metadata.name: gas}},
		resources: [{rawItems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: replicated}}]}]}}`)
	for _, object := range []client.Object{pool, claim, replication} {
		harness.Must(t, admin.Create(ctx, object))
	}
	global := &v1beta2.GlobalResourceQuota{ObjectMeta: harness.Named("gas-shared")}
	for object, owner := range map[client.Object]string{
		global: "",
		claim:  "ResourcePool",
		&corev1.ResourceQuota{ObjectMeta: harness.NamedIn(namespace, "capsule-pool-spare")}: "ResourcePool",
		&corev1.ConfigMap{ObjectMeta: harness.NamedIn(namespace, "replicated")}:             "GlobalTenantResource",
	} {
		harness.Eventually(t, func() error {
			if err := admin.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
				return err
			}
			return harness.Equal(strings.Join(ownerKinds(object), ""), owner)
		})
	}
	harness.Eventually(t, func() error {
		var quotas corev1.ResourceQuotaList
		harness.Must(t, admin.List(ctx, &quotas, client.InNamespace(namespace)))
		copied := slices.ContainsFunc(quotas.Items, func(quota corev1.ResourceQuota) bool { return metav1.IsControlledBy(&quota, global) })
		return harness.Equal(copied, true)
	})
}

func ownerKinds(object client.Object) (kinds []string) {
	for _, owner := range object.GetOwnerReferences() {
		kinds = append(kinds, owner.Kind)
	}
	return kinds
}
