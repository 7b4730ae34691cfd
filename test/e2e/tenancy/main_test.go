// Package tenancy tests the manager from outside, through a real API server.
package tenancy

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{WithoutProxies: true}) }

// Spelled out, because other programs depend on these exact strings.
const (
	nameLabel       = "kubernetes.io/metadata.name"
	provisionerRole = "capsule-namespace-provisioner"
	deleterRole     = "capsule-namespace-deleter"
	editorRole      = "tenure-namespace-editor"
)

type pairs = map[string]string

func newTenant(t *testing.T, changes ...func(*v1beta2.Tenant)) (*harness.User, *v1beta2.Tenant) {
	t.Helper()
	owner := cluster.TenantUser(t)
	return owner, cluster.CreateTenant(t, owner.Subject, changes...)
}

func withNamespaceOptions(options v1beta2.NamespaceOptions) func(*v1beta2.Tenant) {
	return func(tenant *v1beta2.Tenant) { tenant.Spec.NamespaceOptions = &options }
}

// deleting makes the Tenant the owner of its namespaces.
func deleting(tenant *v1beta2.Tenant) { tenant.Spec.DeletionPolicy = v1beta2.DeletionPolicyDelete }

func withQuota(quota int32) func(*v1beta2.Tenant) {
	return withNamespaceOptions(v1beta2.NamespaceOptions{Quota: &quota})
}

func ownerWithRoles(subject v1beta2.Subject, roles ...string) v1beta2.Owner {
	return v1beta2.Owner{Subject: subject, ClusterRoles: roles}
}

func namespaceNamed(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: harness.Named(name)}
}

func referenceTo(tenant *v1beta2.Tenant) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "capsule.clastix.io/v1beta2", Kind: "Tenant", Name: tenant.Name, UID: tenant.UID}
}

// isolated adds the labels of a namespace under the default isolation.
func isolated(own pairs) pairs {
	return labels.Merge(own, pairs{
		"pod-security.kubernetes.io/enforce": "baseline", "tenure-project.github.io/isolated": "baseline",
		"tenure-project.github.io/system-priority-classes": "denied",
	})
}

func labelOf(tenant *v1beta2.Tenant) pairs { return pairs{harness.TenantLabel: tenant.Name} }

// terminate deletes a namespace and keeps it in existence.
func terminate(t *testing.T, namespace *corev1.Namespace) {
	t.Helper()
	harness.Must(t, cluster.Administrator.Edit(t, namespace, func() { namespace.Finalizers = []string{harness.HoldFinalizer} }))
	harness.Must(t, cluster.Administrator.Delete(t.Context(), namespace))
}

func removeFinalizers(t *testing.T, user *harness.User, object client.Object) {
	t.Helper()
	harness.Must(t, user.Edit(t, object, func() { object.SetFinalizers(nil) }))
}

// grantOnNamespaces gives a user cluster-wide rights that Tenure itself never would, and waits for them.
func grantOnNamespaces(t *testing.T, user *harness.User, resources ...string) {
	t.Helper()
	cluster.GrantClusterWide(t, user.Subject,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: append(resources, "namespaces"), Verbs: []string{"*"}})
	harness.Eventually(t, func() error { return user.List(t.Context(), &corev1.NamespaceList{}, client.Limit(1)) })
}

func wantMember(t *testing.T, namespace *corev1.Namespace, tenant *v1beta2.Tenant) {
	t.Helper()
	harness.WantEqual(t, namespace.Labels[harness.TenantLabel], tenant.Name)
	if tenant.Spec.DeletionPolicy == v1beta2.DeletionPolicyDelete {
		harness.WantEqual(t, namespace.OwnerReferences, []metav1.OwnerReference{referenceTo(tenant)})
	} else {
		harness.WantEqual(t, namespace.OwnerReferences, nil)
		harness.WantEqual(t, namespace.Annotations[harness.UIDAnnotation], string(tenant.UID))
	}
}

func wantPlain(t *testing.T, namespace *corev1.Namespace) {
	t.Helper()
	harness.WantEqual(t, namespace.Labels, pairs{nameLabel: namespace.Name})
	harness.WantEqual(t, namespace.OwnerReferences, nil)
}

func namespaceStatus(tenant *v1beta2.Tenant, namespace *corev1.Namespace) v1beta2.SpaceStatus {
	if i := slices.IndexFunc(tenant.Status.Spaces, func(status v1beta2.SpaceStatus) bool { return status.Name == namespace.Name }); i >= 0 {
		return tenant.Status.Spaces[i]
	}
	return v1beta2.SpaceStatus{}
}

func newVolume(claimNamespace string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{ObjectMeta: harness.Named(harness.UniqueName("volume")), Spec: corev1.PersistentVolumeSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Capacity:    corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
			Driver: "disk.example.com", VolumeHandle: "disk",
		}},
		ClaimRef: &corev1.ObjectReference{Namespace: claimNamespace, Name: "data"},
	}}
}

// asManager returns a user with the manager's name, whose updates meet no webhook. It can store what admission would deny.
func asManager(t *testing.T) *harness.User {
	t.Helper()
	return cluster.User(t, harness.ManagerUsername)
}
