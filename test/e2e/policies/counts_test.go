package policies

import (
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

const secrets = "secrets._v1"

func withLimits(annotations pairs) func(*v1beta2.Tenant) {
	return func(tenant *v1beta2.Tenant) { tenant.Annotations = annotations }
}

// limit sets annotations on the Tenant. They make no new generation, so it waits for the namespace's label instead.
func (m team) limit(t *testing.T, annotations pairs) {
	t.Helper()
	harness.Must(t, cluster.ClusterAdmin.Edit(t, m.tenant, func() { m.tenant.Annotations = annotations }))
	namespace := &corev1.Namespace{ObjectMeta: harness.Named(m.namespace)}
	harness.AwaitValue(t, &cluster, namespace, func() bool { return namespace.Labels["projectcapsule.dev/custom-resources"] == "true" }, len(annotations) > 0)
}

func (m team) awaitCounts(t *testing.T, want pairs) {
	t.Helper()
	harness.AwaitValue(t, &cluster, m.tenant, func() pairs {
		published := pairs{}
		for key, value := range m.tenant.Annotations {
			if suffix, isCount := strings.CutPrefix(key, usedPrefix); isCount {
				published[suffix] = value
			}
		}
		return published
	}, want)
}

func TestObjectCounts(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{}`, withLimits(pairs{
		limitPrefix + secrets: "2", limitPrefix + "services._v1": "0", limitPrefix + "pods._v1": "1000", limitPrefix + "ingresses.networking.k8s.io_v1": "few",
	}))
	sibling := m.inNewNamespace(t)
	create(t, outsider(t), &corev1.Secret{})
	harness.WantDenied(t, m.send(t, service(`{}`)), m.tenant.Name, "services")
	awaitEvent(t, m.tenant, "Warning ValidationDenied Overprovisioned")
	create(t, m, pod(`{}`))
	create(t, m, ingress())

	for range 3 {
		admits(t, m, &corev1.Secret{})
	}
	first, second := create(t, m, &corev1.Secret{}), create(t, sibling, &corev1.Secret{})
	harness.WantDenied(t, m.send(t, &corev1.Secret{}), limitPrefix+secrets, "2 of the 2")
	harness.WantDenied(t, sibling.as(cluster.Administrator).send(t, &corev1.Secret{}, client.DryRunAll), "2 of the 2")
	m.awaitCounts(t, pairs{secrets: "2", "services._v1": "0", "pods._v1": "1"})

	// The published figure is no input, and is put right.
	harness.Must(t, cluster.ClusterAdmin.Edit(t, m.tenant, func() {
		maps.Copy(m.tenant.Annotations, pairs{usedPrefix + secrets: "0", usedPrefix + "stray._v1": "1"})
	}))
	harness.WantDenied(t, m.send(t, &corev1.Secret{}), "2 of the 2")
	m.awaitCounts(t, pairs{secrets: "2", "services._v1": "0", "pods._v1": "1"})

	m.limit(t, pairs{limitPrefix + secrets: "1"})
	m.awaitCounts(t, pairs{secrets: "2"})
	harness.Must(t, m.user.Edit(t, first, func() { first.Finalizers = []string{holdFinalizer} }))
	harness.Must(t, m.user.Delete(t.Context(), first))
	m.awaitCounts(t, pairs{secrets: "1"})
	harness.WantDenied(t, m.send(t, &corev1.Secret{}), "1 of the 1")

	harness.Must(t, m.user.Delete(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named(second.Namespace)}))
	m.awaitCounts(t, pairs{secrets: "0"})
	create(t, m, &corev1.Secret{})

	harness.Must(t, cluster.ClusterAdmin.Edit(t, m.tenant, func() { delete(m.tenant.Annotations, limitPrefix+secrets) }))
	m.awaitCounts(t, nil)
	create(t, m, &corev1.Secret{})
}

func TestACountHoldsUnderARaceAndADeleteFreesAtOnce(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{}`, withLimits(pairs{limitPrefix + secrets: "3"}))
	rivals := []team{m, m.inNewNamespace(t)}
	for range 2 {
		harness.WantEqual(t, race(t, 10, func(i int) error { return rivals[i%2].send(t, &corev1.Secret{}) }, "3 of the 3"), 3)
		for _, rival := range rivals {
			harness.Must(t, m.user.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace(rival.namespace)))
		}
	}

	create(t, m, &corev1.Secret{})
	create(t, m, &corev1.Secret{})
	for range 3 {
		last := create(t, m, &corev1.Secret{})
		if err := m.send(t, &corev1.Secret{ObjectMeta: m.named(last.Name)}); !apierrors.IsAlreadyExists(err) {
			t.Errorf("creating it again gave %v, want the API server's conflict", err)
		}
		harness.Must(t, m.user.Delete(t.Context(), last))
	}
}

func TestAResourceIsWatchedOnlyWhileItIsCounted(t *testing.T) {
	t.Parallel()
	awaitWatches := func(want int) {
		harness.Eventually(t, func() error {
			open := 0
			for _, request := range cluster.AuditLog(t) {
				if request.User.Username == harness.ManagerUsername && request.Verb == "watch" && request.ObjectRef.Resource == "podtemplates" {
					open += map[auditv1.Stage]int{auditv1.StageResponseStarted: 1, auditv1.StageResponseComplete: -1}[request.Stage]
				}
			}
			return harness.Equal(open, want)
		})
	}
	m := newTeam(t, `{}`)
	awaitWatches(0)
	m.limit(t, pairs{limitPrefix + "podtemplates._v1": "1"})
	awaitWatches(1)
	m.limit(t, nil)
	awaitWatches(0)
}

func TestAKindInstalledLaterIsCountedInEveryVersion(t *testing.T) {
	t.Parallel()
	const widgets = "widgets.example.io_v1"
	m := newTeam(t, `{}`, withLimits(pairs{limitPrefix + widgets: "2"})).as(cluster.ClusterAdmin)
	m.awaitCounts(t, pairs{widgets: "0"})

	installKind(t, "example.io", "Widget", "widgets", apiextensionsv1.NamespaceScoped)
	for _, version := range []string{"v1", "v1beta1"} {
		create(t, m, custom("example.io/"+version, "Widget", `spec: {}`))
	}
	for _, version := range []string{"v1", "v1beta1"} {
		harness.WantDenied(t, m.send(t, custom("example.io/"+version, "Widget", `spec: {}`)), "2 of the 2", "widgets.example.io")
	}
	m.awaitCounts(t, pairs{widgets: "2"})
}
