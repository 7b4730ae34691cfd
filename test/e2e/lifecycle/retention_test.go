//nolint:thelper // The steps are subtests, whose own lines should be reported.
package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// TestLifecycle is one story, since each switch of the flag costs a restart.
func TestLifecycle(t *testing.T) {
	kept, doomed := newTeam(t, everyKind), newTeam(t)
	var belongings []client.Object
	harness.Eventually(t, func() error {
		// The namespace, three RoleBindings and one of each other kind.
		belongings = kept.belongings(t)
		return harness.Equal(len(belongings), 9)
	})
	ledgers := kept.ledgers(t)
	must(t, harness.Equal(len(ledgers), 1))
	awaitTied(t, kept.tenant, false, belongings...)
	together(t, "by default", restoresWhileUp(false))

	var checks map[string]func(*testing.T)
	cluster.RestartManagers(t, func() {
		checks = restoreWhileDown(t, true)
		// An earlier release let an owner do this.
		must(t, kept.owner.Edit(t, kept.namespace, func() { kept.namespace.Annotations = pairs{uidAnnotation: string(doomed.tenant.UID)} }))
	}, retain)
	awaitTied(t, kept.tenant, true, slices.Concat(belongings, ledgers)...)
	awaitWebhooks(t, kept.tenant)
	maps.Copy(checks, restoresWhileUp(true))
	checks["the marks are protected"], checks["the proxy lists and watches"] = marksAreProtected, proxyListsAndWatches
	checks["while the Tenant is absent"], checks["released or deleted for good"] = whileAbsent, releasedOrDeleted
	together(t, "retained", checks)

	// The CRD goes and returns twice: without a manager, and then under one.
	var crd *apiextensionsv1.CustomResourceDefinition
	cluster.RestartManagers(t, func() {
		crd = deleteCRD(t)
		restoreCRD(t, crd)
	}, retain)
	kept.awaitFrozen(t)
	kept.recreate(t)
	kept.awaitRejoined(t)
	crd = deleteCRD(t)
	kept.awaitFrozen(t)
	restoreCRD(t, crd)
	kept.recreate(t)
	doomed.recreate(t)
	kept.awaitRejoined(t)
	awaitTied(t, kept.tenant, true, belongings...)
	cluster.AwaitGone(t, ledgers...)

	clear(checks)
	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan} {
		checks[string(policy)] = func(t *testing.T) { survives(t, policy) }
	}
	together(t, "deleted", checks)

	cluster.RestartManagers(t, func() { checks = restoreWhileDown(t, false) })
	awaitTied(t, kept.tenant, false, belongings...)
	awaitWebhooks(t, kept.tenant)
	checks["namespaces go with their Tenant again"] = func(t *testing.T) {
		awaitTied(t, doomed.tenant, false, doomed.namespace)
		must(t, cluster.ClusterAdmin.Delete(t.Context(), doomed.tenant))
		harness.Eventually(t, func() error {
			if err := cluster.Refresh(t, doomed.namespace); err != nil || doomed.namespace.DeletionTimestamp != nil {
				return client.IgnoreNotFound(err)
			}
			return errors.New("the namespace is not being deleted")
		})
	}
	together(t, "switched off", checks)
}

func deleteCRD(t *testing.T) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: harness.Named("tenants.capsule.clastix.io")}
	must(t, cluster.Refresh(t, crd))
	must(t, cluster.ClusterAdmin.Delete(t.Context(), crd))
	cluster.AwaitGone(t, crd)
	return crd
}

func restoreCRD(t *testing.T, crd *apiextensionsv1.CustomResourceDefinition) {
	t.Helper()
	must(t, cluster.ClusterAdmin.Create(t.Context(), &apiextensionsv1.CustomResourceDefinition{ObjectMeta: harness.Named(crd.Name), Spec: crd.Spec}))
	harness.Eventually(t, func() error { return cluster.ClusterAdmin.List(t.Context(), &v1beta2.TenantList{}) })
}

func survives(t *testing.T, policy metav1.DeletionPropagation) {
	m := newTeam(t, everyKind)
	belongings, ledgers := m.belongings(t), m.ledgers(t)
	must(t, cluster.ClusterAdmin.Delete(t.Context(), m.tenant, client.PropagationPolicy(policy)))
	cluster.AwaitGone(t, m.tenant)
	m.awaitFrozen(t)
	cluster.AwaitGone(t, ledgers...)
	m.recreate(t)
	m.awaitRejoined(t)
	awaitTied(t, m.tenant, true, belongings...)
}

func whileAbsent(t *testing.T) {
	m := newTeam(t)
	app := pairs{"app": "web"}
	replicas := &appsv1.ReplicaSet{ObjectMeta: harness.NamedIn(m.namespace.Name, "web"), Spec: appsv1.ReplicaSetSpec{
		Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: app},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: app}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "example.com/app"}}}},
	}}
	harness.Eventually(t, func() error { return m.owner.Create(t.Context(), replicas) })
	must(t, cluster.ClusterAdmin.Delete(t.Context(), m.tenant))
	m.awaitFrozen(t)

	scale := func() { replicas.Spec.Replicas = new(int32(1)) }
	must(t, harness.Denied(m.owner.Edit(t, replicas, scale), "frozen"))
	must(t, harness.Denied(cluster.ClusterAdmin.Edit(t, replicas, scale), "frozen"))
	must(t, harness.Denied(m.owner.Delete(t.Context(), m.namespace), "frozen"))
	must(t, harness.Denied(m.owner.Edit(t, m.namespace, func() { delete(m.namespace.Labels, cordonLabel) }), "in no Tenant"))
	must(t, cluster.Administrator.Edit(t, replicas, scale))
	harness.Eventually(t, func() error {
		var pods corev1.PodList
		must(t, m.owner.List(t.Context(), &pods, client.InNamespace(m.namespace.Name)))
		return harness.Equal(len(pods.Items), 1)
	})
}

