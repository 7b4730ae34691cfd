package policies

import (
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

type calls struct{ Mutating, Validating int }

// callsOf returns the webhook calls that the API server counts while a request runs.
func callsOf(t *testing.T, request func()) (made calls) {
	t.Helper()
	add := func(sign int) {
		text, err := cluster.ClusterAdmin.Clientset.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
		harness.Must(t, err)
		for line := range strings.Lines(string(text)) {
			if !strings.HasPrefix(line, "apiserver_admission_webhook_admission_duration_seconds_count{") {
				continue
			}
			count, err := strconv.Atoi(strings.Fields(line)[1])
			harness.Must(t, err)
			if strings.Contains(line, `type="admit"`) {
				made.Mutating += sign * count
			} else {
				made.Validating += sign * count
			}
		}
	}
	add(-1)
	request()
	add(1)
	return made
}

// awaitCalls tries again, since the calls of Kubernetes' controllers are counted too.
func awaitCalls(t *testing.T, m team, object client.Object, want calls) {
	t.Helper()
	harness.Eventually(t, func() error {
		return harness.Equal(callsOf(t, func() { admits(t, m, object.DeepCopyObject().(client.Object)) }), want)
	})
}

// It runs alone, so that the calls that are counted are its own.
func TestARequestMeetsOnlyTheCallsThatItNeeds(t *testing.T) {
	m := newTeam(t, `{}`)
	awaitCalls(t, m, pod(`{}`), calls{Validating: 1})
	awaitCalls(t, m, deploymentOf(goodImage), calls{})

	m.redeclare(t, `{containerRegistries: {allowed: [quay.io]}, podOptions: {additionalMetadata: {labels: {a: b}}}}`)
	awaitCalls(t, m, &corev1.ConfigMap{}, calls{})
	awaitCalls(t, m, pod(`{}`), calls{Mutating: 1, Validating: 1})

	m.limit(t, pairs{limitPrefix + "secrets._v1": "1"})
	awaitCalls(t, m, &corev1.Secret{}, calls{Validating: 1})
	awaitCalls(t, m, pod(`{}`), calls{Mutating: 1, Validating: 1})

	cluster.EditTenant(t, m.tenant, func() { m.tenant.Spec.Cordoned = true })
	awaitCalls(t, m.as(cluster.ClusterAdmin), pod(`{}`), calls{Mutating: 1, Validating: 1})
	awaitCalls(t, outsider(t), pod(`{}`), calls{})
}

func TestNobodyCanRemoveTheRoutingLabels(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{imagePullPolicies: [Always], podOptions: {additionalMetadata: {labels: {a: b}}}}`)
	namespace := &corev1.Namespace{ObjectMeta: harness.Named(m.namespace)}
	routing := func() string {
		return namespace.Labels[v1beta2.JudgedLabel] + "/" + namespace.Labels[v1beta2.MutatedLabel]
	}
	system := cluster.User(t, "system:serviceaccount:kube-system:helper", "system:serviceaccounts:kube-system", "system:masters")

	for _, key := range []string{v1beta2.JudgedLabel, v1beta2.MutatedLabel} {
		for _, value := range []string{"null", `"none"`} {
			patch := client.RawPatch(client.Merge.Type(), []byte(`{"metadata": {"labels": {"`+key+`": `+value+`}}}`))
			for _, caller := range []*harness.User{m.user, cluster.ClusterAdmin, cluster.Administrator, system} {
				// The write may be refused or undone.
				if err := caller.Patch(t.Context(), namespace, patch); err != nil {
					harness.WantDenied(t, err, key)
				}
				harness.Must(t, cluster.Refresh(t, namespace))
				harness.WantEqual(t, routing(), "pods/pods")
				if caller != m.user {
					harness.WantDenied(t, caller.Status().Patch(t.Context(), namespace, patch), key)
				}
			}
		}
	}

	m.redeclare(t, `{}`)
	harness.Must(t, cluster.Refresh(t, namespace))
	harness.WantEqual(t, routing(), "/")
}

func TestAPolicyHoldsFromANamespacesFirstRequest(t *testing.T) {
	t.Parallel()
	m := newTenant(t, `{storageClasses: {default: own}, ingressOptions: {allowedHostnames: {}}, serviceOptions: {allowedServices: {nodePort: false}}}`,
		withLimits(pairs{limitPrefix + "secrets._v1": "0"}))
	for range 2 {
		for _, first := range []func(team){
			func(m team) { harness.WantEqual(t, admits(t, m, claim(`{}`)).Spec.StorageClassName, new("own")) },
			func(m team) { harness.WantDenied(t, m.send(t, ingress("a.io")), "a.io") },
			func(m team) { harness.WantDenied(t, m.send(t, service(`type: NodePort`)), "NodePort") },
			func(m team) { harness.WantDenied(t, m.send(t, &corev1.Secret{}), "secrets") },
		} {
			// Unlike the owner, a cluster admin need not wait for a RoleBinding.
			m.namespace = m.user.CreateNamespace(t, "fresh").Name
			first(m.as(cluster.ClusterAdmin))
		}
	}
}

func TestANamespaceWhoseTenantIsGoneOrReplaced(t *testing.T) {
	t.Parallel()
	m := newTenant(t, `{imagePullPolicies: [Never]}`)
	referencing := func(name string) team {
		stray := outsider(t)
		namespace := &corev1.Namespace{ObjectMeta: harness.Named(stray.namespace)}
		harness.Must(t, cluster.Refresh(t, namespace))
		before := client.MergeFrom(namespace.DeepCopy())
		// The garbage collector passes over a version that it does not know.
		namespace.OwnerReferences = []metav1.OwnerReference{{APIVersion: "capsule.clastix.io/v1alpha1", Kind: "Tenant", Name: name, UID: "earlier"}}
		// With the label of a Tenant that exists, it would rejoin that.
		namespace.Labels[tenantLabel] = "gone"
		// The manager's updates meet no webhook.
		harness.Must(t, cluster.User(t, harness.ManagerUsername).Patch(t.Context(), namespace, before))
		return stray
	}
	gone, replaced := referencing("gone"), referencing(m.tenant.Name)
	harness.Eventually(t, func() error {
		return harness.Denied(replaced.send(t, service(`{}`), client.DryRunAll), "earlier Tenant")
	})
	harness.WantEqual(t, admits(t, gone, claim(`selector: {}`)).Spec.Selector, &metav1.LabelSelector{})
	admits(t, gone, ingress("*.any.io"))
}
