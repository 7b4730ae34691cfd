package install

import (
	"errors"
	"strconv"
	"testing"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/doctor"
	"github.com/tenure-project/tenure/internal/core/validation"
	"github.com/tenure-project/tenure/internal/proxy/address"
	"github.com/tenure-project/tenure/test/harness"
)

// deletionOf returns a function that waits for the object to be deleted, and gives etcd's revision at that moment.
func deletionOf(t *testing.T, list client.ObjectList, object client.Object) func() int {
	t.Helper()
	harness.Must(t, cluster.Refresh(t, object))
	events, err := cluster.ClusterAdmin.Watch(t.Context(), list, client.MatchingFields{"metadata.name": object.GetName()})
	harness.Must(t, err)
	t.Cleanup(events.Stop)
	return func() int {
		harness.Must(t, cluster.Gone(t, object))
		for event := range events.ResultChan() {
			if deleted, is := event.Object.(client.Object); is && event.Type == watch.Deleted {
				revision, err := strconv.Atoi(deleted.GetResourceVersion())
				harness.Must(t, err)
				return revision
			}
		}
		t.Fatalf("the watch of %s ended", object.GetName())
		return 0
	}
}

func (r *release) testUninstall(t *testing.T) {
	output, err := cluster.ClusterAdmin.Tenure(t, "deactivate", "--namespace=mistaken")
	harness.Must(t, errors.Join(harness.Equal(exitStatus(t, err), 2), harness.Contains(output, "still has its rights"), r.isConfined(t)))

	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: harness.Named(provisioner)}
	mutating := &registration.MutatingWebhookConfiguration{ObjectMeta: harness.Named(webhookName)}
	validating := &registration.ValidatingWebhookConfiguration{ObjectMeta: harness.Named(webhookName)}
	bindingGone := deletionOf(t, &rbacv1.ClusterRoleBindingList{}, binding)
	mutatingGone := deletionOf(t, &registration.MutatingWebhookConfigurationList{}, mutating)
	validatingGone := deletionOf(t, &registration.ValidatingWebhookConfigurationList{}, validating)

	cluster.UninstallChart(t)
	harness.Must(t, cluster.Refresh(t, r.tenant))
	harness.WantContains(t, meta.FindStatusCondition(r.tenant.Status.Conditions, "Ready").String(), "Status:False", "nothing is enforced")
	if first, later := bindingGone(), min(mutatingGone(), validatingGone()); first > later {
		t.Errorf("the binding went at revision %d, after a webhook configuration at %d", first, later)
	}
	cluster.AwaitPods(t, "manager", 0)
	r.checkRemains(t)
	testLeftovers(t, binding, mutating, validating)
}

// checkRemains wants the tenant intact, all of Tenure's RBAC removed, and a cluster that works.
func (r *release) checkRemains(t *testing.T) {
	t.Helper()
	kept := []client.Object{r.tenant, r.namespace, configuration(t)}
	for _, crd := range validation.CRDs() {
		kept = append(kept, crd.DeepCopy())
	}
	for _, object := range kept {
		harness.Must(t, cluster.Refresh(t, object))
		harness.Must(t, harness.Equal(object.GetDeletionTimestamp(), nil))
	}
	for _, name := range []string{
		provisioner, "tenure-manager", "tenure-manager-netbird", "tenure-proxy", "tenure-replicator", "tenure-deactivate",
	} {
		harness.Must(t, cluster.Gone(t, &rbacv1.ClusterRoleBinding{ObjectMeta: harness.Named(name)}))
	}
	harness.Must(t, cluster.Gone(t, address.ConfigMap()))
	if err := r.patchSystem(t); !apierrors.IsForbidden(err) {
		t.Errorf("a tenant user's patch of kube-system: %v", err)
	}
	harness.Eventually(t, func() error {
		return cluster.ClusterAdmin.Create(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named("afterwards")})
	})
	harness.Must(t, r.owner.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: harness.NamedIn(r.namespace.Name, "afterwards")}))
	harness.Must(t, cluster.ClusterAdmin.Edit(t, r.tenant, func() { r.tenant.Labels["afterwards"] = "true" }))
}

// testLeftovers puts back what `helm uninstall --no-hooks` would have left.
func testLeftovers(t *testing.T, binding *rbacv1.ClusterRoleBinding, webhooks ...client.Object) {
	t.Helper()
	restore := func(object client.Object) {
		object.SetResourceVersion("")
		harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), object))
	}
	binding.Finalizers = []string{"example.com/hold"}
	restore(binding)
	awaitDiagnosis(t, 1, doctor.CRDOutdated, doctor.NoReplica, doctor.AccountMissing, doctor.WebhooksMissing, doctor.UnguardedBinding,
		doctor.ConfigurationNotReady, doctor.Unreadable)
	for _, object := range webhooks {
		restore(object)
	}
	report := awaitDiagnosis(t, 1, doctor.CRDOutdated, doctor.NoReplica, doctor.AccountMissing, doctor.WebhooksSilent,
		doctor.ConfigurationNotReady, doctor.CertificateExpiring)
	harness.Must(t, harness.Contains(finding(report, doctor.WebhooksSilent).Fix, "tenure deactivate"))

	output, err := cluster.ClusterAdmin.Tenure(t, "deactivate")
	harness.Must(t, errors.Join(harness.Equal(exitStatus(t, err), 2), harness.Contains(output, "example.com/hold"),
		cluster.Refresh(t, webhooks[0]), cluster.Refresh(t, webhooks[1])))

	harness.Must(t, cluster.ClusterAdmin.Edit(t, binding, func() { binding.Finalizers = nil }))
	var validating registration.ValidatingWebhookConfigurationList
	harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &validating))
	taken, ownName := &validating.Items[0], validating.Items[0].Webhooks[0].Name
	harness.Must(t, cluster.ClusterAdmin.Edit(t, taken, func() { taken.Webhooks[0].Name = "pods.projectcapsule.dev" }))
	output, err = cluster.ClusterAdmin.Tenure(t, "deactivate")
	harness.Must(t, errors.Join(harness.Equal(exitStatus(t, err), 2), harness.Contains(output, "is not Tenure's"),
		cluster.Refresh(t, webhooks[0]), cluster.Refresh(t, webhooks[1])))

	harness.Must(t, cluster.ClusterAdmin.Edit(t, taken, func() { taken.Webhooks[0].Name = ownName }))
	output, err = cluster.ClusterAdmin.Tenure(t, "deactivate")
	harness.Must(t, errors.Join(err, harness.Contains(output, "are gone"), cluster.Gone(t, webhooks[0]), cluster.Gone(t, webhooks[1])))
}
