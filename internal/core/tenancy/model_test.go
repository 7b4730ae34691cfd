package tenancy_test

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var (
	subjects = []v1beta2.Subject{
		subjectOf(alice), subjectOf(robot), {Kind: v1beta2.UserOwner, Name: robot.Name}, group("users"), group("team"),
	}
	tenantNames = []string{"oil", "gas"}
)

func oneOf[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

// stored is one object, as the calls that add it to a model and take it away.
type stored struct {
	key         string
	set, remove func(*tenancy.Model)
}

func storedAs[T any](key string, object T, set, remove func(*tenancy.Model, T)) stored {
	return stored{key, func(m *tenancy.Model) { set(m, object) }, func(m *tenancy.Model) { remove(m, object) }}
}

func removeAccount(m *tenancy.Model, account *corev1.ServiceAccount) {
	m.SetServiceAccount(&corev1.ServiceAccount{ObjectMeta: nameOf(account)})
}

// nameOf is all that is left of a removed object.
func nameOf(object metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func drawObject(t *rapid.T) stored {
	someSubjects := rapid.SliceOfN(rapid.SampledFrom(subjects), 0, 2)
	switch kind := oneOf(t, "kind", "Tenant", "Namespace", "TenantOwner", "ServiceAccount", "configuration"); kind {
	case "Tenant":
		drawn := tenant(oneOf(t, "name", tenantNames...), someSubjects.Draw(t, "owners")...)
		drawn.UID += oneOf[types.UID](t, "incarnation", "", "", "/old")
		drawn.Spec.Permissions = oneOf(t, "permissions",
			&v1beta2.Permissions{MatchOwners: []metav1.LabelSelector{{MatchLabels: entries("team=a")}}}, nil)
		return storedAs(kind+drawn.Name, drawn, (*tenancy.Model).SetTenant, (*tenancy.Model).RemoveTenant)
	case "Namespace":
		drawn := &corev1.Namespace{ObjectMeta: *anyMarks.Draw(t, "marks")}
		drawn.Name = oneOf(t, "name", "oil-a", "web")
		return storedAs(kind+drawn.Name, drawn, (*tenancy.Model).SetNamespace, (*tenancy.Model).RemoveNamespace)
	case "TenantOwner":
		drawn := tenantOwner(oneOf(t, "name", "a", "b"), owner(oneOf(t, "subject", subjects...), oneOf(t, "role", "view", "edit")),
			oneOf(t, "label", "team=a", "team=b", v1beta2.TenantObjectLabel+"=oil"))
		drawn.Spec.Aggregate = oneOf(t, "aggregate", nil, ptr.To(false))
		return storedAs(kind+drawn.Name, drawn, (*tenancy.Model).SetTenantOwner, (*tenancy.Model).RemoveTenantOwner)
	case "ServiceAccount":
		return storedAs(kind, promotedAccount("oil-a", oneOf(t, "value", "true", "false")), (*tenancy.Model).SetServiceAccount,
			removeAccount)
	default:
		drawn := &v1beta2.CapsuleConfiguration{Spec: v1beta2.CapsuleConfigurationSpec{
			Users: someSubjects.Draw(t, "users"), Administrators: someSubjects.Draw(t, "administrators"),
			AllowServiceAccountPromotion: oneOf(t, "promotion", true, false),
		}}
		reset := func(m *tenancy.Model, _ *v1beta2.CapsuleConfiguration) {
			m.SetConfiguration(&v1beta2.CapsuleConfiguration{})
		}
		return storedAs(kind, drawn, (*tenancy.Model).SetConfiguration, reset)
	}
}

type tenantState struct {
	Owners  []tenancy.Owner
	Members []string
}

// state is all that a model derives.
type state struct {
	Tenants             map[string]tenantState
	Users, Provisioners []v1beta2.Subject
	Owned               [][]string
	Classes             []tenancy.Class
}

func stateOf(model *tenancy.Model) state {
	s := state{Tenants: map[string]tenantState{}, Users: model.Users(), Provisioners: model.Provisioners()}
	for _, name := range tenantNames {
		derived := tenantState{Owners: model.Owners(name)}
		if tenant := model.Tenant(name); tenant != nil {
			derived.Members = model.Members(tenant)
		}
		s.Tenants[name] = derived
	}
	for _, subject := range subjects {
		s.Owned = append(s.Owned, model.TenantsOwnedBy(subject))
	}
	for _, caller := range []tenancy.Caller{alice, bob, robot} {
		s.Classes = append(s.Classes, model.Classify(caller))
	}
	return s
}

func TestAnUpdatedModelEqualsOneBuiltAfreshAndReportsItsChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var reported []string
		model := tenancy.NewModel(manager.Name)
		model.Observe(func(change tenancy.Change) { reported = append(reported, change.Tenants...) })
		objects := map[string]stored{}
		for range 30 {
			before, object := stateOf(model), drawObject(t)
			reported = nil
			if oneOf(t, "delete", false, false, false, true) {
				object.remove(model)
				delete(objects, object.key)
			} else {
				object.set(model)
				objects[object.key] = object
			}
			for name, after := range stateOf(model).Tenants {
				if !slices.Contains(reported, name) && !reflect.DeepEqual(before.Tenants[name], after) {
					t.Fatalf("%s went from %v to %v unreported", name, before.Tenants[name], after)
				}
			}
		}

		fresh := tenancy.NewModel(manager.Name)
		for _, key := range rapid.Permutation(slices.Sorted(maps.Keys(objects))).Draw(t, "order") {
			objects[key].set(fresh)
		}
		expectEqual(t, "state", stateOf(fresh), stateOf(model))
	})
}
