// Package class works out a Tenant's effective spec from its own and its TenantClass. It is pure: no client and no I/O.
//
// A template is JSON without a type, since a placeholder may stand where a number belongs.
package class

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/validation"
)

// Kind is that of a class.
const Kind = "TenantClass"

// ErrMissing is wrapped by the error for a Tenant whose class does not exist.
var ErrMissing = errors.New("does not exist")

type object = map[string]any

// Effective is a Tenant with what its class adds.
type Effective struct {
	// Tenant has only its own spec if there is an Err.
	Tenant *v1beta2.Tenant
	// Class is nil if the Tenant has none, or if that is missing.
	Class *tenure.TenantClass
	Err   error

	origins map[string]string
}

// Of returns the effective form of a Tenant, given all classes. Neither is changed.
func Of(tenant *v1beta2.Tenant, classes []*tenure.TenantClass) Effective {
	name := tenant.Spec.ClassName
	candidates := slices.DeleteFunc(slices.Clone(classes), func(candidate *tenure.TenantClass) bool { return !Serves(candidate, tenant) })
	switch {
	case len(candidates) > 1:
		return Effective{
			Tenant: tenant, Err: fmt.Errorf("the TenantClasses %q and %q are both the default", candidates[0].Name, candidates[1].Name),
		}
	case len(candidates) == 0 && name != "":
		return Effective{Tenant: tenant, Err: fmt.Errorf("the TenantClass %q %w", name, ErrMissing)}
	case len(candidates) == 0:
		return Effective{Tenant: tenant}
	}
	effective, problems := apply(candidates[0], tenant, false)
	if len(problems) > 0 {
		err := fmt.Errorf("the TenantClass %q does not fit the Tenant: %w", candidates[0].Name, problems.ToAggregate())
		return Effective{Tenant: tenant, Class: candidates[0], Err: err}
	}
	return effective
}

// Serves reports whether a Tenant names the class, or gets it by default.
func Serves(class *tenure.TenantClass, tenant *v1beta2.Tenant) bool {
	return tenant.Spec.ClassName == class.Name || tenant.Spec.ClassName == "" && class.Spec.Default
}

// Sample returns what a class makes of a Tenant with no spec, less the values that need a Tenant's data. complete says that there are none.
func Sample(class *tenure.TenantClass) (sample Effective, complete bool, _ field.ErrorList) {
	tenant := &v1beta2.Tenant{ObjectMeta: metav1.ObjectMeta{Name: "example"}}
	if sample, problems := apply(class, tenant, false); len(problems) == 0 {
		return sample, true, nil
	}
	sample, problems := apply(class, tenant, true)
	return sample, false, problems
}

var templatePath = field.NewPath("spec", "template")

// apply with lenient leaves out the values whose data is missing.
func apply(class *tenure.TenantClass, tenant *v1beta2.Tenant, lenient bool) (Effective, field.ErrorList) {
	template, own := object{}, object{}
	encoded, err := json.Marshal(tenant.Spec)
	if err == nil && class.Spec.Template != nil {
		err = utiljson.Unmarshal(class.Spec.Template.Raw, &template)
	}
	if err := errors.Join(err, utiljson.Unmarshal(encoded, &own)); err != nil {
		return Effective{}, field.ErrorList{field.Invalid(templatePath, field.OmitValueType{}, err.Error())}
	}
	if _, nested := template["className"]; nested {
		return Effective{}, field.ErrorList{field.Forbidden(templatePath.Child("className"), "a class cannot have a class")}
	}
	schema := validation.SchemaOf(v1beta2.GroupVersion.WithKind("Tenant"))
	spec, m := schema.Field("spec"), merger{origins: map[string]string{}}

	r := renderer{
		name: tenant.Name, data: m.merge(template["data"], own["data"], spec.Properties["data"], root.child("data")), lenient: lenient,
	}
	whole := object{"spec": r.render(template, spec, templatePath)}
	unknown, invalid := schema.Admit(whole)
	for _, path := range unknown {
		invalid = append(invalid, &field.Error{Type: field.ErrorTypeForbidden, Field: path, Detail: "a Tenant has no such field"})
	}
	for _, problem := range invalid {
		problem.Field = templatePath.String() + strings.TrimPrefix(problem.Field, "spec")
		if !r.dropped || problem.Type != field.ErrorTypeRequired {
			r.problems = append(r.problems, problem)
		}
	}
	if len(r.problems) > 0 {
		// The validators range over maps.
		slices.SortFunc(r.problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
		return Effective{}, r.problems
	}

	rendered, _ := whole["spec"].(object)
	m.joinQuotas(rendered, own)
	merged := *tenant
	merged.Spec = v1beta2.TenantSpec{}
	encoded, err = json.Marshal(m.merge(rendered, own, spec, root))
	if err := errors.Join(err, utiljson.Unmarshal(encoded, &merged.Spec)); err != nil {
		return Effective{}, field.ErrorList{field.Invalid(templatePath, field.OmitValueType{}, err.Error())}
	}
	return Effective{Tenant: &merged, Class: class, origins: m.origins}, nil
}

// Origin returns where a field of the effective spec is written: in the Tenant, or under spec.template in the class.
func (e Effective) Origin(path string) (written string, inClass bool) {
	for prefix := path; prefix != ""; prefix = prefix[:max(strings.LastIndexAny(prefix, ".["), 0)] {
		if origin, known := e.origins[prefix]; known {
			return origin + path[len(prefix):], strings.HasPrefix(origin, templatePath.String())
		}
	}
	return path, false
}

// Declaration names the object and the field behind a field of the effective spec, as in "Tenant/shop spec.owners[0]".
func (e Effective) Declaration(path string) string {
	written, inClass := e.Origin(path)
	if inClass {
		return Kind + "/" + e.Class.Name + " " + written
	}
	return "Tenant/" + e.Tenant.Name + " " + written
}
