package tenancy

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/class"
)

// SetClass adds or replaces a TenantClass.
func (m *Model) SetClass(object *tenure.TenantClass) { m.replaceClass(object.Name, object) }

// RemoveClass forgets a TenantClass.
func (m *Model) RemoveClass(object *tenure.TenantClass) { m.replaceClass(object.Name, nil) }

func (m *Model) replaceClass(name string, object *tenure.TenantClass) {
	previous := m.Class(name)
	// Whoever has asked for the list may still be reading it.
	m.classes = slices.DeleteFunc(slices.Clone(m.classes), func(other *tenure.TenantClass) bool { return other == previous })
	if object != nil {
		m.classes = append(m.classes, object)
		slices.SortFunc(m.classes, func(a, b *tenure.TenantClass) int { return cmp.Compare(a.Name, b.Name) })
	}
	if previous != nil && object != nil && previous.UID == object.UID && equality.Semantic.DeepEqual(previous.Spec, object.Spec) {
		return
	}
	change := Change{Class: name}
	for _, tenant := range m.tenants {
		if (previous == nil || !class.Serves(previous, tenant.stored)) && (object == nil || !class.Serves(object, tenant.stored)) {
			continue
		}
		effective := class.Of(tenant.stored, m.classes)
		if fmt.Sprint(effective.Err) != fmt.Sprint(tenant.Err) || !equality.Semantic.DeepEqual(effective.Tenant.Spec, tenant.Spec) ||
			(effective.Class == nil) != (tenant.Class == nil) || effective.Class != nil && effective.Class.Name != tenant.Class.Name {
			m.storeTenant(compileEffective(tenant.stored, effective))
			change.Tenants = append(change.Tenants, tenant.Name)
		}
	}
	m.changed(change)
}

// Class returns the TenantClass of that name, or nil.
func (m *Model) Class(name string) *tenure.TenantClass {
	if i := slices.IndexFunc(m.classes, func(known *tenure.TenantClass) bool { return known.Name == name }); i >= 0 {
		return m.classes[i]
	}
	return nil
}

// TenantClasses returns them all, sorted. The list stays valid after the model changes.
func (m *Model) TenantClasses() []*tenure.TenantClass { return m.classes }

// TenantsOf returns those that a class serves, or would, sorted.
func (m *Model) TenantsOf(object *tenure.TenantClass) (tenants []*Tenant) {
	for _, name := range m.TenantNames() {
		if class.Serves(object, m.tenants[name].stored) {
			tenants = append(tenants, m.tenants[name])
		}
	}
	return tenants
}

// CompileTenant compiles a Tenant, valid or not, with its class among those given.
func CompileTenant(object *v1beta2.Tenant, classes ...*tenure.TenantClass) *Tenant {
	return compileEffective(object, class.Of(object, classes))
}

// CompileSample compiles what a class makes of a Tenant with no spec.
func CompileSample(sample class.Effective) *Tenant { return compileEffective(sample.Tenant, sample) }

// Title names the Tenant in a message, with its class.
func (t *Tenant) Title() string {
	if t.Class == nil {
		return fmt.Sprintf("tenant %q", t.Name)
	}
	return fmt.Sprintf("tenant %q of class %q", t.Name, t.Class.Name)
}

// AsWritten gives findings about the effective spec the paths at which they are written. It leaves out the warnings about the class,
// unless ofClass asks for them.
func (t *Tenant) AsWritten(found Findings, ofClass bool) (written Findings) {
	for _, problem := range found.Problems {
		path, inClass := t.Origin(problem.Field)
		moved := *problem
		if moved.Field = path; inClass && !ofClass {
			moved = *field.Invalid(specPath.Child("className"), t.Class.Name, "the class does not fit the Tenant: "+moved.Error())
		}
		written.Problems = append(written.Problems, &moved)
	}
	for _, warning := range found.Warnings {
		if path, inClass := t.Origin(warning.Field); inClass == ofClass {
			warning.Field = path
			written.Warnings = append(written.Warnings, warning)
		}
	}
	return written
}

// checkClassInForce keeps a Tenant whose guardrails are unknown as it is.
func (t *Tenant) checkClassInForce(verdict *Verdict) {
	if t.Err != nil {
		verdict.deny(noEvent, "", "%v, so the Tenant's users can change nothing until an administrator mends that", t.Err)
	}
}