func releasedOrDeleted(t *testing.T) {
	m := newTeam(t, everyKind)
	belongings := m.belongings(t)
	must(t, cluster.ClusterAdmin.Delete(t.Context(), m.tenant))
	m.awaitFrozen(t)
	must(t, cluster.Administrator.Delete(t.Context(), m.namespace, client.DryRunAll))

	release := func() {
		delete(m.namespace.Labels, tenantLabel)
		delete(m.namespace.Annotations, uidAnnotation)
	}
	must(t, harness.Denied(cluster.ClusterAdmin.Edit(t, m.namespace, release), "only an administrator"))
	must(t, cluster.Administrator.Edit(t, m.namespace, release))
	cluster.AwaitGone(t, belongings[1:]...)
	harness.Eventually(t, func() error {
		must(t, cluster.Refresh(t, m.namespace))
		return harness.Equal(m.namespace.Labels[cordonLabel], "")
	})
}

func marksAreProtected(t *testing.T) {
	m := newTeam(t, func(tenant *v1beta2.Tenant) {
		tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{ManagedMetadataOnly: true, AdditionalMetadata: &v1beta2.Metadata{Annotations: pairs{uidAnnotation: oldUID}}}
	})
	cluster.EditTenant(t, m.tenant, func() {
		m.tenant.Spec.Rules = []v1beta2.Rule{{Enforce: &v1beta2.Enforcement{Metadata: []v1beta2.MetadataRule{{
			Kinds:       []string{"Namespace"},
			Labels:      map[string]v1beta2.MetadataValueRule{tenantLabel: {Managed: new("other")}, "ruled": {Managed: new("yes")}},
			Annotations: map[string]v1beta2.MetadataValueRule{uidAnnotation: {Managed: new(oldUID)}},
		}}}}}
	})
	harness.Eventually(t, func() error {
		must(t, cluster.Refresh(t, m.namespace))
		return harness.Equal(m.namespace.Labels["ruled"], "yes")
	})
	must(t, errors.Join(tied(m.namespace, m.tenant, true), harness.Equal(m.namespace.Labels[tenantLabel], m.tenant.Name)))

	role := &rbacv1.ClusterRole{ObjectMeta: harness.Named(m.tenant.Name), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"namespaces", "namespaces/status", "namespaces/finalize"}, Verbs: []string{"update"}},
	}}
	must(t, cluster.ClusterAdmin.Create(t.Context(), role))
	must(t, cluster.ClusterAdmin.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: harness.Named(role.Name), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: m.owner.Subject.Name}},
	}))
	edited := func(uid string) *corev1.Namespace {
		changed := m.namespace.DeepCopy()
		changed.ResourceVersion, changed.Annotations[uidAnnotation] = "", uid
		return changed
	}
	for _, subresource := range []string{"status", "finalize"} {
		harness.Eventually(t, func() error {
			return m.owner.SubResource(subresource).Update(t.Context(), edited(string(m.tenant.UID)))
		})
		must(t, harness.Denied(m.owner.SubResource(subresource).Update(t.Context(), edited(oldUID)), "UID annotation"))
	}
	must(t, harness.Denied(cluster.ClusterAdmin.Update(t.Context(), edited(oldUID)), "UID annotation"))
	undone := edited(oldUID)
	must(t, m.owner.Update(t.Context(), undone))
	must(t, tied(undone, m.tenant, true))

	// A replication acts as an administrator, and so may not leave a wrong UID either.
	replication := &v1beta2.GlobalTenantResource{}
	_, err := cluster.Administrator.KubectlApply(t, fmt.Sprintf(`{apiVersion: capsule.clastix.io/v1beta2, kind: GlobalTenantResource, metadata: {name: %[1]s},
  spec: {tenantSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, settings: {adopt: true, force: true},
  resources: [{rawItems: [{apiVersion: v1, kind: Namespace, metadata: {name: %s, annotations: {%s: %q}}}]}]}}`, m.tenant.Name, m.namespace.Name, uidAnnotation, oldUID), "--server-side")
	must(t, err)
	replication.Name = m.tenant.Name
	harness.Eventually(t, func() error {
		must(t, cluster.Refresh(t, replication))
		return harness.Contains(fmt.Sprint(replication.Status.Conditions), "leave the annotation out")
	})
	awaitTied(t, m.tenant, true, m.namespace)
}

func proxyListsAndWatches(t *testing.T) {
	m := newTeam(t)
	m.awaitRejoined(t)
	proxied := m.owner.Via(t, cluster.Proxies[0])
	table, err := proxied.Kubectl(t, "get", "namespaces")
	must(t, errors.Join(err, harness.Contains(table, m.namespace.Name)))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var watches []watch.Interface
	for _, mediaType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		config := rest.CopyConfig(proxied.Config)
		config.ContentType, config.AcceptContentTypes = mediaType, mediaType
		namespaces := kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces()
		list, err := namespaces.List(ctx, metav1.ListOptions{})
		must(t, err)
		must(t, harness.Equal(len(list.Items), 1))
		stream, err := namespaces.Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
		must(t, err)
		watches = append(watches, stream)
	}
	cluster.ClusterAdmin.CreateNamespace(t, "hidden")
	second := m.owner.CreateNamespace(t, m.tenant.Name)
	for _, stream := range watches {
		var added string
		for event := range stream.ResultChan() {
			if event.Type == watch.Added {
				added = event.Object.(*corev1.Namespace).Name
				break
			}
		}
		must(t, harness.Equal(added, second.Name))
	}
}
