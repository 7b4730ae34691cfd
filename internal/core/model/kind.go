package model

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Object is a Kubernetes object of any kind.
type Object = desired.Object

// Kind is one row of the table of Kinds.
type Kind struct {
	schema.GroupVersionKind
	Traits
	// New returns an empty object of the kind.
	New func() Object
	// Set and Remove feed a model. They are nil for a kind that no model holds.
	Set, Remove func(*Model, Object)
	// Check says what is wrong with an object. It is nil for a kind that admission does not validate.
	Check func(Object, Environment) tenancy.Findings
}

// Traits are the columns of the table that are plain data.
type Traits struct {
	Resource   string
	Namespaced bool
	// FollowedBy are the servers that feed their model with the kind.
	FollowedBy Program
	// Awaited says that an object is Ready only once every replica of the manager has seen it.
	Awaited bool
	// Webhook says which writes admission needs to see, beyond the creates and updates of a kind that has a Check.
	Webhook Webhook
}

// Webhook is how a kind is sent to admission.
type Webhook struct {
	Mutates, ValidatesDeletes bool
	// SkipsCollector lets the garbage collector remove finalizers and owner references while the manager is down.
	SkipsCollector bool
	// Generated is for a cluster-scoped kind that the manager creates. Of the others, only its updates skip admission.
	Generated bool
	// FailOpen is for a kind that only draws warnings, or that must stay repairable while the manager is down.
	FailOpen bool
}

// Environment is what a Check may know of the cluster.
type Environment struct {
	Configuration *tenancy.Configuration
	Classes       []*tenure.TenantClass
	Served        []metav1.APIResource
}

// Environment returns that of a cluster which serves those resources.
func (m *Model) Environment(served []metav1.APIResource) Environment {
	return Environment{Configuration: m.Configuration(), Classes: m.TenantClasses(), Served: served}
}

// GroupResource returns the kind's group and plural.
func (k *Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Resource}
}

// KindNamed returns the row of a kind, or nil.
func KindNamed(name schema.GroupKind) *Kind { return byName[name] }

// KindOf returns the row of an object's Go type, or nil.
func KindOf(object Object) *Kind { return byType[reflect.TypeOf(object)] }

var byName, byType = func() (map[schema.GroupKind]*Kind, map[reflect.Type]*Kind) {
	names, types := map[schema.GroupKind]*Kind{}, map[reflect.Type]*Kind{}
	for _, kind := range Kinds {
		names[kind.GroupKind()], types[reflect.TypeOf(kind.New())] = kind, kind
	}
	return names, types
}()

// row is a Kind as the table spells it, with typed functions.
type row[T Object] struct {
	Traits
	// Without remove, an object is removed by setting one that has only its name.
	set, remove func(*Model, T)
	check       func(T, Environment) tenancy.Findings
}

// in completes the row. The name of a kind is that of its Go type.
func (r row[T]) in(version schema.GroupVersion) *Kind {
	goType := reflect.TypeFor[T]().Elem()
	kind := &Kind{GroupVersionKind: version.WithKind(goType.Name()), Traits: r.Traits}
	kind.New = func() Object { return reflect.New(goType).Interface().(T) }
	if r.set != nil {
		kind.Set = func(m *Model, object Object) { r.set(m, object.(T)) }
		kind.Remove = kind.setBlank
	}
	if r.remove != nil {
		kind.Remove = func(m *Model, object Object) { r.remove(m, object.(T)) }
	}
	if r.check != nil {
		kind.Check = func(object Object, in Environment) tenancy.Findings { return r.check(object.(T), in) }
	}
	return kind
}

func (k *Kind) setBlank(m *Model, object Object) {
	blank := k.New()
	blank.SetNamespace(object.GetNamespace())
	blank.SetName(object.GetName())
	k.Set(m, blank)
}

// alone adapts a check that needs no Environment.
func alone[T Object](check func(T) tenancy.Findings) func(T, Environment) tenancy.Findings {
	return func(object T, _ Environment) tenancy.Findings { return check(object) }
}
