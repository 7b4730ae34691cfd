// Package tenancy tests the manager from outside, through a real API server.
package tenancy

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{WithoutProxies: true}) }

// Spelled out, because other programs depend on these exact strings.
const (
	tenantLabel     = "capsule.clastix.io/tenant"
	cordonLabel     = "projectcapsule.dev/cordoned"
	managedByLabel  = "projectcapsule.dev/managed-by"
	nameLabel       = "kubernetes.io/metadata.name"
	provisionerRole = "capsule-namespace-provisioner"
	deleterRole     = "capsule-namespace-deleter"
	// holdFinalizer belongs to no controller, so it holds its object until a test removes it.
	holdFinalizer = "example.com/hold"
)

type pairs = map[string]string

// team is a Ready Tenant with one owner and one Ready namespace.
type team struct {
	owner     *harness.User
	tenant    *v1beta2.Tenant
	namespace *corev1.Namespace
}

func newTeam(t *testing.T, changes ...func(*v1beta2.Tenant)) team {
	t.Helper()
	owner, tenant := newTenant(t, changes...)
	namespace := owner.CreateNamespace(t, tenant.Name)
	cluster.AwaitTenant(t, tenant, namespace.Name)
	return team{owner, tenant, namespace}
}

func newTenant(t *testing.T, changes ...func(*v1beta2.Tenant)) (*harness.User, *v1beta2.Tenant) {
	t.Helper()
	owner := cluster.TenantUser(t)
	return owner, cluster.CreateTenant(t, owner.Subject, changes...)
}

func withNamespaceOptions(options v1beta2.NamespaceOptions) func(*v1beta2.Tenant) {
	return func(tenant *v1beta2.Tenant) { tenant.Spec.NamespaceOptions = &options }
}

func withQuota(quota int32) func(*v1beta2.Tenant) {
	return withNamespaceOptions(v1beta2.NamespaceOptions{Quota: &quota})
}

func ownerWithRoles(subject v1beta2.Subject, roles ...string) v1beta2.Owner {
	return v1beta2.Owner{Subject: subject, ClusterRoles: roles}
}

func newNamespace(labels pairs, references ...metav1.OwnerReference) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: harness.UniqueName("space"), Labels: labels, OwnerReferences: references}}
}

func namespaceNamed(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: harness.Named(name)}
}

func newConfigMap(namespace string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: harness.NamedIn(namespace, harness.UniqueName("settings"))}
}

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "example.com/app"}}}
}

// createPod waits for the default ServiceAccount, without which the API server refuses Pods.
func createPod(t *testing.T, user *harness.User, namespace string, finalizers ...string) *corev1.Pod {
	t.Helper()
	harness.Eventually(t, func() error {
		return cluster.Refresh(t, &corev1.ServiceAccount{ObjectMeta: harness.NamedIn(namespace, "default")})
	})
	pod := &corev1.Pod{ObjectMeta: harness.NamedIn(namespace, harness.UniqueName("pod")), Spec: podSpec()}
	pod.Finalizers = finalizers
	admitted(t, user.Create(t.Context(), pod))
	return pod
}

func referenceTo(tenant *v1beta2.Tenant) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "capsule.clastix.io/v1beta2", Kind: "Tenant", Name: tenant.Name, UID: tenant.UID}
}

func labelOf(tenant *v1beta2.Tenant) pairs { return pairs{tenantLabel: tenant.Name} }

func setLabel(t *testing.T, user *harness.User, object client.Object, key, value string) error {
	t.Helper()
	return user.Edit(t, object, func() {
		labels := pairs{}
		maps.Copy(labels, object.GetLabels())
		labels[key] = value
		object.SetLabels(labels)
	})
}

func removeLabel(t *testing.T, user *harness.User, object client.Object, key string) error {
	t.Helper()
	return user.Edit(t, object, func() { delete(object.GetLabels(), key) })
}

// touch makes a change that no rule is about.
func touch(t *testing.T, user *harness.User, object client.Object) error {
	t.Helper()
	return setLabel(t, user, object, "touched", harness.UniqueName("time"))
}

// terminate deletes a namespace and keeps it in existence.
func terminate(t *testing.T, namespace *corev1.Namespace) {
	t.Helper()
	admitted(t, cluster.Administrator.Edit(t, namespace, func() { namespace.Finalizers = []string{holdFinalizer} }))
	admitted(t, cluster.Administrator.Delete(t.Context(), namespace))
}

func release(t *testing.T, user *harness.User, object client.Object) {
	t.Helper()
	admitted(t, user.Edit(t, object, func() { object.SetFinalizers(nil) }))
}

// grantOnNamespaces gives a user cluster-wide rights that Tenure itself never would, and waits for them.
func grantOnNamespaces(t *testing.T, user *harness.User, resources ...string) {
	t.Helper()
	name := harness.UniqueName("extra")
	admitted(t, cluster.ClusterAdmin.Create(t.Context(), &rbacv1.ClusterRole{
		ObjectMeta: harness.Named(name),
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: append(resources, "namespaces"), Verbs: []string{"*"}}},
	}))
	admitted(t, cluster.ClusterAdmin.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: harness.Named(name),
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: name},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: user.Subject.Name}},
	}))
	harness.Eventually(t, func() error { return user.List(t.Context(), &corev1.NamespaceList{}, client.Limit(1)) })
}

func admitted(t *testing.T, err error) {
	t.Helper()
	harness.Must(t, err)
}

func wantMember(t *testing.T, namespace *corev1.Namespace, tenant *v1beta2.Tenant) {
	t.Helper()
	harness.WantEqual(t, namespace.Labels[tenantLabel], tenant.Name)
	harness.WantEqual(t, namespace.OwnerReferences, []metav1.OwnerReference{referenceTo(tenant)})
}

func wantPlain(t *testing.T, namespace *corev1.Namespace) {
	t.Helper()
	harness.WantEqual(t, namespace.Labels, pairs{nameLabel: namespace.Name})
	harness.WantEqual(t, namespace.OwnerReferences, nil)
}

// condition returns "status/reason", or "" for one that is absent.
func condition(conditions []metav1.Condition, conditionType string) string {
	if found := meta.FindStatusCondition(conditions, conditionType); found != nil {
		return string(found.Status) + "/" + found.Reason
	}
	return ""
}

func spaceOf(tenant *v1beta2.Tenant, namespace *corev1.Namespace) v1beta2.SpaceStatus {
	if i := slices.IndexFunc(tenant.Status.Spaces, func(space v1beta2.SpaceStatus) bool { return space.Name == namespace.Name }); i >= 0 {
		return tenant.Status.Spaces[i]
	}
	return v1beta2.SpaceStatus{}
}

// onEachReplica repeats a request that the managers answer in turn.
func onEachReplica(request func()) {
	for range cluster.Managers {
		request()
	}
}

func newVolume(claimNamespace string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{ObjectMeta: harness.Named(harness.UniqueName("volume")), Spec: corev1.PersistentVolumeSpec{
		AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk.example.com", VolumeHandle: "disk"}},
		ClaimRef:               &corev1.ObjectReference{Namespace: claimNamespace, Name: "data"},
	}}
}

// unchecked has the manager's name, whose updates meet no webhook. It stores what only an earlier release could have.
func unchecked(t *testing.T) *harness.User {
	t.Helper()
	return cluster.User(t, harness.ManagerUsername)
}
