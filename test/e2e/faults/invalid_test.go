package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

const (
	badSelector = `{matchExpressions: [{key: a, operator: Sometimes}]}`
	anOwner     = `owners: [{kind: User, name: somebody}]`
)

// invalidObjects pass their schema. mentions is in the message of the condition that they fail.
var invalidObjects = []struct{ kind, spec, mentions string }{
	{"Tenant", anOwner + `, containerRegistries: {allowedRegex: "("}`, "allowedRegex"},
	{"Tenant", anOwner + `, permissions: {matchOwners: [` + badSelector + `]}`, "matchOwners"},
	{"Tenant", anOwner + `, rules: [{enforce: {action: allow, services: {externalNames: {hostnames: [{exact: ["{{ .a"]}]}}}}]`, "rules[0]"},
	{"GlobalResourceQuota", `namespaceSelectors: [` + badSelector + `], quota: {hard: {replicationcontrollers: 0}}`, "namespaceSelectors"},
	{"CustomQuota", `limit: 1, sources: [{apiVersion: v1, kind: Pod, cel: "object.("}]`, "cel"},
	{"GlobalTenantResource", `tenantSelector: ` + badSelector + `, resources: [{generators: [{template: "{{ .a"}]}]`, "tenantSelector"},
	{"GlobalProxySettings", `rules: [{subjects: [{kind: Group, name: ` + harness.UsersGroup + `}], clusterResources: [` +
		`{apiGroups: [""], resources: [namespaces], selector: ` + badSelector + `}]}]`, "Sometimes"},

	// Go cannot decode these, or would take hours to.
	{"Tenant", anOwner + `, limitRanges: {items: [{limits: [{type: Pod, max: {cpu: "1e-999999999"}}]}]}`, "max.cpu"},
	{"Tenant", anOwner + `, networkPolicies: {items: [{podSelector: {}, ingress: [{ports: [{port: 99999999999}]}]}]}`, "ports[0].port"},
	{"ResourcePool", `quota: {hard: {pods: "1e1.5"}}`, "spec.quota.hard.pods"},
	{"ResourcePoolClaim", `pool: none, claim: {pods: "1e1.5"}`, "spec.claim.pods"},
	{"CustomQuota", `limit: "1e1.5", sources: [{apiVersion: v1, kind: Service, op: count}]`, "spec.limit"},
}

