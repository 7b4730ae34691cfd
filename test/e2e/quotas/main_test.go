// Package quotas tests the shared quotas on a real control plane.
package quotas

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{WithoutProxies: true}) }

const teamLabel = "example.com/team"

// quotaScope is a user with namespaces that a quota can select: each has the scope's name as a label.
type quotaScope struct {
	*harness.User
	name       string
	namespaces []string
}

// newScope returns namespaces of no Tenant.
func newScope(t *testing.T, namespaces int) *quotaScope {
	t.Helper()
	return (&quotaScope{User: cluster.ClusterAdmin, name: harness.UniqueName("team")}).grow(t, namespaces)
}

// newTenantScope returns the namespaces of a new Tenant.
func newTenantScope(t *testing.T, namespaces int, change func(*v1beta2.Tenant)) (*quotaScope, *v1beta2.Tenant) {
	t.Helper()
	team := cluster.NewEmptyTeam(t, change)
	members := (&quotaScope{User: team.Owner, name: team.Tenant.Name}).grow(t, namespaces)
	cluster.AwaitTenant(t, team.Tenant, members.namespaces...)
	return members, team.Tenant
}

func (m *quotaScope) grow(t *testing.T, namespaces int) *quotaScope {
	t.Helper()
	for range namespaces {
		namespace := harness.NewNamespace(map[string]string{teamLabel: m.name})
		harness.Must(t, m.Create(t.Context(), namespace))
		cluster.EnsureDefaultAccount(t, namespace.Name)
		m.namespaces = append(m.namespaces, namespace.Name)
	}
	return m
}

func (m *quotaScope) selectors() []metav1.LabelSelector {
	return []metav1.LabelSelector{{MatchLabels: map[string]string{teamLabel: m.name}}}
}

func (m *quotaScope) global(t *testing.T, hard string) *v1beta2.GlobalResourceQuota {
	t.Helper()
	global := &v1beta2.GlobalResourceQuota{ObjectMeta: harness.Named(harness.UniqueName("global"))}
	global.Spec = v1beta2.GlobalResourceQuotaSpec{
		NamespaceSelectors: m.selectors(), Quota: corev1.ResourceQuotaSpec{Hard: harness.Resources(hard)},
	}
	createReady(t, global, &global.Status.ObservedStatus)
	return global
}

func (m *quotaScope) custom(t *testing.T, spec v1beta2.CustomQuotaSpec) *v1beta2.CustomQuota {
	t.Helper()
	custom := &v1beta2.CustomQuota{ObjectMeta: harness.NamedIn(m.namespaces[0], harness.UniqueName("custom")), Spec: spec}
	createReady(t, custom, &custom.Status.ObservedStatus)
	return custom
}

func globalCustom(t *testing.T, selectors []metav1.LabelSelector, spec v1beta2.CustomQuotaSpec) *v1beta2.GlobalCustomQuota {
	t.Helper()
	custom := &v1beta2.GlobalCustomQuota{ObjectMeta: harness.Named(harness.UniqueName("custom"))}
	custom.Spec = v1beta2.GlobalCustomQuotaSpec{CustomQuotaSpec: spec, NamespaceSelectors: selectors}
	createReady(t, custom, &custom.Status.ObservedStatus)
	return custom
}

func limitOn(limit, apiVersion, kind string, reading v1beta2.QuotaReading) v1beta2.CustomQuotaSpec {
	return v1beta2.CustomQuotaSpec{
		Limit: resource.MustParse(limit), Sources: []v1beta2.QuotaSource{{APIVersion: apiVersion, Kind: kind, QuotaReading: reading}},
	}
}

var counted = v1beta2.QuotaReading{Op: v1beta2.QuotaCount}

func createReady(t *testing.T, object client.Object, status *v1beta2.ObservedStatus) {
	t.Helper()
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), object))
	cluster.AwaitReady(t, object, status, metav1.ConditionTrue)
}

func sized(namespace, size string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: harness.NamedIn(namespace, harness.UniqueName("map")), Data: map[string]string{"size": size}}
}
