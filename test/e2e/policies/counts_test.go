package policies

import (
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

const secrets = "secrets._v1"

func withLimits(annotations pairs) func(*v1beta2.Tenant) {
	return func(tenant *v1beta2.Tenant) { tenant.Annotations = annotations }
}

// setCountLimits sets annotations on the Tenant. They make no new generation, so it waits for the namespace's label instead.
func setCountLimits(t *testing.T, m harness.Team, annotations pairs) {
	t.Helper()
	harness.Must(t, cluster.ClusterAdmin.Edit(t, m.Tenant, func() { m.Tenant.Annotations = annotations }))
	want := ""
	if len(annotations) > 0 {
		want = "true"
	}
	cluster.AwaitLabel(t, m.Namespace, "projectcapsule.dev/custom-resources", want)
}

func awaitCounts(t *testing.T, m harness.Team, want pairs) {
	t.Helper()
	harness.AwaitValue(t, &cluster, m.Tenant, func() pairs {
		published := pairs{}
		for key, value := range m.Tenant.Annotations {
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
		limitPrefix + secrets: "2", limitPrefix + "services._v1": "0", limitPrefix + "pods._v1": "1000",
		limitPrefix + "ingresses.networking.k8s.io_v1": "few",
	}))
	sibling := m.InNewNamespace(t, nil)
	harness.MustCreate(t, cluster.NewOutsider(t), &corev1.Secret{})
	harness.WantDenied(t, m.Create(t, service(`{}`)), m.Tenant.Name, "services")
	cluster.AwaitEvent(t, m.Tenant, "Warning ValidationDenied Overprovisioned")
	harness.MustCreate(t, m, pod(`{}`))
	harness.MustCreate(t, m, ingress())

	for range 3 {
		harness.WantAdmitted(t, m, &corev1.Secret{})
	}
	first, second := harness.MustCreate(t, m, &corev1.Secret{}), harness.MustCreate(t, sibling, &corev1.Secret{})
	harness.WantDenied(t, m.Create(t, &corev1.Secret{}), limitPrefix+secrets, "2 of the 2")
	harness.WantDenied(t, sibling.As(cluster.Administrator).Create(t, &corev1.Secret{}, client.DryRunAll), "2 of the 2")
	awaitCounts(t, m, pairs{secrets: "2", "services._v1": "0", "pods._v1": "1"})

	// The published count is never read, and a wrong one is corrected.
	harness.Must(t, cluster.ClusterAdmin.Edit(t, m.Tenant, func() {
		maps.Copy(m.Tenant.Annotations, pairs{usedPrefix + secrets: "0", usedPrefix + "stray._v1": "1"})
	}))
	harness.WantDenied(t, m.Create(t, &corev1.Secret{}), "2 of the 2")
	awaitCounts(t, m, pairs{secrets: "2", "services._v1": "0", "pods._v1": "1"})

	setCountLimits(t, m, pairs{limitPrefix + secrets: "1"})
	awaitCounts(t, m, pairs{secrets: "2"})
	harness.Must(t, m.Owner.Edit(t, first, func() { first.Finalizers = []string{harness.HoldFinalizer} }))
	harness.Must(t, m.Owner.Delete(t.Context(), first))
	awaitCounts(t, m, pairs{secrets: "1"})
	harness.WantDenied(t, m.Create(t, &corev1.Secret{}), "1 of the 1")

	harness.Must(t, m.Owner.Delete(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named(second.Namespace)}))
	awaitCounts(t, m, pairs{secrets: "0"})
	harness.MustCreate(t, m, &corev1.Secret{})

	harness.Must(t, cluster.ClusterAdmin.Edit(t, m.Tenant, func() { delete(m.Tenant.Annotations, limitPrefix+secrets) }))
	awaitCounts(t, m, nil)
	harness.MustCreate(t, m, &corev1.Secret{})
}

func TestACountHoldsUnderARaceAndADeleteFreesAtOnce(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{}`, withLimits(pairs{limitPrefix + secrets: "3"}))
	rivals := []harness.Team{m, m.InNewNamespace(t, nil)}
	for range 2 {
		harness.WantEqual(t, harness.Race(t, 10, func(i int) error { return rivals[i%2].Create(t, &corev1.Secret{}) }, "3 of the 3"), 3)
		for _, rival := range rivals {
			harness.Must(t, m.Owner.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace(rival.Namespace.Name)))
		}
	}

	harness.MustCreate(t, m, &corev1.Secret{})
	harness.MustCreate(t, m, &corev1.Secret{})
	for range 3 {
		last := harness.MustCreate(t, m, &corev1.Secret{})
		if err := m.Create(t, &corev1.Secret{ObjectMeta: m.Named(last.Name)}); !apierrors.IsAlreadyExists(err) {
			t.Errorf("creating it again gave %v, want the API server's conflict", err)
		}
		harness.Must(t, m.Owner.Delete(t.Context(), last))
	}
}

func TestAResourceIsWatchedOnlyWhileItIsCounted(t *testing.T) {
	t.Parallel()
	awaitWatches := func(want int) {
		harness.Eventually(t, func() error {
			open := 0
			for _, request := range cluster.AuditLog(t) {
				if request.User.Username == harness.ManagerUsername && request.Verb == "watch" &&
					request.ObjectRef.Resource == "podtemplates" {
					open += map[auditv1.Stage]int{auditv1.StageResponseStarted: 1, auditv1.StageResponseComplete: -1}[request.Stage]
				}
			}
			return harness.Equal(open, want)
		})
	}
	m := newTeam(t, `{}`)
	awaitWatches(0)
	setCountLimits(t, m, pairs{limitPrefix + "podtemplates._v1": "1"})
	awaitWatches(1)
	setCountLimits(t, m, nil)
	awaitWatches(0)
}

func TestAKindInstalledLaterIsCountedInEveryVersion(t *testing.T) {
	t.Parallel()
	const widgets = "widgets.example.io_v1"
	m := newTeam(t, `{}`, withLimits(pairs{limitPrefix + widgets: "2"})).As(cluster.ClusterAdmin)
	awaitCounts(t, m, pairs{widgets: "0"})

	cluster.CreateCRD(t, schema.GroupKind{Group: "example.io", Kind: "Widget"}, "widgets", apiextensionsv1.NamespaceScoped)
	for _, version := range []string{"v1", "v1beta1"} {
		harness.MustCreate(t, m, custom("example.io/"+version, "Widget", `spec: {}`))
	}
	for _, version := range []string{"v1", "v1beta1"} {
		harness.WantDenied(t, m.Create(t, custom("example.io/"+version, "Widget", `spec: {}`)), "2 of the 2", "widgets.example.io")
	}
	awaitCounts(t, m, pairs{widgets: "2"})
}
