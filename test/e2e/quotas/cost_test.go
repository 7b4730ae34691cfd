package quotas

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// This test counts what the whole cluster does, so it runs alone.
func TestWhatBudgetsCost(t *testing.T) {
	ctx, admin := t.Context(), cluster.ClusterAdmin
	free := newScope(t, 1).namespaces[0]
	members, tenant := newTenantScope(t, 1, sharing("pods=3"))
	namespace := members.namespaces[0]
	harness.Eventually(t, func() error { return members.Create(ctx, harness.NewPod(namespace, "")) })
	global, custom := members.global(t, "pods=4"), members.custom(t, limitOn("5", "", "ConfigMap", sizes))
	harness.Must(t, members.Create(ctx, sized(namespace, "2")))
	cluster.AwaitState(t, custom, func() error { return harness.Equal(custom.Status.Usage.Used.String(), "2") })

	managed := sized(namespace, "1")
	managed.Labels = map[string]string{v1beta2.ManagedByLabel: v1beta2.ManagedByController}
	for _, c := range []struct {
		what    string
		objects []client.Object
		calls   int
	}{
		{
			"under no budget, or not counted", []client.Object{
				harness.NewPod(free, ""), sized(free, "1"), &corev1.Secret{ObjectMeta: harness.NamedIn(namespace, "secret")},
			}, 0,
		},
		{"counted, managed, or both", []client.Object{harness.NewPod(namespace, ""), sized(namespace, "1"), managed, &corev1.Service{
			ObjectMeta: harness.NamedIn(namespace, "service"), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
		}}, 4},
	} {
		before := validatingCalls(t)
		for _, object := range c.objects {
			harness.Must(t, cluster.Administrator.Create(ctx, object, client.DryRunAll))
		}
		if calls := validatingCalls(t) - before; calls != c.calls {
			t.Errorf("%s: %d calls, want %d", c.what, calls, c.calls)
		}
	}

	// Reconciling every quota of the namespace must find nothing to write.
	cluster.WantNoWrites(t, func() {
		harness.Must(t, admin.Touch(t, &corev1.Namespace{ObjectMeta: harness.Named(namespace)}))
	}, "tenant", "globalresourcequota")
	cluster.WantNoWrites(t, func() {
		harness.Must(t, admin.Edit(t, custom, func() { custom.Annotations = map[string]string{"touched": "true"} }))
	}, "customquota")

	output, err := admin.Tenure(t, "usage", tenant.Name)
	harness.Must(t, errors.Join(err, harness.Contains(strings.Join(strings.Fields(output), " "),
		"resourceQuotas[0] pods 1 3 ██████░░░░░░░░░░░░░░ 33%", global.Name+" pods 1 4",
		fmt.Sprintf("%s/%s - 2 5", namespace, custom.Name))))
	output, err = members.Tenure(t, "usage", tenant.Name, "-o", "json")
	harness.Must(t, errors.Join(harness.Equal(err != nil, true), harness.Contains(output, "not among those that you may read")))
	output, err = admin.Tenure(t, "usage", tenant.Name, "-o", "json")
	harness.Must(t, errors.Join(err, harness.Contains(output, `"percent": 25`, `"partial": false`)))
}

// validatingCalls returns how often the API server has called a validating webhook about a create.
func validatingCalls(t *testing.T) int {
	t.Helper()
	const total = "apiserver_admission_webhook_request_total"
	return int(harness.SumMetric(t, cluster.APIServerMetrics(t), total, `operation="CREATE"`, `type="validating"`))
}