func TestInvalidStoredObjectsAffectOnlyThemselves(t *testing.T) {
	healthy, damaged := cluster.NewTeam(t), cluster.NewTeam(t, func(tenant *v1beta2.Tenant) {
		tenant.Spec.ResourceQuotas = podLimit(9)
	})
	revoked := cluster.NewTeam(t)
	setLimit := func(limit string) error {
		patch := fmt.Sprintf(`{"spec":{"resourceQuotas":{"items":[{"hard":{"pods":%q}}]}}}`, limit)
		return cluster.ClusterAdmin.Patch(t.Context(), untyped("Tenant", damaged.Tenant.Name),
			client.RawPatch(client.Merge.Type(), []byte(patch)))
	}
	harness.Must(t, harness.Denied(setLimit("1e1.5"), "spec.resourceQuotas.items[0].hard.pods", "1e1.5"))
	scratch := harness.NewNamespace(nil)
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), scratch))

	// The running proxies get the objects as events, and the managers and a new proxy in their first lists.
	var stored []*unstructured.Unstructured
	cluster.RestartManagers(t, func() {
		harness.Must(t, errors.Join(
			cluster.ClusterAdmin.DeleteAllOf(t.Context(), &registration.MutatingWebhookConfiguration{}),
			cluster.ClusterAdmin.DeleteAllOf(t.Context(), &registration.ValidatingWebhookConfiguration{}),
		))
		harness.Eventually(t, func() error { return setLimit("1e1.5") })
		harness.Must(t, cluster.ClusterAdmin.Patch(t.Context(), untyped("Tenant", revoked.Tenant.Name), client.RawPatch(client.Merge.Type(),
			[]byte(`{"spec": {"owners": null, "cordoned": true, "resourceQuotas": {"items": [{"hard": {"pods": "1e1.5"}}]}}}`))))
		for _, invalid := range invalidObjects {
			object := untyped(invalid.kind, harness.UniqueName("invalid"))
			object.SetNamespace(scratch.Name)
			var spec map[string]any
			harness.Must(t, yaml.Unmarshal([]byte("{"+invalid.spec+"}"), &spec))
			object.Object["spec"] = spec
			harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), object))
			stored = append(stored, object)
		}
	})
	proxies := append(slices.Clone(cluster.Proxies), cluster.StartProxy(t))
	for i, object := range stored {
		awaitFailure(t, object, invalidObjects[i].mentions)
	}
	awaitFailure(t, untyped("Tenant", damaged.Tenant.Name), "hard.pods")
	awaitRevoked(t, revoked)
	stored = append(stored, untyped("Tenant", revoked.Tenant.Name))

	// The commands name the objects, and answer.
	for _, command := range []string{"who-can get secrets -n " + healthy.Namespace.Name, "usage", "check",
		"explain get secrets -n " + healthy.Namespace.Name + " --as " + healthy.Owner.Subject.Name} {
		output, err := cluster.ClusterAdmin.Tenure(t, strings.Fields(command)...)
		harness.WantContains(t, output, damaged.Tenant.Name, stored[1].GetName())
		if command != "check" {
			harness.Must(t, err)
		}
	}

	// Everyone else is served as ever.
	harness.Eventually(t, func() error { return harness.Denied(setLimit("2e1.5"), "2e1.5") })
	newcomer, grown := cluster.NewTeam(t), healthy.InNewNamespace(t, nil).Namespace.Name
	harness.Must(t, healthy.Owner.Create(t.Context(), newService(grown)))
	older := &unstructured.UnstructuredList{}
	older.SetAPIVersion(v1beta2.GroupVersion.Group + "/v1beta1")
	older.SetKind("TenantList")
	harness.Eventually(t, func() error { return cluster.ClusterAdmin.List(t.Context(), older) })
	harness.Must(t, harness.Contains(fmt.Sprint(older.Items), healthy.Tenant.Name, damaged.Tenant.Name))
	for _, proxy := range proxies {
		for owner, want := range map[*harness.User][]string{
			healthy.Owner: {healthy.Namespace.Name, grown}, newcomer.Owner: {newcomer.Namespace.Name},
			damaged.Owner: {damaged.Namespace.Name},
		} {
			owner = owner.Via(t, proxy)
			harness.Eventually(t, func() error { return owner.Sees(t, want...) })
		}
		awaitMetric(t, proxy, `tenure_unreadable_objects{component="proxy",kind="Tenant"}`, 4)
	}
	for _, manager := range cluster.Managers {
		harness.Must(t, errors.Join(manager.Probe(t.Context(), "/healthz"), manager.Probe(t.Context(), "/readyz")))
		awaitMetric(t, manager, `tenure_unreadable_objects{component="manager",kind="Tenant"}`, 4)
		awaitMetric(t, manager, `tenure_model_panics_total{component="manager"}`, 0)
	}

	// What was made of an unreadable object stays, callers get it as it is stored, and it can be fixed or deleted.
	harness.Must(t, hasPodLimit(t, damaged.Namespace.Name, 9))
	asStored := untyped("Tenant", damaged.Tenant.Name)
	harness.Must(t, cluster.ClusterAdmin.Via(t, proxies[0]).Get(t.Context(), client.ObjectKeyFromObject(asStored), asStored))
	harness.Must(t, harness.Contains(fmt.Sprint(asStored.Object["spec"]), "1e1.5"))
	harness.Must(t, setLimit("7"))
	cluster.AwaitTenant(t, damaged.Tenant, damaged.Namespace.Name)
	harness.Eventually(t, func() error { return hasPodLimit(t, damaged.Namespace.Name, 7) })
	for _, object := range stored {
		harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), object))
	}
	for _, object := range stored {
		cluster.AwaitGone(t, object)
	}
	harness.Eventually(t, func() error {
		return harness.Equal(strings.Contains(proxies[0].Metrics(t), "tenure_unreadable_objects"), false)
	})
}

func untyped(kind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1beta2.GroupVersion.WithKind(kind))
	if strings.HasSuffix(kind, "ProxySettings") {
		object.SetAPIVersion(v1beta2.GroupVersion.Group + "/v1beta1")
	}
	object.SetName(name)
	return object
}

func awaitFailure(t *testing.T, object *unstructured.Unstructured, mentions string) {
	t.Helper()
	harness.Eventually(t, func() error {
		var read struct {
			Status v1beta2.ObservedStatus `json:"status"`
		}
		if err := errors.Join(cluster.Refresh(t, object),
			runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &read)); err != nil {
			return err
		}
		for _, name := range []string{v1beta2.ReadyCondition, v1beta2.GrantsEffectiveCondition} {
			if found := meta.FindStatusCondition(read.Status.Conditions, name); found != nil && found.Status == metav1.ConditionFalse {
				return harness.Contains(found.Message, mentions)
			}
		}
		return fmt.Errorf("%s %v has no failed condition: %+v", object.GetKind(), object.Object["spec"], read.Status)
	})
}

func hasPodLimit(t *testing.T, namespace string, want int64) error {
	t.Helper()
	var quotas corev1.ResourceQuotaList
	err := cluster.ClusterAdmin.List(t.Context(), &quotas, client.InNamespace(namespace))
	var limits []int64
	for _, quota := range quotas.Items {
		if limit, limited := quota.Spec.Hard[corev1.ResourcePods]; limited {
			limits = append(limits, limit.Value())
		}
	}
	return errors.Join(err, harness.Equal(limits, []int64{want}))
}
