// Package quotas tries the shared budgets on a real control plane.
package quotas

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{WithoutProxies: true}) }

const teamLabel = "example.com/team"

// amounts takes names and quantities by turns.
func amounts(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for pair := range slices.Chunk(pairs, 2) {
		list[corev1.ResourceName(pair[0])] = resource.MustParse(pair[1])
	}
	return list
}

func spelled(list corev1.ResourceList) map[string]string {
	texts := map[string]string{}
	for name, amount := range list {
		texts[string(name)] = amount.String()
	}
	return texts
}

// team is a user with namespaces that carry its name as a label.
type team struct {
	*harness.User
	name       string
	namespaces []string
}

// newTeam returns namespaces of no Tenant.
func newTeam(t *testing.T, namespaces int) *team {
	t.Helper()
	return (&team{User: cluster.ClusterAdmin, name: harness.UniqueName("team")}).grow(t, namespaces)
}

func newTenant(t *testing.T, namespaces int, change func(*v1beta2.Tenant)) (*team, *v1beta2.Tenant) {
	t.Helper()
	owner := cluster.TenantUser(t)
	tenant := cluster.CreateTenant(t, owner.Subject, change)
	members := (&team{User: owner, name: tenant.Name}).grow(t, namespaces)
	cluster.AwaitTenant(t, tenant, members.namespaces...)
	return members, tenant
}

func (m *team) grow(t *testing.T, namespaces int) *team {
	t.Helper()
	for range namespaces {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: harness.UniqueName(m.name), Labels: map[string]string{teamLabel: m.name}}}
		harness.Must(t, m.Create(t.Context(), namespace))
		harness.Must(t, client.IgnoreAlreadyExists(cluster.ClusterAdmin.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: harness.NamedIn(namespace.Name, "default")})))
		m.namespaces = append(m.namespaces, namespace.Name)
	}
	return m
}

func (m *team) selectors() []metav1.LabelSelector {
	return []metav1.LabelSelector{{MatchLabels: map[string]string{teamLabel: m.name}}}
}

func (m *team) global(t *testing.T, hard ...string) *v1beta2.GlobalResourceQuota {
	t.Helper()
	global := &v1beta2.GlobalResourceQuota{ObjectMeta: harness.Named(harness.UniqueName("global"))}
	global.Spec = v1beta2.GlobalResourceQuotaSpec{NamespaceSelectors: m.selectors(), Quota: corev1.ResourceQuotaSpec{Hard: amounts(hard...)}}
	createReady(t, global, &global.Status.ObservedStatus)
	return global
}

func (m *team) custom(t *testing.T, spec v1beta2.CustomQuotaSpec) *v1beta2.CustomQuota {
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
	return v1beta2.CustomQuotaSpec{Limit: resource.MustParse(limit), Sources: []v1beta2.QuotaSource{{APIVersion: apiVersion, Kind: kind, QuotaReading: reading}}}
}

var counted = v1beta2.QuotaReading{Op: v1beta2.QuotaCount}

func createReady(t *testing.T, object client.Object, status *v1beta2.ObservedStatus) {
	t.Helper()
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), object))
	awaitReady(t, object, status, metav1.ConditionTrue)
}

func awaitReady(t *testing.T, object client.Object, status *v1beta2.ObservedStatus, want metav1.ConditionStatus, message ...string) {
	t.Helper()
	awaitState(t, object, func() error {
		ready := meta.FindStatusCondition(status.Conditions, v1beta2.ReadyCondition)
		if ready == nil || ready.Status != want || status.ObservedGeneration != object.GetGeneration() {
			return fmt.Errorf("%s has the status %+v", object.GetName(), *status)
		}
		return harness.Contains(ready.Message, message...)
	})
}

func awaitState(t *testing.T, object client.Object, check func() error) {
	t.Helper()
	harness.Eventually(t, func() error {
		if err := cluster.Refresh(t, object); err != nil {
			return err
		}
		return check()
	})
}

// newPod takes its requests as amounts does.
func newPod(namespace string, requests ...string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: harness.NamedIn(namespace, harness.UniqueName("pod")), Spec: corev1.PodSpec{Containers: []corev1.Container{
		{Name: "main", Image: "registry.example/app:1", Resources: corev1.ResourceRequirements{Requests: amounts(requests...)}},
	}}}
}

func sized(namespace, size string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: harness.NamedIn(namespace, harness.UniqueName("map")), Data: map[string]string{"size": size}}
}

func metricsHave(t *testing.T, series ...string) error {
	t.Helper()
	var text string
	for _, manager := range cluster.Managers {
		text += manager.Metrics(t)
	}
	if harness.Contains(text, series...) != nil {
		return errors.New("the metrics lack some of " + fmt.Sprint(series))
	}
	return nil
}
