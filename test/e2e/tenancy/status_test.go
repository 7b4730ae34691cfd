package tenancy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestTenantStatusAndColumns(t *testing.T) {
	t.Parallel()
	owner, tenant := newTenant(t, withQuota(5))
	size, err := cluster.ClusterAdmin.Kubectl(t, "get", "tnt", tenant.Name, "--output=jsonpath={.status.size} {.status.state}")
	admitted(t, err)
	harness.WantEqual(t, size, "0 Active")

	last, first := owner.CreateNamespace(t, "z"), owner.CreateNamespace(t, "a")
	cluster.AwaitTenant(t, tenant, first.Name, last.Name)
	harness.WantEqual(t, tenant.Status.Namespaces, []string{first.Name, last.Name})
	harness.WantEqual(t, spaceOf(tenant, first).UID, first.UID)
	harness.WantEqual(t, condition(tenant.Status.Conditions, "Ready"), "True/Succeeded")
	harness.WantEqual(t, condition(spaceOf(tenant, first).Conditions, "Ready"), "True/Succeeded")
	harness.WantEqual(t, condition(spaceOf(tenant, first).Conditions, "Terminating"), "")

	table, err := cluster.ClusterAdmin.Kubectl(t, "get", "tenant", tenant.Name)
	admitted(t, err)
	admitted(t, harness.Contains(strings.Join(strings.Fields(table), " "),
		"NAME STATE NAMESPACE QUOTA NAMESPACE COUNT NODE SELECTOR READY STATUS AGE", tenant.Name+" Active 5 2 True"))
}

func TestReadyMeansInForceOnEveryReplica(t *testing.T) {
	owner, tenant := newTenant(t)
	for range 10 {
		cluster.EditTenant(t, tenant, func() { tenant.Spec.Cordoned = true })
		onEachReplica(func() {
			harness.WantDenied(t, owner.Create(t.Context(), newNamespace(nil), client.DryRunAll), "cordoned")
		})
		cluster.EditTenant(t, tenant, func() { tenant.Spec.Cordoned = false })
		onEachReplica(func() { admitted(t, owner.Create(t.Context(), newNamespace(nil), client.DryRunAll)) })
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
		admitted(t, cluster.ClusterAdmin.Create(t.Context(), classes[name]))
	}
	usable := func() string {
		return strings.ReplaceAll(strings.Join(tenant.Status.Classes.Storage, " "), tier+"-", "")
	}
	harness.AwaitValue(t, &cluster, tenant, usable, "default listed matching")
	admitted(t, setLabel(t, cluster.ClusterAdmin, classes["other"], "tier", tier))
	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), classes["listed"]))
	harness.AwaitValue(t, &cluster, tenant, usable, "default matching other")

	admitted(t, cluster.ClusterAdmin.Create(t.Context(), &nodev1.RuntimeClass{ObjectMeta: harness.Named(tier), Handler: "runc"}))
	harness.AwaitValue(t, &cluster, open, func() bool { return slices.Contains(open.Status.Classes.Runtime, tier) }, true)
	harness.WantEqual(t, open.Status.Classes.Priority, []string{"system-cluster-critical", "system-node-critical"})
}

func TestClassKindInstalledLaterIsNoticed(t *testing.T) {
	t.Parallel()
	_, tenant := newTenant(t)
	apply := func(manifest string) error {
		if output, err := cluster.ClusterAdmin.KubectlApply(t, manifest); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
	admitted(t, apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gatewayclasses.gateway.networking.k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, a stand-in"}
spec:
  group: gateway.networking.k8s.io
  scope: Cluster
  names: {kind: GatewayClass, plural: gatewayclasses}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`))
	harness.Eventually(t, func() error {
		return apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}}`)
	})
	harness.AwaitValue(t, &cluster, tenant, func() []string { return tenant.Status.Classes.Gateway }, []string{"edge"})
}

func TestVolumesAreLabelledWithTheirTenant(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	claimedFrom := func(namespace string, labels pairs) *corev1.PersistentVolume {
		volume := newVolume(namespace)
		volume.Labels = labels
		admitted(t, cluster.ClusterAdmin.Create(t.Context(), volume))
		return volume
	}
	awaitLabel := func(volume *corev1.PersistentVolume) {
		t.Helper()
		harness.AwaitValue(t, &cluster, volume, func() string { return volume.Labels[tenantLabel] }, team.tenant.Name)
	}
	plain := cluster.ClusterAdmin.CreateNamespace(t, "plain")
	outside := claimedFrom(plain.Name, nil)
	for _, labels := range []pairs{nil, {tenantLabel: ""}, {tenantLabel: "another"}} {
		awaitLabel(claimedFrom(team.namespace.Name, labels))
	}
	admitted(t, cluster.Refresh(t, outside))
	harness.WantEqual(t, outside.Labels, nil)

	admitted(t, setLabel(t, cluster.Administrator, plain, tenantLabel, team.tenant.Name))
	awaitLabel(outside)
	admitted(t, cluster.ClusterAdmin.Edit(t, outside, func() { outside.Spec.ClaimRef = nil }))
	harness.Consistently(t, func() error {
		admitted(t, cluster.Refresh(t, outside))
		return harness.Equal(outside.Labels[tenantLabel], team.tenant.Name)
	})
}

// It runs alone, so that the whole cluster is idle.
func TestIdleClusterSeesNoWrites(t *testing.T) {
	for range 3 {
		newTeam(t, func(tenant *v1beta2.Tenant) {
			tenant.Spec.NodeSelector = pairs{"a": "1", "b": "2"}
			tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{Quota: new(int32(3)), AdditionalMetadata: &v1beta2.Metadata{Labels: pairs{"c": "3"}}}
			tenant.Spec.AdditionalRoleBindings = []v1beta2.AdditionalRoleBinding{
				{ClusterRoleName: "view", Subjects: []rbacv1.Subject{{Kind: "Group", Name: "auditors"}, {Kind: "ServiceAccount", Name: "local"}}},
			}
		})
	}
	time.Sleep(time.Second)
	settled := len(cluster.AuditLog(t))

	// A new leader reconciles everything, and must find nothing to do.
	for _, manager := range cluster.Managers {
		harness.WantEqual(t, manager.Stop(), true)
		manager.Start(t)
	}
	awaitSeries(t, `capsule_config_condition{condition="Ready",name="default"} 1`)
	time.Sleep(2 * time.Second)

	var writes []string
	for _, request := range cluster.AuditLog(t)[settled:] {
		isRead := slices.Contains([]string{"get", "list", "watch"}, request.Verb) || strings.Contains(request.RequestURI, "dryRun=All")
		// Leases are how replicas show that they live.
		if request.User.Username == harness.ManagerUsername && !isRead && request.ObjectRef.Resource != "leases" {
			writes = append(writes, request.Verb+" "+request.RequestURI)
		}
	}
	harness.WantEqual(t, writes, nil)
}
