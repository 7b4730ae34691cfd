package takeover

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func shell(t *testing.T, script string) string {
	t.Helper()
	return cluster.ClusterAdmin.MustShell(t, ".", script)
}

// failing returns the output of commands that must fail.
func failing(t *testing.T, dir, script string) string {
	t.Helper()
	output, err := cluster.ClusterAdmin.Shell(t, dir, script)
	if err == nil {
		t.Fatalf("want a failure, got:\n%s", output)
	}
	return output
}

func testNewerField(t *testing.T, page *manual) {
	t.Helper()
	harness.WantContains(t, failing(t, ".", "tenure doctor"), "Leave Capsule running")
	shell(t, `kubectl patch tenantowner operators --type=merge -p '{"spec": {"newer": "kept"}}'`)
	report := failing(t, ".", "tenure check --migration")
	harness.WantContains(t, report, "refused: TenantOwner operators: spec.newer: is stored, but Tenure lacks it")
	harness.WantLacks(t, report, "spec.defaulted")
	harness.WantContains(t, failing(t, ".", "tenure preflight"), "TenantOwner operators: spec.newer")
	harness.WantContains(t, failing(t, page.dir, page.blocks[installBeside]), "tenure-keeps-every-stored-field")
	harness.WantContains(t, shell(t, "kubectl get tenantowner operators -o yaml"), "newer: kept")
	shell(t, `kubectl patch tenantowner operators --type=merge -p '{"spec": {"newer": null}}'`)
}

func managerRequestsSince(t *testing.T, start time.Time, wanted func(auditv1.Event) bool) []auditv1.Event {
	t.Helper()
	return slices.DeleteFunc(managerRequests(t), func(event auditv1.Event) bool {
		return event.RequestReceivedTimestamp.Time.Before(start) || !wanted(event)
	})
}

func isWrite(event auditv1.Event) bool {
	return !slices.Contains([]string{"get", "list", "watch"}, event.Verb)
}

// webhookWrites returns the resource of each write of the managers to a webhook configuration.
func webhookWrites(t *testing.T, start time.Time) (resources []string) {
	t.Helper()
	for _, event := range managerRequestsSince(t, start, isWrite) {
		if strings.HasSuffix(event.ObjectRef.Resource, "webhookconfigurations") {
			resources = append(resources, event.ObjectRef.Resource)
		}
	}
	return resources
}

// awaitStandby waits until the managers have looked for Capsule a few more times.
func awaitStandby(t *testing.T) {
	t.Helper()
	start := time.Now()
	harness.Eventually(t, func() error {
		looks := managerRequestsSince(t, start, func(event auditv1.Event) bool {
			return event.ObjectRef.Resource == "daemonsets" && event.ObjectRef.Namespace == home
		})
		if len(looks) < 6 {
			return fmt.Errorf("the managers have looked for Capsule %d times", len(looks))
		}
		return nil
	})
}

// Nobody holds the Lease, as when Capsule's Pod restarts or its leader election is off.
func testStandby(t *testing.T) {
	t.Helper()
	shell(t, "kubectl -n capsule-system delete pods -l app.kubernetes.io/name=capsule")
	awaitStandby(t)
	harness.Must(t, harness.Equal(managerRequestsSince(t, time.Time{}, isWrite), []auditv1.Event{}))
	harness.Must(t, servedBy(t, "capsule-webhook-service"))
	harness.WantContains(t, cluster.Pods("manager")[0].Log(t), "capsule-system/capsule-controller-manager is not scaled to zero")
}

func testLabelsForCapsuleProxy(t *testing.T, owner *harness.User) {
	t.Helper()
	object := harness.NewConfigMap("solar-web")
	harness.Must(t, owner.Create(t.Context(), object, client.DryRunAll))
	harness.WantEqual(t, object.Labels, map[string]string{v1beta2.ManagedByTenantLabel: "solar", v1beta2.TenantObjectLabel: "solar"})

	mutating := &registration.MutatingWebhookConfiguration{ObjectMeta: harness.Named(webhooksName)}
	harness.Must(t, cluster.Refresh(t, mutating))
	for _, hook := range mutating.Webhooks {
		harness.WantEqual(t, *hook.FailurePolicy, registration.Fail)
	}
}

func testWayBack(t *testing.T, page *manual) {
	t.Helper()
	volume := new(harness.Parse[corev1.PersistentVolume](`{metadata: {name: free, labels: {capsule.clastix.io/tenant: solar}},
		spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /free}}}`))
	cluster.Create(t, volume)
	cluster.AwaitState(t, volume, func() error { return harness.Equal(volume.Spec.ClaimRef != nil, true) })
	harness.WantContains(t, shell(t, "kubectl get namespaces -o yaml"), "tenure-project.github.io/")

	page.follow(t, goBack)
	harness.Eventually(t, func() error { return servedBy(t, "capsule-webhook-service") })
	harness.Must(t, errors.Join(cluster.Refresh(t, volume), harness.Equal(volume.Spec.ClaimRef, nil)))
	harness.WantLacks(t, shell(t, "kubectl get namespaces -o yaml"), "tenure-project.github.io/", v1beta2.TenantUIDAnnotation)
	harness.WantLacks(t, shell(t, "kubectl get validatingadmissionpolicies,validatingadmissionpolicybindings -o name"), "tenure")
}

func testGivingWay(t *testing.T) {
	t.Helper()
	cluster.AwaitActive(t)
	start := time.Now()
	shell(t, "kubectl -n capsule-system scale deployment/capsule-controller-manager --replicas=1")
	harness.Eventually(t, func() error {
		if slices.ContainsFunc(cluster.Pods("manager"), func(pod *harness.Pod) bool { return pod.Starts() == 1 }) {
			return errors.New("a manager has not stopped")
		}
		return nil
	})
	awaitStandby(t)
	harness.WantEqual(t, webhookWrites(t, start), nil)
}

func testRetired(t *testing.T) {
	t.Helper()
	const kinds = "deployments,services,serviceaccounts,configmaps,secrets,roles,clusterroles,clusterrolebindings,crds,capsuleconfigurations"
	harness.WantContains(t, shell(t, "kubectl -n capsule-system get -l app.kubernetes.io/instance=capsule "+kinds), "No resources found")
	harness.Must(t, cluster.Gone(t, &corev1.Secret{ObjectMeta: harness.NamedIn(home, "capsule-tls")}))
	harness.WantLacks(t, shell(t, "kubectl get crds -o jsonpath='{.items[*].spec.conversion}'"), "capsule-webhook-service")
	harness.WantEqual(t, succeeded(t)(cluster.ClusterAdmin.Helm(t, "list", "--short", "--namespace", home)), "tenure\n")
}

func testOperator(t *testing.T, page *manual) {
	t.Helper()
	shell(t, "kubectl create -f testdata/operator.yaml")
	harness.WantContains(t, failing(t, ".", "tenure doctor"), "kubectl delete mutatingwebhookconfiguration netbird-operator-mpod-webhook")
	harness.WantContains(t, page.follow(t, retireOperator), "Problems: 0")
	harness.Eventually(t, func() error {
		return cluster.ClusterAdmin.Create(t.Context(), harness.NewPod("default", ""), client.DryRunAll)
	})
}
