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

// scene is one test's objects. Their names, here and in NetBird, start with its own.
type scene struct {
	*testing.T
	name    string
	netbird *management.Client
	objects []client.Object
	// proxyKeys are how the remote names of its proxies' keys start.
	proxyKeys []string
}

// newScene also checks, at the end of the test, that deleting the objects leaves nothing in NetBird.
func newScene(t *testing.T) *scene {
	t.Helper()
	s := &scene{T: t, name: harness.UniqueName("scene"), netbird: dashboard(t)}
	t.Cleanup(func() {
		s.delete(s.objects...)
		// Newest first, so that a group's users go before it. A pass that is under way can make a deleted child once more.
		for _, object := range slices.Backward(s.objects) {
			s.eventually(func() error {
				s.delete(object)
				return s.checkAbsent(object)
			})
		}
		s.eventually(func() error { return harness.Equal(s.inNetBird(), nil) })
		s.must(harness.Equal(standIn.Mismatches(), nil))
	})
	return s
}

// ctx outlives the test, for its clean-up.
func (s *scene) ctx() context.Context { return context.WithoutCancel(s.Context()) }

func (s *scene) must(err error) {
	s.Helper()
	harness.Must(s.T, err)
}

func (s *scene) eventually(check func() error) {
	s.Helper()
	harness.Eventually(s.T, check)
}

func (s *scene) meta(suffix string) metav1.ObjectMeta {
	return harness.NamedIn(home, s.name+"-"+suffix)
}

func (s *scene) group(suffix string) *v1alpha1.Group {
	return &v1alpha1.Group{ObjectMeta: s.meta(suffix), Spec: v1alpha1.GroupSpec{Name: s.name + "-" + suffix}}
}

func (s *scene) key(groups ...v1alpha1.GroupReference) *v1alpha1.SetupKey {
	return &v1alpha1.SetupKey{ObjectMeta: s.meta("key"), Spec: v1alpha1.SetupKeySpec{Name: s.name + "-key", AutoGroups: groups}}
}

func (s *scene) policy(from, to v1alpha1.GroupReference) *v1alpha1.Policy {
	return &v1alpha1.Policy{ObjectMeta: s.meta("policy"), Spec: v1alpha1.PolicySpec{
		Name: s.name + "-policy", SourceGroups: references{from}, DestinationGroups: references{to}, Protocol: "tcp", Ports: []int32{443},
	}}
}

func (s *scene) proxy(groups ...v1alpha1.GroupReference) *v1alpha1.ClusterProxy {
	return &v1alpha1.ClusterProxy{ObjectMeta: s.meta("proxy"), Spec: v1alpha1.ClusterProxySpec{
		ClusterName: s.name, ServiceAccountName: s.name + "-account", Groups: groups, Replicas: new(int32(1)),
	}}
}

func (s *scene) serviceAccount() *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: s.meta("account")}
}

func (s *scene) binding() *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: harness.Named(s.name),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "tenure-proxy"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: home, Name: s.name + "-account"}},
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

func (s *scene) create(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		s.must(cluster.ClusterAdmin.Create(s.ctx(), object))
		s.objects = append(s.objects, object)
		if proxy, ok := object.(*v1alpha1.ClusterProxy); ok {
			digest := sha256.Sum256([]byte(proxy.UID))
			s.proxyKeys = append(s.proxyKeys, fmt.Sprintf("clusterproxy-%x", digest[:4]))
			// The garbage collector takes up to half a minute to learn of a new kind.
			s.objects = append(s.objects, &v1alpha1.SetupKey{ObjectMeta: childOf(proxy)}, &appsv1.Deployment{ObjectMeta: childOf(proxy)})
		}
	}
}

func (s *scene) edit(object client.Object, change func()) {
	s.Helper()
	s.must(cluster.ClusterAdmin.Edit(s.T, object, change))
}

// poke asks for the look that would otherwise come with the next periodic check.
func (s *scene) poke(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		s.edit(object, func() { object.SetAnnotations(map[string]string{"example.com/look": harness.UniqueName("again")}) })
	}
}

func (s *scene) delete(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		s.must(client.IgnoreNotFound(cluster.ClusterAdmin.Delete(s.ctx(), object)))
	}
}

func (s *scene) awaitGone(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		s.eventually(func() error { return s.checkAbsent(object) })
	}
}

func (s *scene) checkAbsent(object client.Object) error {
	if err := cluster.ClusterAdmin.Get(s.ctx(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
		return errors.Join(err, fmt.Errorf("the %T %s exists", object, object.GetName()))
	}
	return nil
}

// await waits for a condition of the present generation, spelled as "Ready=False Dependency", whose message has the parts.
func (s *scene) await(object declared, want string, parts ...string) {
	s.Helper()
	kind, _, _ := strings.Cut(want, "=")
	s.eventually(func() error {
		if err := cluster.Refresh(s.T, object); err != nil {
			return err
		}
		status := object.Observed()
		c := meta.FindStatusCondition(status.Conditions, kind)
		if c == nil || status.ObservedGeneration != object.GetGeneration() || fmt.Sprintf("%s=%s %s", c.Type, c.Status, c.Reason) != want {
			return fmt.Errorf("want %s on generation %d of the %T %s, got %+v", want, object.GetGeneration(), object, object.GetName(), status)
		}
		return harness.Contains(c.Message, parts...)
	})
}

func (s *scene) awaitReady(objects ...declared) {
	s.Helper()
	for _, object := range objects {
		s.await(object, "Ready=True Reconciled")
	}
}

// runPods does a kubelet's part, and waits for the proxy to be Ready.
func (s *scene) runPods(proxy *v1alpha1.ClusterProxy) {
	s.Helper()
	var pods corev1.PodList
	s.eventually(func() error {
		s.must(cluster.ClusterAdmin.List(s.ctx(), &pods, client.InNamespace(proxy.Namespace), client.MatchingLabels{"app.kubernetes.io/instance": proxy.Name}))
		if len(pods.Items) == 0 {
			return errors.Join(cluster.Refresh(s.T, proxy), fmt.Errorf("the proxy has no pod: %+v", proxy.Status))
		}
		return nil
	})
	pod := &pods.Items[0]
	before := pod.DeepCopy()
	pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	s.must(cluster.ClusterAdmin.Status().Patch(s.ctx(), pod, client.MergeFrom(before)))
	s.awaitReady(proxy)
}
