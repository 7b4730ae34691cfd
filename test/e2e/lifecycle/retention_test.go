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

// TestLifecycle is one story, since each switch of the flags costs a restart.
func TestLifecycle(t *testing.T) {
	kept, doomed, exempt := newTeam(t, everyKind), newTeam(t), newTeam(t, harness.WithSpec(`deletionPolicy: Retain`))
	var ownedObjects []client.Object
	harness.Eventually(t, func() error {
		// The namespace, four RoleBindings and one of each other kind.
		ownedObjects = kept.ownedObjects(t)
		return harness.Equal(len(ownedObjects), 10)
	})
	ledgers := kept.ledgers(t)
	harness.Must(t, harness.Equal(len(ledgers), 1))
	awaitMembership(t, kept.Tenant, true, ownedObjects...)

	var checks map[string]func(*testing.T)
	cluster.RestartManagers(t, func() { checks = restoreWhileDown(t, false) },
		"--retain-namespaces=false", "--force-namespace-cleanup", "--force-namespace-cleanup-after="+forceAfter.String())
	awaitMembership(t, kept.Tenant, false, ownedObjects...)
	awaitWebhooks(t, kept.Tenant)
	maps.Copy(checks, restoresWhileUp(false))
	checks["finalizers are forced"], checks["an orphan is frozen"] = finalizersAreForced, orphanIsFrozen
	checks["namespaces go with their Tenant, unless it retains them"] = func(t *testing.T) {
		awaitMembership(t, doomed.Tenant, false, doomed.Namespace)
		harness.Must(t, errors.Join(cluster.ClusterAdmin.Delete(t.Context(), doomed.Tenant), cluster.ClusterAdmin.Delete(t.Context(), exempt.Tenant)))
		exempt.awaitFrozen(t)
		cluster.AwaitGone(t, doomed.Namespace)
		awaitMembership(t, exempt.Tenant, true, exempt.Namespace)
	}
	runParallel(t, "without retention", checks)

	cluster.RestartManagers(t, func() {
		checks = restoreWhileDown(t, true)
		// With no webhook in place, an owner can do this.
		harness.Must(t, kept.Owner.Edit(t, kept.Namespace, func() {
			kept.Namespace.Annotations = pairs{harness.UIDAnnotation: string(doomed.Tenant.UID)}
		}))
	}, "--force-namespace-cleanup-after=1s")
	awaitMembership(t, kept.Tenant, true, slices.Concat(ownedObjects, ledgers)...)
	awaitWebhooks(t, kept.Tenant)
	maps.Copy(checks, restoresWhileUp(true))
	checks["the membership is protected"], checks["the proxy lists and watches"] = membershipIsProtected, proxyListsAndWatches
	checks["while the Tenant is absent"], checks["released or deleted for good"] = whileAbsent, releasedOrDeleted
	checks["finalizers are respected"] = finalizersAreRespected
	runParallel(t, "retained", checks)

	// The CRD goes and returns twice: with nothing to guard it, and then under a manager.
	var crd *apiextensionsv1.CustomResourceDefinition
	cluster.RestartManagers(t, func() {
		removeWebhooks(t)
		crd = deleteCRD(t)
		restoreCRD(t, crd)
	})
	kept.awaitFrozen(t)
	kept.recreate(t)
	kept.awaitRejoined(t)
	harness.Must(t, harness.Denied(cluster.Administrator.Delete(t.Context(), crd), "would delete 1 Tenant(s): "+kept.Tenant.Name))
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), kept.Tenant))
	crd = deleteCRD(t)
	kept.awaitFrozen(t)
	restoreCRD(t, crd)
	kept.recreate(t)
	kept.awaitRejoined(t)
	awaitMembership(t, kept.Tenant, true, ownedObjects...)
	cluster.AwaitGone(t, ledgers...)
}

func deleteCRD(t *testing.T) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: harness.Named("tenants.capsule.clastix.io")}
	harness.Must(t, cluster.Refresh(t, crd))
	harness.Eventually(t, func() error { return cluster.ClusterAdmin.Delete(t.Context(), crd) })
	cluster.AwaitGone(t, crd)
	return crd
}

