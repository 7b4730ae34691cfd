package policies

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

type calls struct{ Mutating, Validating int }

// callsOf returns the webhook calls that the API server counts while a request runs.
func callsOf(t *testing.T, request func()) calls {
	t.Helper()
	count := func(metrics, phase string) int {
		return int(harness.SumMetric(t, metrics, "apiserver_admission_webhook_admission_duration_seconds_count", `type="`+phase+`"`))
	}
	before := cluster.APIServerMetrics(t)
	request()
	after := cluster.APIServerMetrics(t)
	return calls{count(after, "admit") - count(before, "admit"), count(after, "validating") - count(before, "validating")}
}

// awaitCalls tries again, since the calls of Kubernetes' controllers are counted too.
func awaitCalls(t *testing.T, m harness.Team, object client.Object, want calls) {
	t.Helper()
	harness.Eventually(t, func() error {
		return harness.Equal(callsOf(t, func() { harness.WantAdmitted(t, m, object.DeepCopyObject().(client.Object)) }), want)
	})
}

// It runs alone, so that the calls that are counted are its own.
func TestARequestMeetsOnlyTheCallsThatItNeeds(t *testing.T) {
	m := newTeam(t, `{}`)
	awaitCalls(t, m, pod(`{}`), calls{})
	awaitCalls(t, m, deploymentOf(goodImage), calls{})

	setSpec(t, m, `{containerRegistries: {allowed: [quay.io]}, podOptions: {additionalMetadata: {labels: {a: b}}}}`)
	awaitCalls(t, m, &corev1.ConfigMap{}, calls{})
	awaitCalls(t, m, pod(`{}`), calls{Mutating: 1, Validating: 1})

	setCountLimits(t, m, pairs{limitPrefix + "secrets._v1": "1"})
	awaitCalls(t, m, &corev1.Secret{}, calls{Validating: 1})
	awaitCalls(t, m, pod(`{}`), calls{Mutating: 1, Validating: 1})

	cluster.EditTenant(t, m.Tenant, func() { m.Tenant.Spec.Cordoned = true })
	awaitCalls(t, m.As(cluster.ClusterAdmin), pod(`{}`), calls{Mutating: 1, Validating: 1})
	awaitCalls(t, cluster.NewOutsider(t), pod(`{}`), calls{})
}

func TestNobodyCanRemoveTheRoutingLabels(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{imagePullPolicies: [Always], podOptions: {additionalMetadata: {labels: {a: b}}}}`)
	namespace := m.Namespace
	routing := func() string {
		return namespace.Labels[v1beta2.JudgedLabel] + "/" + namespace.Labels[v1beta2.MutatedLabel]
	}
	system := cluster.User(t, "system:serviceaccount:kube-system:helper", "system:serviceaccounts:kube-system", "system:masters")

	for _, key := range []string{v1beta2.JudgedLabel, v1beta2.MutatedLabel} {
		for _, value := range []string{"null", `"none"`} {
			patch := client.RawPatch(client.Merge.Type(), []byte(`{"metadata": {"labels": {"`+key+`": `+value+`}}}`))
			for _, caller := range []*harness.User{m.Owner, cluster.ClusterAdmin, cluster.Administrator, system} {
				// The write may be denied or undone.
				if err := caller.Patch(t.Context(), namespace, patch); err != nil {
					harness.WantDenied(t, err, key)
				}
				harness.Must(t, cluster.Refresh(t, namespace))
				harness.WantEqual(t, routing(), "pods/pods")
				if caller != m.Owner {
					harness.WantDenied(t, caller.Status().Patch(t.Context(), namespace, patch), key)
				}
			}
		}
	}

	setSpec(t, m, `{}`)
	harness.Must(t, cluster.Refresh(t, namespace))
	harness.WantEqual(t, routing(), "/")
}

func TestAPolicyHoldsFromANamespacesFirstRequest(t *testing.T) {
	t.Parallel()
	m := cluster.NewEmptyTeam(t, withLimits(pairs{limitPrefix + "secrets._v1": "0"}),
		harness.WithSpec(`{storageClasses: {default: own}, ingressOptions: {allowedHostnames: {}},
			serviceOptions: {allowedServices: {nodePort: false}}}`))
	for range 2 {
		for _, first := range []func(harness.Team){
			func(m harness.Team) {
				harness.WantEqual(t, harness.WantAdmitted(t, m, claim(`{}`)).Spec.StorageClassName, new("own"))
			},
			func(m harness.Team) { harness.WantDenied(t, m.Create(t, ingress("a.io")), "a.io") },
			func(m harness.Team) { harness.WantDenied(t, m.Create(t, service(`type: NodePort`)), "NodePort") },
			func(m harness.Team) { harness.WantDenied(t, m.Create(t, &corev1.Secret{}), "secrets") },
		} {
			// Unlike the owner, a cluster admin need not wait for a RoleBinding.
			m.Namespace = m.Owner.CreateNamespace(t, "fresh")
			first(m.As(cluster.ClusterAdmin))
		}
	}
}

func TestANamespaceWhoseTenantIsGoneOrReplaced(t *testing.T) {
	t.Parallel()
	m := cluster.NewEmptyTeam(t, harness.WithSpec(`{imagePullPolicies: [Never]}`))
	referencing := func(name string) harness.Team {
		stray := cluster.NewOutsider(t)
		namespace := stray.Namespace
		harness.Must(t, cluster.Refresh(t, namespace))
		before := client.MergeFrom(namespace.DeepCopy())
		// The garbage collector skips a version that it does not know.
		namespace.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: "capsule.clastix.io/v1alpha1", Kind: "Tenant", Name: name, UID: "earlier"},
		}
		// With the label of a Tenant that exists, it would rejoin that.
		namespace.Labels[harness.TenantLabel] = "gone"
		// The manager's updates meet no webhook.
		harness.Must(t, cluster.User(t, harness.ManagerUsername).Patch(t.Context(), namespace, before))
		return stray
	}
	gone, replaced := referencing("gone"), referencing(m.Tenant.Name)
	harness.Eventually(t, func() error {
		return harness.Denied(replaced.Create(t, service(`{}`), client.DryRunAll), "earlier Tenant")
	})
	harness.WantEqual(t, harness.WantAdmitted(t, gone, claim(`selector: {}`)).Spec.Selector, &metav1.LabelSelector{})
	harness.WantAdmitted(t, gone, ingress("*.any.io"))
}
