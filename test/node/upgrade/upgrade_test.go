//go:build node

// Package upgrade rolls the last release over to this checkout on a real node, while a tenant keeps writing.
package upgrade

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

const repository = harness.Registry + "/tenure"

var cluster harness.NodeCluster

func TestMain(m *testing.M) { cluster.Run(m) }

func TestRollingUpgrade(t *testing.T) {
	released := filepath.Join(cluster.Tools, "released")
	harness.Must(t, cluster.PushImage(filepath.Join(released, "cmd", "tenure"), repository+":released"))
	harness.Must(t, cluster.PushImage(filepath.Join(cluster.Checkout, "cmd", "tenure"), repository+":new"))
	roll := func(checkout, tag string) {
		cluster.ClusterAdmin.MustShell(t, checkout, `helm upgrade --install tenure charts/tenure -n tenure-system --create-namespace --wait \
			--set image.repository=`+repository+`,image.tag=`+tag)
		cluster.AwaitActive(t)
	}
	roll(released, "released")

	owner, dir := cluster.TenantUser(t), t.TempDir()
	tenant := cluster.CreateTenant(t, owner.Subject, harness.WithSpec(`{containerRegistries: {allowed: ["`+harness.Registry+`"]}}`))
	owner.MustShell(t, dir, `kubectl create namespace agents && kubectl create namespace web`)
	cluster.AwaitTenant(t, tenant, "agents", "web")
	owner.MustShell(t, dir, `kubectl -n web create deployment web --image=`+harness.WorkloadImage+`
kubectl -n agents create deployment agent --image=`+harness.WorkloadImage+`
kubectl -n agents patch deployment agent -p '{"spec": {"template": {"spec": {"containers": [{"name": "workload", "securityContext": {"privileged": true}}]}}}}'
kubectl -n agents rollout status deployment/agent --timeout=2m
kubectl -n web rollout status deployment/web --timeout=2m`)
	identities := func() string {
		return cluster.ClusterAdmin.MustShell(t, dir, `kubectl get -o custom-columns=:.metadata.name,:.metadata.uid \
			-n web tenants,namespaces,capsuleconfigurations,validatingwebhookconfigurations,pods`)
	}
	before := identities()

	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	writing.Go(func() { keepWriting(ctx, t, owner) })
	t.Cleanup(writing.Wait)
	roll(cluster.Checkout, "new")
	harness.Eventually(t, func() error {
		harness.Must(t, cluster.Refresh(t, tenant))
		isolated := ptr.Deref(meta.FindStatusCondition(tenant.Status.Conditions, v1beta2.IsolatedCondition), metav1.Condition{})
		return harness.Contains(isolated.Reason+isolated.Message, v1beta2.WouldBreakReason, `agents: the Deployment "agent"`)
	})
	harness.Eventually(t, func() error {
		var pods corev1.PodList
		return errors.Join(cluster.ClusterAdmin.List(t.Context(), &pods, client.InNamespace(harness.Namespace)), harness.Equal(len(pods.Items), 4))
	})
	stop()
	writing.Wait()
	harness.WantEqual(t, identities(), before)

	for name, level := range map[string]string{"web": "baseline", "agents": ""} {
		namespace := &corev1.Namespace{ObjectMeta: harness.Named(name)}
		cluster.AwaitLabel(t, namespace, "pod-security.kubernetes.io/enforce", level)
		cluster.AwaitState(t, namespace, func() error { return harness.Equal(namespace.OwnerReferences, nil) })
	}
	owner.MustShell(t, dir, `kubectl -n agents rollout restart deployment/agent
kubectl -n agents rollout status deployment/agent --timeout=2m`)
	harness.WantContains(t, cluster.ClusterAdmin.MustShell(t, dir, "tenure doctor"), "Problems: 0, warnings: 0")
}

// keepWriting wants every write that needs a webhook answered, and answered rightly.
func keepWriting(ctx context.Context, t *testing.T, owner *harness.User) {
	t.Helper()
	rounds := 0
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		allowed, foreign := harness.NewPod("web", ""), harness.NewPod("web", "")
		allowed.Spec.Containers[0].Image = harness.WorkloadImage
		if err := errors.Join(owner.Create(ctx, allowed, client.DryRunAll),
			harness.Denied(owner.Create(ctx, foreign, client.DryRunAll), "containerRegistries")); err != nil && ctx.Err() == nil {
			t.Errorf("at %s: %v", time.Now().Format(time.TimeOnly), err)
		}
		rounds++
	}
	t.Logf("%d rounds of writes", rounds)
}
