package tenancy

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestTenantStatusAndColumns(t *testing.T) {
	t.Parallel()
	owner, tenant := newTenant(t, withQuota(5))
	size, err := cluster.ClusterAdmin.Kubectl(t, "get", "tnt", tenant.Name, "--output=jsonpath={.status.size} {.status.state}")
	harness.Must(t, err)
	harness.WantEqual(t, size, "0 Active")

	last, first := owner.CreateNamespace(t, "z"), owner.CreateNamespace(t, "a")
	cluster.AwaitTenant(t, tenant, first.Name, last.Name)
	harness.WantEqual(t, tenant.Status.Namespaces, []string{first.Name, last.Name})
	harness.WantEqual(t, namespaceStatus(tenant, first).UID, first.UID)
	harness.WantEqual(t, harness.Condition(tenant.Status.Conditions, "Ready"), "True/Succeeded")
	harness.WantEqual(t, harness.Condition(namespaceStatus(tenant, first).Conditions, "Ready"), "True/Succeeded")
	harness.WantEqual(t, harness.Condition(namespaceStatus(tenant, first).Conditions, "Terminating"), "")

	table, err := cluster.ClusterAdmin.Kubectl(t, "get", "tenant", tenant.Name)
	harness.Must(t, err)
	harness.Must(t, harness.Contains(strings.Join(strings.Fields(table), " "),
		"NAME STATE NAMESPACE QUOTA NAMESPACE COUNT NODE SELECTOR READY STATUS AGE", tenant.Name+" Active 5 2 True"))
}

func TestReadyMeansInForceOnEveryReplica(t *testing.T) {
	owner, tenant := newTenant(t)
	for range 10 {
		cluster.EditTenant(t, tenant, func() { tenant.Spec.Cordoned = true })
		// The managers answer in turn.
		for range cluster.Managers {
			harness.WantDenied(t, owner.Create(t.Context(), harness.NewNamespace(nil), client.DryRunAll), "cordoned")
		}
		cluster.EditTenant(t, tenant, func() { tenant.Spec.Cordoned = false })
		for range cluster.Managers {
			harness.Must(t, owner.Create(t.Context(), harness.NewNamespace(nil), client.DryRunAll))
		}
	}
}

func TestStatusListsUsableClasses(t *testing.T) {
	t.Parallel()
	_, open := newTenant(t)
	tier := harness.UniqueName("tier")
	_, tenant := newTenant(t, func(tenant *v1beta2.Tenant) {
		tenant.Spec.StorageClasses = &v1beta2.ClassPolicy{Default: tier + "-default", ClassSelection: v1beta2.ClassSelection{
			AllowList:     v1beta2.AllowList{Allowed: []string{tier + "-listed", "absent"}, AllowedRegex: "^" + tier + "-match"},
			LabelSelector: metav1.LabelSelector{MatchLabels: pairs{"tier": tier}},
		}}
	})
	classes := map[string]*storagev1.StorageClass{}
	for _, name := range []string{"default", "listed", "matching", "other"} {
		classes[name] = &storagev1.StorageClass{ObjectMeta: harness.Named(tier + "-" + name), Provisioner: "example.com/disk"}
		harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), classes[name]))
	}
	usable := func() string {
		return strings.ReplaceAll(strings.Join(tenant.Status.Classes.Storage, " "), tier+"-", "")
	}
	harness.AwaitValue(t, &cluster, tenant, usable, "default listed matching")
	harness.Must(t, cluster.ClusterAdmin.SetLabel(t, classes["other"], "tier", tier))
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), classes["listed"]))
	harness.AwaitValue(t, &cluster, tenant, usable, "default matching other")

	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), &nodev1.RuntimeClass{ObjectMeta: harness.Named(tier), Handler: "runc"}))
	harness.AwaitValue(t, &cluster, open, func() bool { return slices.Contains(open.Status.Classes.Runtime, tier) }, true)
	harness.WantEqual(t, open.Status.Classes.Priority, []string{"system-cluster-critical", "system-node-critical"})
}

func TestClassKindInstalledLaterIsNoticed(t *testing.T) {
	t.Parallel()
	_, tenant := newTenant(t)
	kind := schema.GroupKind{Group: "gateway.networking.k8s.io", Kind: "GatewayClass"}
	cluster.CreateCRD(t, kind, "gatewayclasses", apiextensionsv1.ClusterScoped)
	_, err := cluster.ClusterAdmin.KubectlApply(t, `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}}`)
	harness.Must(t, err)
	harness.AwaitValue(t, &cluster, tenant, func() []string { return tenant.Status.Classes.Gateway }, []string{"edge"})
}

func TestVolumesAreLabelledWithTheirTenant(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	claimedFrom := func(namespace string, labels pairs) *corev1.PersistentVolume {
		volume := newVolume(namespace)
		volume.Labels = labels
		harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), volume))
		return volume
	}
	plain := cluster.ClusterAdmin.CreateNamespace(t, "plain")
	outside, foreign := claimedFrom(plain.Name, nil), claimedFrom(team.Namespace.Name, pairs{harness.TenantLabel: "another"})
	for _, labels := range []pairs{nil, {harness.TenantLabel: ""}} {
		cluster.AwaitLabel(t, claimedFrom(team.Namespace.Name, labels), harness.TenantLabel, team.Tenant.Name)
	}
	harness.Must(t, cluster.Refresh(t, outside))
	harness.WantEqual(t, outside.Labels, nil)
	harness.Must(t, cluster.Refresh(t, foreign))
	harness.WantEqual(t, foreign.Labels[harness.TenantLabel], "another")

	harness.Must(t, cluster.Administrator.SetLabel(t, plain, harness.TenantLabel, team.Tenant.Name))
	cluster.AwaitLabel(t, outside, harness.TenantLabel, team.Tenant.Name)
	harness.Must(t, cluster.ClusterAdmin.Edit(t, outside, func() { outside.Spec.ClaimRef = nil }))
	// The label on a later volume shows that the controller has seen that edit.
	cluster.AwaitLabel(t, claimedFrom(plain.Name, nil), harness.TenantLabel, team.Tenant.Name)
	harness.Consistently(t, func() error {
		harness.Must(t, cluster.Refresh(t, outside))
		return harness.Equal(outside.Labels[harness.TenantLabel], team.Tenant.Name)
	})
}