func restoreCRD(t *testing.T, crd *apiextensionsv1.CustomResourceDefinition) {
	t.Helper()
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(),
		&apiextensionsv1.CustomResourceDefinition{ObjectMeta: harness.Named(crd.Name), Spec: crd.Spec}))
	harness.Eventually(t, func() error { return cluster.ClusterAdmin.List(t.Context(), &v1beta2.TenantList{}) })
}

func TestNamespacesSurviveEveryKindOfDeletion(t *testing.T) {
	t.Parallel()
	for _, policy := range []metav1.DeletionPropagation{
		metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan,
	} {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			m, admin := newTeam(t, everyKind), cluster.User(t, harness.UniqueName("admin"), "system:masters")
			ownedObjects, ledgers := m.ownedObjects(t), m.ledgers(t)
			harness.Must(t, admin.Delete(t.Context(), m.Tenant, client.PropagationPolicy(policy)))
			harness.WantWarned(t, admin, "will be kept", m.Namespace.Name)
			cluster.AwaitGone(t, m.Tenant)
			m.awaitFrozen(t)
			cluster.AwaitGone(t, ledgers...)
			m.recreate(t)
			m.awaitRejoined(t)
			awaitMembership(t, m.Tenant, true, ownedObjects...)
		})
	}
}

func TestANewPolicyHoldsForTheVeryNextRequest(t *testing.T) {
	t.Parallel()
	m := newTeam(t, harness.WithSpec(`deletionPolicy: Delete`))
	harness.Must(t, cluster.ClusterAdmin.Edit(t, m.Tenant, func() { m.Tenant.Spec.DeletionPolicy = "" }))
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), m.Tenant))
	m.awaitFrozen(t)
	awaitMembership(t, m.Tenant, true, m.Namespace)
}

func orphanIsFrozen(t *testing.T) {
	m := newTeam(t)
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), m.Tenant, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	m.awaitFrozen(t)
	m.recreate(t)
	m.awaitRejoined(t)
}

func whileAbsent(t *testing.T) {
	m := newTeam(t)
	app := pairs{"app": "web"}
	replicas := &appsv1.ReplicaSet{ObjectMeta: harness.NamedIn(m.Namespace.Name, "web"), Spec: appsv1.ReplicaSetSpec{
		Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: app},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: app},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "example.com/app"}}},
		},
	}}
	harness.Eventually(t, func() error { return m.Owner.Create(t.Context(), replicas) })
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), m.Tenant))
	m.awaitFrozen(t)

	scale := func() { replicas.Spec.Replicas = new(int32(1)) }
	harness.Must(t, harness.Denied(m.Owner.Edit(t, replicas, scale), "frozen"))
	harness.Must(t, harness.Denied(cluster.ClusterAdmin.Edit(t, replicas, scale), "frozen"))
	harness.Must(t, harness.Denied(m.Owner.Delete(t.Context(), m.Namespace), "frozen"))
	harness.Must(t, harness.Denied(m.Owner.Edit(t, m.Namespace, func() {
		delete(m.Namespace.Labels, harness.CordonLabel)
	}), "in no Tenant"))
	harness.Must(t, cluster.Administrator.Edit(t, replicas, scale))
	harness.Eventually(t, func() error {
		var pods corev1.PodList
		harness.Must(t, m.Owner.List(t.Context(), &pods, client.InNamespace(m.Namespace.Name)))
		return harness.Equal(len(pods.Items), 1)
	})
}

func releasedOrDeleted(t *testing.T) {
	m := newTeam(t, everyKind)
	ownedObjects := m.ownedObjects(t)
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), m.Tenant))
	m.awaitFrozen(t)
	harness.Must(t, cluster.Administrator.Delete(t.Context(), m.Namespace, client.DryRunAll))

	harness.Must(t, harness.Denied(newPipeline(t, "other").RemoveLabel(t, m.Namespace, harness.TenantLabel), "only an administrator"))
	harness.Must(t, cluster.Administrator.RemoveLabel(t, m.Namespace, harness.TenantLabel))
	cluster.AwaitGone(t, ownedObjects[1:]...)
	cluster.AwaitLabel(t, m.Namespace, harness.CordonLabel, "")
}

