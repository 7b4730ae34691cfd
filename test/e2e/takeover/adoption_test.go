package takeover

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/test/harness"
)

// Capsule left every status Ready, so each part waits for something that only Tenure writes.
func testAdoption(t *testing.T, owner *harness.User) {
	t.Helper()
	adoptedTenant(t)
	adoptedReplications(t, owner)
	adoptedPool(t)
	reportingQuota(t, owner)

	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: harness.Named(tenantCRD)}
	harness.Must(t, cluster.Refresh(t, crd))
	harness.Must(t, harness.Equal(crd.Annotations["cert-manager.io/inject-ca-from"], ""))
	// No object was duplicated under another name. Only isolation needs new ones.
	twins := slices.DeleteFunc(managerRequests(t), func(event auditv1.Event) bool {
		return event.Verb != "create" || event.ResponseStatus.Code >= 300 || event.ObjectRef.Resource == "events" ||
			event.ObjectRef.Namespace == home || strings.HasSuffix(event.ObjectRef.Resource, "reviews") ||
			strings.Contains(event.RequestURI, "dryRun=All") || isForIsolation(t, event.ObjectRef)
	})
	harness.Must(t, harness.Equal(twins, nil))
}

func isForIsolation(t *testing.T, object *auditv1.ObjectReference) bool {
	t.Helper()
	binding := &rbacv1.RoleBinding{ObjectMeta: harness.NamedIn(object.Namespace, object.Name)}
	return object.Name == tenancy.EditorRole || strings.HasPrefix(object.Resource, "validatingadmissionpolic") ||
		object.Resource == "rolebindings" && cluster.Refresh(t, binding) == nil && binding.RoleRef.Name == tenancy.EditorRole
}

func adoptedTenant(t *testing.T) {
	t.Helper()
	tenant := &v1beta2.Tenant{ObjectMeta: harness.Named("solar")}
	cluster.AwaitTenant(t, tenant, "solar-system", "solar-web")
	for _, name := range tenant.Status.Namespaces {
		namespace := &corev1.Namespace{ObjectMeta: harness.Named(name)}
		harness.Must(t, cluster.Refresh(t, namespace))
		harness.Must(t, harness.Equal(namespace.OwnerReferences, nil))
		labels := namespace.Labels
		harness.Must(t, harness.Equal([]string{labels["department"], labels["floor"], labels["set-by"]}, []string{"energy", "", "alice"}))
		var stored rbacv1.RoleBindingList
		harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &stored, client.InNamespace(name)))
		harness.Must(t, harness.Equal(len(stored.Items), len(bindings)+1))
	}
}

func adoptedReplications(t *testing.T, owner *harness.User) {
	t.Helper()
	for _, object := range []client.Object{
		&v1beta2.GlobalTenantResource{ObjectMeta: harness.Named("pull-secrets")},
		&v1beta2.TenantResource{ObjectMeta: harness.NamedIn("solar-system", "settings")},
	} {
		harness.Eventually(t, func() error {
			harness.Must(t, cluster.Refresh(t, object))
			subject := replication.Of(object)
			applied := slices.DeleteFunc(slices.Clone(subject.Status.ProcessedItems), func(item v1beta2.ProcessedItem) bool {
				return !item.Status.Created || item.Status.LastApply.Year() == 2020
			})
			if !subject.IsReady() || subject.Status.ActingAs != tenancy.Replicator || len(applied) != 2 {
				return fmt.Errorf("the %s is not adopted: %+v", subject, subject.Status)
			}
			return nil
		})
	}
	copied := &corev1.ConfigMap{ObjectMeta: harness.NamedIn("solar-web", "settings")}
	harness.Must(t, harness.Denied(owner.Edit(t, copied, func() { copied.Data["place"] = "elsewhere" }),
		"TenantResource solar-system/settings"))
	harness.Must(t, cluster.Refresh(t, copied))
	harness.Must(t, harness.Equal(copied.Data, map[string]string{"place": "solar-web"}))
}

func adoptedPool(t *testing.T) {
	t.Helper()
	waiting, pool := &v1beta2.ResourcePoolClaim{ObjectMeta: harness.NamedIn("solar-web", "a-waiting")},
		&v1beta2.ResourcePool{ObjectMeta: harness.Named("energy")}
	harness.Eventually(t, func() error {
		harness.Must(t, errors.Join(cluster.Refresh(t, waiting), cluster.Refresh(t, pool)))
		return harness.Equal(meta.IsStatusConditionTrue(waiting.Status.Conditions, v1beta2.ExhaustedCondition), true)
	})
	harness.Must(t, harness.Equal(pool.Status.Claims["solar-web"][0].Name, "allocated"))
}

// reportingQuota starts from a quota that is full, by a count that Capsule had not kept current.
func reportingQuota(t *testing.T, owner *harness.User) {
	t.Helper()
	quota := &v1beta2.CustomQuota{ObjectMeta: harness.NamedIn("solar-web", "secrets")}
	awaitUsage := func(want string) {
		harness.Eventually(t, func() error {
			harness.Must(t, cluster.Refresh(t, quota))
			return harness.Equal(quota.Status.Usage.Used.String(), want)
		})
	}
	awaitUsage("1")
	harness.Must(t, owner.Create(t.Context(), &corev1.Secret{ObjectMeta: harness.NamedIn("solar-web", "beyond")}))
	awaitUsage("2")
}
