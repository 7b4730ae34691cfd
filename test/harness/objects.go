package harness

import (
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

var lastSerial atomic.Int64

// UniqueName returns the prefix with a number that no other name has. Names of one prefix sort by age.
func UniqueName(prefix string) string { return fmt.Sprintf("%s-%04d", prefix, lastSerial.Add(1)) }

// Named returns the metadata of a cluster-scoped object.
func Named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// NamedIn returns the metadata of a namespaced object.
func NamedIn(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// Group returns a group as a subject.
func Group(name string) v1beta2.Subject { return v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: name} }

// NewTenant returns an unsaved Tenant with a unique name, whose owners have the default roles.
func NewTenant(owners ...v1beta2.Subject) *v1beta2.Tenant {
	tenant := &v1beta2.Tenant{ObjectMeta: Named(UniqueName("tenant"))}
	for _, owner := range owners {
		tenant.Spec.Owners = append(tenant.Spec.Owners, v1beta2.OwnerSpec{Owner: v1beta2.Owner{Subject: owner}})
	}
	return tenant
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
		for _, space := range status.Spaces {
			ready[space.Name] = meta.IsStatusConditionTrue(space.Conditions, v1beta2.ReadyCondition)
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

// AwaitValue refreshes the object until read gives the wanted value.
func AwaitValue[T any](t *testing.T, c *Cluster, object client.Object, read func() T, want T) {
	t.Helper()
	Eventually(t, func() error {
		if err := c.Refresh(t, object); err != nil {
			return err
		}
		return Equal(read(), want)
	})
}

// AwaitGone waits until none of the objects is stored. It leaves them as they are, so that a test can restore them.
func (c *Cluster) AwaitGone(t *testing.T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		stored, _ := object.DeepCopyObject().(client.Object)
		Eventually(t, func() error {
			if err := c.Refresh(t, stored); !apierrors.IsNotFound(err) {
				return errors.Join(fmt.Errorf("%T %s is still there, with finalizers %v", object, object.GetName(), stored.GetFinalizers()), err)
			}
			return nil
		})
	}
}