func membershipIsProtected(t *testing.T) {
	m := newTeam(t, func(tenant *v1beta2.Tenant) {
		tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{
			ManagedMetadataOnly: true, AdditionalMetadata: &v1beta2.Metadata{Annotations: pairs{harness.UIDAnnotation: oldUID}},
		}
	})
	cluster.EditTenant(t, m.Tenant, func() {
		m.Tenant.Spec.Rules = []v1beta2.Rule{{Enforce: &v1beta2.Enforcement{Metadata: []v1beta2.MetadataRule{{
			Kinds:       []string{"Namespace"},
			Labels:      map[string]v1beta2.MetadataValueRule{harness.TenantLabel: {Managed: new("other")}, "ruled": {Managed: new("yes")}},
			Annotations: map[string]v1beta2.MetadataValueRule{harness.UIDAnnotation: {Managed: new(oldUID)}},
		}}}}}
	})
	cluster.AwaitLabel(t, m.Namespace, "ruled", "yes")
	harness.Must(t, errors.Join(belongsTo(m.Namespace, m.Tenant, true),
		harness.Equal(m.Namespace.Labels[harness.TenantLabel], m.Tenant.Name)))

	cluster.GrantClusterWide(t, m.Owner.Subject, rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"namespaces", "namespaces/status", "namespaces/finalize"}, Verbs: []string{"update"},
	})
	edited := func(uid string) *corev1.Namespace {
		changed := m.Namespace.DeepCopy()
		changed.ResourceVersion, changed.Annotations[harness.UIDAnnotation] = "", uid
		return changed
	}
	for _, subresource := range []string{"status", "finalize"} {
		harness.Eventually(t, func() error {
			return m.Owner.SubResource(subresource).Update(t.Context(), edited(string(m.Tenant.UID)))
		})
		harness.Must(t, harness.Denied(m.Owner.SubResource(subresource).Update(t.Context(), edited(oldUID)), "UID annotation"))
	}
	harness.Must(t, harness.Denied(newPipeline(t, "other").Update(t.Context(), edited(oldUID)), "UID annotation"))
	undone := edited(oldUID)
	harness.Must(t, m.Owner.Update(t.Context(), undone))
	harness.Must(t, belongsTo(undone, m.Tenant, true))

	// A replication acts as an administrator, and so may not leave a wrong UID either.
	replication := &v1beta2.GlobalTenantResource{}
	_, err := cluster.Administrator.KubectlApply(t,
		fmt.Sprintf(`{apiVersion: capsule.clastix.io/v1beta2, kind: GlobalTenantResource, metadata: {name: %[1]s},
  spec: {tenantSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, settings: {adopt: true, force: true},
  resources: [{rawItems: [{apiVersion: v1, kind: Namespace,
  metadata: {name: %s, annotations: {%s: %q}}}]}]}}`, m.Tenant.Name, m.Namespace.Name, harness.UIDAnnotation, oldUID), "--server-side")
	harness.Must(t, err)
	replication.Name = m.Tenant.Name
	harness.Eventually(t, func() error {
		harness.Must(t, cluster.Refresh(t, replication))
		return harness.Contains(fmt.Sprint(replication.Status.Conditions), "leave the annotation out")
	})
	awaitMembership(t, m.Tenant, true, m.Namespace)
}

func proxyListsAndWatches(t *testing.T) {
	m := newTeam(t)
	m.awaitRejoined(t)
	proxied := m.Owner.Via(t, cluster.Proxies[0])
	table, err := proxied.Kubectl(t, "get", "namespaces")
	harness.Must(t, errors.Join(err, harness.Contains(table, m.Namespace.Name)))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var watches []watch.Interface
	for _, mediaType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		config := rest.CopyConfig(proxied.Config)
		config.ContentType, config.AcceptContentTypes = mediaType, mediaType
		namespaces := kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces()
		list, err := namespaces.List(ctx, metav1.ListOptions{})
		harness.Must(t, err)
		harness.Must(t, harness.Equal(len(list.Items), 1))
		stream, err := namespaces.Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
		harness.Must(t, err)
		watches = append(watches, stream)
	}
	cluster.ClusterAdmin.CreateNamespace(t, "hidden")
	second := m.Owner.CreateNamespace(t, m.Tenant.Name)
	for _, stream := range watches {
		var added string
		for event := range stream.ResultChan() {
			if event.Type == watch.Added {
				added = event.Object.(*corev1.Namespace).Name
				break
			}
		}
		harness.Must(t, harness.Equal(added, second.Name))
	}
}
