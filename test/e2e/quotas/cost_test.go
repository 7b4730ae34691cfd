package quotas

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// validatingCalls returns how often the API server has called a validating webhook about a create.
func validatingCalls(t *testing.T) (calls int) {
	t.Helper()
	text, err := cluster.ClusterAdmin.Clientset.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
	harness.Must(t, err)
	for line := range strings.Lines(string(text)) {
		if harness.Contains(line, "apiserver_admission_webhook_request_total{", `operation="CREATE"`, `type="validating"`) == nil {
			count, err := strconv.Atoi(strings.Fields(line)[1])
			harness.Must(t, err)
			calls += count
		}
	}
	return calls
}

// This test counts what the whole cluster does, so it runs alone.
func TestWhatBudgetsCost(t *testing.T) {
	ctx, admin := t.Context(), cluster.ClusterAdmin
	free := newTeam(t, 1).namespaces[0]
	members, tenant := newTenant(t, 1, sharing("pods", "3"))
	namespace := members.namespaces[0]
	harness.Eventually(t, func() error { return members.Create(ctx, newPod(namespace)) })
	global, custom := members.global(t, "pods", "4"), members.custom(t, limitOn("5", "", "ConfigMap", sizes))
	harness.Must(t, members.Create(ctx, sized(namespace, "2")))
	awaitState(t, custom, func() error { return harness.Equal(custom.Status.Usage.Used.String(), "2") })

	managed := sized(namespace, "1")
	managed.Labels = map[string]string{v1beta2.ManagedByLabel: v1beta2.ManagedByController}
	for _, c := range []struct {
		what    string
		objects []client.Object
		calls   int
	}{
		{"under no budget, or not metered", []client.Object{newPod(free), sized(free, "1"), &corev1.Secret{ObjectMeta: harness.NamedIn(namespace, "secret")}}, 0},
		{"metered, guarded, or both", []client.Object{newPod(namespace), sized(namespace, "1"), managed, &corev1.Service{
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

	writes := func() (count int) {
		for _, event := range cluster.AuditLog(t) {
			if event.User.Username == harness.ManagerUsername && !slices.Contains([]string{"get", "list", "watch"}, event.Verb) && event.ObjectRef.Resource != "leases" {
				count++
			}
		}
		return count
	}
	before := writes()
	// A pass over every budget of the namespace must find nothing to write.
	notified := &corev1.Namespace{ObjectMeta: harness.Named(namespace)}
	harness.Must(t, admin.Edit(t, notified, func() { notified.Labels["nudged"] = "true" }))
	harness.Must(t, admin.Edit(t, custom, func() { custom.Annotations = map[string]string{"nudged": "true"} }))
	harness.Consistently(t, func() error { return harness.Equal(writes(), before) })

	output, err := admin.Tenure(t, "usage", tenant.Name)
	harness.Must(t, errors.Join(err, harness.Contains(strings.Join(strings.Fields(output), " "),
		"resourceQuotas[0] pods 1 3 ██████░░░░░░░░░░░░░░ 33%", global.Name+" pods 1 4", fmt.Sprintf("%s/%s - 2 5", namespace, custom.Name))))
	output, err = members.Tenure(t, "usage", tenant.Name, "-o", "json")
	harness.Must(t, errors.Join(harness.Equal(err != nil, true), harness.Contains(output, "not among those that you may read")))
	output, err = admin.Tenure(t, "usage", tenant.Name, "-o", "json")
	harness.Must(t, errors.Join(err, harness.Contains(output, `"percent": 25`, `"partial": false`)))
}
