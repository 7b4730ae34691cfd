package harness

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Create has the cluster admin create the objects, and ends the test if that fails.
func (c *Cluster) Create(t *testing.T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		Must(t, c.ClusterAdmin.Create(t.Context(), object))
	}
}

// CreateCRD adds a kind in the versions v1 and v1beta1, and waits until both are served. Its spec may have any fields, and must
// have the required ones.
func (c *Cluster) CreateCRD(
	t *testing.T, kind schema.GroupKind, plural string, scope apiextensionsv1.ResourceScope, required ...string,
) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	version := fmt.Sprintf(`served: true, schema: {openAPIV3Schema: {type: object, properties: {
		spec: {type: object, x-kubernetes-preserve-unknown-fields: true, required: [%s]}}}}`, strings.Join(required, ", "))
	crd := Parse[*apiextensionsv1.CustomResourceDefinition](fmt.Sprintf(`{
		metadata: {name: %[3]s.%[1]s, annotations: {api-approved.kubernetes.io: unapproved}},
		spec: {group: %[1]s, scope: %[4]s, names: {kind: %[2]s, plural: %[3]s},
			versions: [{name: v1, storage: true, %[5]s}, {name: v1beta1, storage: false, %[5]s}]}}`,
		kind.Group, kind.Kind, plural, scope, version))
	c.Create(t, crd)
	for _, served := range crd.Spec.Versions {
		Eventually(t, func() error {
			list := &metav1.PartialObjectMetadataList{}
			list.SetGroupVersionKind(kind.WithVersion(served.Name))
			return c.ClusterAdmin.List(t.Context(), list)
		})
	}
	return crd
}

// CreateTenant saves a NewTenant with one owner, after the changes, and waits until it is Ready.
func (c *Cluster) CreateTenant(t *testing.T, owner v1beta2.Subject, changes ...func(*v1beta2.Tenant)) *v1beta2.Tenant {
	t.Helper()
	tenant := NewTenant(owner)
	for _, change := range changes {
		change(tenant)
	}
	Must(t, c.ClusterAdmin.Create(t.Context(), tenant))
	c.AwaitTenant(t, tenant)
	return tenant
}

// EditTenant saves what change does to the Tenant, and waits until that is in force.
func (c *Cluster) EditTenant(t *testing.T, tenant *v1beta2.Tenant, change func()) {
	t.Helper()
	Must(t, c.ClusterAdmin.Edit(t, tenant, change))
	c.AwaitTenant(t, tenant)
}

// AwaitTenant refreshes the Tenant until its generation is Ready, with each of the namespaces Ready too.
func (c *Cluster) AwaitTenant(t *testing.T, tenant *v1beta2.Tenant, namespaces ...string) {
	t.Helper()
	Eventually(t, func() error {
		if err := c.Refresh(t, tenant); err != nil {
			return err
		}
		status := tenant.Status
		if status.ObservedGeneration != tenant.Generation || !meta.IsStatusConditionTrue(status.Conditions, v1beta2.ReadyCondition) {
			return fmt.Errorf("generation %d of Tenant %s is not Ready: %+v", tenant.Generation, tenant.Name, status)
		}
		ready := map[string]bool{}
		for _, namespace := range status.Spaces {
			ready[namespace.Name] = meta.IsStatusConditionTrue(namespace.Conditions, v1beta2.ReadyCondition)
		}
		for _, namespace := range namespaces {
			if !ready[namespace] {
				return fmt.Errorf("namespace %s of Tenant %s is not Ready: %+v", namespace, tenant.Name, status.Spaces)
			}
		}
		return nil
	})
}

// Refresh replaces the object by the stored one. Decoding into it would keep fields that are gone.
func (c *Cluster) Refresh(t *testing.T, object client.Object) error {
	t.Helper()
	target := reflect.ValueOf(object).Elem()
	fresh, _ := reflect.New(target.Type()).Interface().(client.Object)
	fresh.GetObjectKind().SetGroupVersionKind(object.GetObjectKind().GroupVersionKind())
	if err := c.ClusterAdmin.Get(t.Context(), client.ObjectKeyFromObject(object), fresh); err != nil {
		return err
	}
	target.Set(reflect.ValueOf(fresh).Elem())
	return nil
}

// AwaitState refreshes the object until it is stored and check returns nil.
func (c *Cluster) AwaitState(t *testing.T, object client.Object, check func() error) {
	t.Helper()
	Eventually(t, func() error {
		if err := c.Refresh(t, object); err != nil {
			return err
		}
		return check()
	})
}

// AwaitValue refreshes the object until read gives the wanted value.
func AwaitValue[T any](t *testing.T, c *Cluster, object client.Object, read func() T, want T) {
	t.Helper()
	c.AwaitState(t, object, func() error { return Equal(read(), want) })
}

// AwaitLabel refreshes the object until a label has the wanted value. An absent label has the value "".
func (c *Cluster) AwaitLabel(t *testing.T, object client.Object, key, want string) {
	t.Helper()
	AwaitValue(t, c, object, func() string { return object.GetLabels()[key] }, want)
}

// AwaitReady refreshes the object until the Ready condition of its generation has the wanted status, and a message with the parts.
// The status argument points into the object.
func (c *Cluster) AwaitReady(
	t *testing.T, object client.Object, status *v1beta2.ObservedStatus, want metav1.ConditionStatus, parts ...string,
) {
	t.Helper()
	c.AwaitState(t, object, func() error {
		ready := meta.FindStatusCondition(status.Conditions, v1beta2.ReadyCondition)
		if ready == nil || ready.Status != want || status.ObservedGeneration != object.GetGeneration() {
			return fmt.Errorf("want Ready=%s on generation %d of %s, got %+v", want, object.GetGeneration(), object.GetName(), *status)
		}
		return Contains(ready.Message, parts...)
	})
}

// Condition returns a condition as "status/reason", or "" if it is absent.
func Condition(conditions []metav1.Condition, conditionType string) string {
	if found := meta.FindStatusCondition(conditions, conditionType); found != nil {
		return string(found.Status) + "/" + found.Reason
	}
	return ""
}

// Gone returns an error if the object is stored. It leaves the object as it is, so that a test can restore it.
func (c *Cluster) Gone(t *testing.T, object client.Object) error {
	t.Helper()
	stored, _ := object.DeepCopyObject().(client.Object)
	if err := c.Refresh(t, stored); !apierrors.IsNotFound(err) {
		return errors.Join(fmt.Errorf("%T %s is still there, with finalizers %v", object, object.GetName(), stored.GetFinalizers()), err)
	}
	return nil
}

// AwaitGone waits until all of the objects are Gone.
func (c *Cluster) AwaitGone(t *testing.T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		Eventually(t, func() error { return c.Gone(t, object) })
	}
}
