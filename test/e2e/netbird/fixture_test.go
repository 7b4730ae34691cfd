package netbird

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/test/harness"
)

type (
	references = []v1alpha1.GroupReference
	declared   interface {
		client.Object
		Observed() *v1alpha1.ObservedStatus
	}
)

// fixture is one test's objects. Their names, here and in NetBird, start with its own.
type fixture struct {
	*testing.T
	name    string
	netbird *management.Client
	objects []client.Object
	// proxyKeys are how the remote names of its proxies' keys start.
	proxyKeys []string
}

// newFixture also checks, at the end of the test, that deleting the objects leaves nothing in NetBird.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{T: t, name: harness.UniqueName("fixture"), netbird: dashboard(t)}
	t.Cleanup(func() {
		f.delete(f.objects...)
		// Newest first, so that a group's users go before it. A reconcile that is under way can make a deleted child once more.
		for _, object := range slices.Backward(f.objects) {
			f.eventually(func() error {
				f.delete(object)
				return f.checkAbsent(object)
			})
		}
		f.eventually(func() error { return harness.Equal(f.inNetBird(), nil) })
		f.must(harness.Equal(fake.Mismatches(), nil))
	})
	return f
}

// ctx outlives the test, for its clean-up.
func (f *fixture) ctx() context.Context { return context.WithoutCancel(f.Context()) }

func (f *fixture) must(err error) {
	f.Helper()
	harness.Must(f.T, err)
}

func (f *fixture) eventually(check func() error) {
	f.Helper()
	harness.Eventually(f.T, check)
}

func (f *fixture) meta(suffix string) metav1.ObjectMeta {
	return harness.NamedIn(home, f.name+"-"+suffix)
}

func (f *fixture) group(suffix string) *v1alpha1.Group {
	return &v1alpha1.Group{ObjectMeta: f.meta(suffix), Spec: v1alpha1.GroupSpec{Name: f.name + "-" + suffix}}
}

func (f *fixture) key(groups ...v1alpha1.GroupReference) *v1alpha1.SetupKey {
	return &v1alpha1.SetupKey{ObjectMeta: f.meta("key"), Spec: v1alpha1.SetupKeySpec{Name: f.name + "-key", AutoGroups: groups}}
}

func (f *fixture) policy(from, to v1alpha1.GroupReference) *v1alpha1.Policy {
	return &v1alpha1.Policy{ObjectMeta: f.meta("policy"), Spec: v1alpha1.PolicySpec{
		Name: f.name + "-policy", SourceGroups: references{from}, DestinationGroups: references{to}, Protocol: "tcp", Ports: []int32{443},
	}}
}

func (f *fixture) proxy(groups ...v1alpha1.GroupReference) *v1alpha1.ClusterProxy {
	return &v1alpha1.ClusterProxy{ObjectMeta: f.meta("proxy"), Spec: v1alpha1.ClusterProxySpec{
		ClusterName: f.name, ServiceAccountName: f.name + "-account", Groups: groups, Replicas: new(int32(1)),
	}}
}

func (f *fixture) serviceAccount() *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: f.meta("account")}
}

func (f *fixture) binding() *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: harness.Named(f.name),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "tenure-proxy"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: home, Name: f.name + "-account"}},
	}
}

func local(group *v1alpha1.Group) v1alpha1.GroupReference {
	return v1alpha1.GroupReference{LocalRef: &corev1.LocalObjectReference{Name: group.Name}}
}

func named(name string) v1alpha1.GroupReference { return v1alpha1.GroupReference{Name: name} }

func childOf(proxy *v1alpha1.ClusterProxy) metav1.ObjectMeta {
	return harness.NamedIn(proxy.Namespace, "clusterproxy-"+proxy.Name)
}

func secretOf(key *v1alpha1.SetupKey) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: harness.NamedIn(key.Namespace, "setup-key-"+key.Name)}
}

func (f *fixture) create(objects ...client.Object) {
	f.Helper()
	for _, object := range objects {
		f.must(cluster.ClusterAdmin.Create(f.ctx(), object))
		f.objects = append(f.objects, object)
		if proxy, ok := object.(*v1alpha1.ClusterProxy); ok {
			digest := sha256.Sum256([]byte(proxy.UID))
			f.proxyKeys = append(f.proxyKeys, fmt.Sprintf("clusterproxy-%x", digest[:4]))
			// The garbage collector takes up to half a minute to learn of a new kind.
			f.objects = append(f.objects, &v1alpha1.SetupKey{ObjectMeta: childOf(proxy)}, &appsv1.Deployment{ObjectMeta: childOf(proxy)})
		}
	}
}

func (f *fixture) edit(object client.Object, change func()) {
	f.Helper()
	f.must(cluster.ClusterAdmin.Edit(f.T, object, change))
}

// triggerReconcile edits the objects, so that the test need not wait for the next periodic reconcile.
func (f *fixture) triggerReconcile(objects ...client.Object) {
	f.Helper()
	for _, object := range objects {
		f.edit(object, func() { object.SetAnnotations(map[string]string{"example.com/look": harness.UniqueName("again")}) })
	}
}

func (f *fixture) delete(objects ...client.Object) {
	f.Helper()
	for _, object := range objects {
		f.must(client.IgnoreNotFound(cluster.ClusterAdmin.Delete(f.ctx(), object)))
	}
}

func (f *fixture) awaitGone(objects ...client.Object) {
	f.Helper()
	for _, object := range objects {
		f.eventually(func() error { return f.checkAbsent(object) })
	}
}

func (f *fixture) checkAbsent(object client.Object) error {
	if err := cluster.ClusterAdmin.Get(f.ctx(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
		return errors.Join(err, fmt.Errorf("the %T %s exists", object, object.GetName()))
	}
	return nil
}

// await waits for a condition of the present generation, spelled as "Ready=False Dependency", whose message has the parts.
func (f *fixture) await(object declared, want string, parts ...string) {
	f.Helper()
	kind, _, _ := strings.Cut(want, "=")
	f.eventually(func() error {
		if err := cluster.Refresh(f.T, object); err != nil {
			return err
		}
		status := object.Observed()
		c := meta.FindStatusCondition(status.Conditions, kind)
		if c == nil || status.ObservedGeneration != object.GetGeneration() || fmt.Sprintf("%s=%s %s", c.Type, c.Status, c.Reason) != want {
			return fmt.Errorf("want %s on generation %d of the %T %s, got %+v", want, object.GetGeneration(), object, object.GetName(),
				status)
		}
		return harness.Contains(c.Message, parts...)
	})
}

func (f *fixture) awaitReady(objects ...declared) {
	f.Helper()
	for _, object := range objects {
		f.await(object, "Ready=True Reconciled")
	}
}

// runPods does a kubelet's part, and waits for the proxy to be Ready.
func (f *fixture) runPods(proxy *v1alpha1.ClusterProxy) {
	f.Helper()
	var pods corev1.PodList
	f.eventually(func() error {
		f.must(cluster.ClusterAdmin.List(f.ctx(), &pods, client.InNamespace(proxy.Namespace),
			client.MatchingLabels{"app.kubernetes.io/instance": proxy.Name}))
		if len(pods.Items) == 0 {
			return errors.Join(cluster.Refresh(f.T, proxy), fmt.Errorf("the proxy has no pod: %+v", proxy.Status))
		}
		return nil
	})
	pod := &pods.Items[0]
	before := pod.DeepCopy()
	pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning,
		[]corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	f.must(cluster.ClusterAdmin.Status().Patch(f.ctx(), pod, client.MergeFrom(before)))
	f.awaitReady(proxy)
}
