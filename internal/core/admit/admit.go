// Package admit decides on one write. The webhook, the commands and their offline cluster all call Mutate and Validate,
// so they cannot disagree. Both are pure: what they need comes in as arguments, and what is to be done goes out as data.
package admit

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/isolation"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Step is Mutate, Builtin or Validate.
type Step func(model.Reader, Cluster, *Request) (*Result, error)

// handler is what is particular to one resource. Either function may be nil.
type handler struct{ mutate, validate func(*admission) }

// handlers run before what holds for every object: a Tenant's checks, the Check in model.Kinds, and budgets.
var handlers = map[schema.GroupResource]handler{
	budget.Namespaces:                                     {mutateNamespace, validateNamespace},
	{Resource: "nodes"}:                                   {validate: validateNode},
	{Resource: "persistentvolumes"}:                       {mutate: typed(mutateVolume)},
	rbacv1.Resource("rolebindings"):                       {validate: typed(validateBinding)},
	apiextensionsv1.Resource("customresourcedefinitions"): {validate: validateDefinition},

	temporary.Requests: {typed(recordRequest), typed(validateRequest)},
	own("tenants"):     {mutateTenant, typed(validateTenant)},
	tenure.GroupVersion.WithResource("tenantclasses").GroupResource(): {validate: typed(validateClass)},

	own("globalresourcequotas"): {validate: typed(validateGlobalQuota)},
	own("globalcustomquotas"):   {validate: typed(validateCustomQuota)},
	own("customquotas"):         {validate: typed(validateCustomQuota)},
	own("resourcepools"):        {typed(mutatePool), typed(validatePool)},
	own("resourcepoolclaims"):   {typed(mutateClaim), typed(validateClaim)},
	own("tenantresources"):      {typed(recordAuthor), typed(validateAuthor)},
}

func own(resource string) schema.GroupResource {
	return v1beta2.GroupVersion.WithResource(resource).GroupResource()
}

// admission is one decision in progress. It reads the model in short steps, so that no template or look-up holds up a writer.
type admission struct {
	Request
	caller  tenancy.Caller
	state   model.Reader
	cluster Cluster
	result  *Result
	// err is set by a step that cannot read an object. The request then has no result.
	err error
}

func newAdmission(state model.Reader, cluster Cluster, request *Request) *admission {
	return &admission{Request: *request, caller: request.Caller(), state: state, cluster: cluster, result: &Result{request: request}}
}

// Mutate returns the Patch that completes a created or updated object. The error is for an object that cannot be decoded.
func Mutate(state model.Reader, cluster Cluster, request *Request) (_ *Result, err error) {
	a := newAdmission(state, cluster, request)
	if a.New == nil || a.Subresource != "" || a.exempt(mutating) {
		return a.result, nil
	}
	// The steps change a copy, and the patch has only what they changed, so fields that its type lacks survive.
	a.newObject, a.New, err = a.decode(a.NewJSON)
	if err != nil {
		return nil, err
	}
	if mutate := handlers[a.Resource].mutate; mutate != nil {
		mutate(a)
	}
	if a.err != nil {
		return nil, a.err
	}
	mutateContent(a)
	if tenancy.Replaces(a.Old, a.New) && slices.Contains(a.Old.Finalizers, v1beta2.Finalizer) && len(a.New.Finalizers) == 0 {
		a.New.Finalizers = []string{v1beta2.Finalizer}
	}
	before, beforeErr := json.Marshal(request.newObject)
	after, afterErr := json.Marshal(a.newObject)
	patch, err := jsonpatch.CreatePatch(before, after)
	a.result.Patch = append(keepingSpec(patch, a.NewJSON), a.result.Patch...)
	return a.result, errors.Join(beforeErr, afterErr, err)
}

// Builtin returns what the API server itself denies in a tenant namespace, between Mutate and Validate. Only the commands need it.
func Builtin(state model.Reader, cluster Cluster, request *Request) (*Result, error) {
	a := newAdmission(state, cluster, request)
	if _, checked, tenant := a.checks(); tenant != nil && a.New != nil {
		a.validateBy(tenant, checked, model.Ask(state, func(m *model.Model) policy.Checks {
			return isolation.Builtin(m.Namespace(a.Namespace), m.Configuration().DefaultLevel)
		}))
	}
	return a.result, nil
}

// Validate returns every ground to deny a request, and the reservations that it needs.
func Validate(state model.Reader, cluster Cluster, request *Request) (*Result, error) {
	a := newAdmission(state, cluster, request)
	if a.exempt(validating) {
		return a.result, nil
	}
	for _, step := range []func(*admission){
		handlers[a.Resource].validate, validateDeclaration, validateContent, protectReplicated, planReservations,
	} {
		if step != nil {
			step(a)
		}
		if a.err != nil {
			return nil, a.err
		}
	}
	return a.result, nil
}

// typed gives a step the stored and the submitted object with their own type. Each is nil if the request has none.
func typed[T any, Pointer interface {
	*T
	metav1.Object
}](step func(a *admission, old, updated Pointer)) func(*admission) {
	return func(a *admission) {
		if a.Subresource != "" {
			return
		}
		old, _ := a.read(Pointer(new(T)), a.OldJSON).(Pointer)
		updated, _ := a.read(Pointer(new(T)), a.NewJSON).(Pointer)
		if a.err == nil {
			step(a, old, updated)
		}
	}
}

// read is decodeInto that records its error. It returns nil after one.
func (a *admission) read(object metav1.Object, raw []byte) metav1.Object {
	object, err := decodeInto(object, raw)
	a.err = errors.Join(a.err, err)
	return object
}

// validateDeclaration denies the problems that a write brings into an object of Tenure's kinds.
func validateDeclaration(a *admission) {
	kind := model.KindNamed(a.Kind.GroupKind())
	if kind == nil || kind.Check == nil || a.New == nil || a.Subresource != "" || a.Sketch {
		return
	}
	in := a.environment()
	check := func(raw []byte) (findings tenancy.Findings) {
		if object := a.read(kind.New(), raw); object != nil {
			findings = kind.Check(object.(model.Object), in)
		}
		return findings
	}
	findings := check(a.NewJSON)
	a.result.Findings.Warnings = findings.Warnings
	if len(findings.Problems) > 0 {
		a.reject(findings.NewSince(check(a.OldJSON))...)
		a.result.Unserved = slices.ContainsFunc(a.result.Findings.Problems, func(problem *field.Error) bool {
			return problem.Origin == rules.UnservedKind || problem.Origin == rules.UnservedGroup
		})
	}
}

func (a *admission) environment() model.Environment {
	resources := a.cluster.Served().All()
	return model.Ask(a.state, func(m *model.Model) model.Environment { return m.Environment(resources) })
}

// add takes a verdict of the model into the result.
func (a *admission) add(verdict tenancy.Verdict) {
	r := a.result
	r.Tenant, r.Concealed = verdict.Tenant, verdict.Concealed
	r.Violations, r.Audits = append(r.Violations, verdict.Violations...), append(r.Audits, verdict.Audits...)
	r.Warnings = append(r.Warnings, verdict.Warnings...)
}

// ask adds a verdict of the model. An outsider is first taken to be confined, and its rights are looked up only if that denies it.
func (a *admission) ask(question func(*model.Model, tenancy.Caller) tenancy.Verdict) {
	var doubtful bool
	verdict := model.Ask(a.state, func(m *model.Model) tenancy.Verdict {
		doubtful = m.Classify(a.caller) == tenancy.Outsider && m.Confines(a.caller)
		return question(m, a.caller)
	})
	if doubtful && !verdict.Allowed() && a.allowedClusterWide() {
		a.caller.ClusterWide = true
		verdict = model.Ask(a.state, func(m *model.Model) tenancy.Verdict { return question(m, a.caller) })
	}
	a.add(verdict)
}

// allowedClusterWide reports whether the caller could make the request in any namespace. Admission is not told its verb.
func (a *admission) allowedClusterWide() bool {
	verbs, name := []string{"patch", "update"}, a.Object().Name
	switch {
	case a.Old == nil && a.Subresource == "":
		verbs, name = []string{"create"}, ""
	case a.Old == nil:
		verbs = []string{"create"}
	case a.New == nil:
		verbs = []string{"delete", "deletecollection"}
	}
	return slices.ContainsFunc(verbs, func(verb string) bool {
		return a.cluster.Allows(a.User, authorizationv1.ResourceAttributes{
			Verb: verb, Group: a.Resource.Group, Resource: a.Resource.Resource, Subresource: a.Subresource, Name: name,
		})
	})
}

func (a *admission) deny(field, format string, args ...any) {
	a.result.Violations = append(a.result.Violations, policy.Violation{Field: field, Detail: fmt.Sprintf(format, args...)})
}

func (a *admission) reject(problems ...*field.Error) {
	a.result.Findings.Problems = append(a.result.Findings.Problems, problems...)
}

func (a *admission) patch(operation, path string, value any) {
	a.result.Patch = append(a.result.Patch, jsonpatch.NewOperation(operation, path, value))
}

func (a *admission) class() tenancy.Class {
	return model.Ask(a.state, func(m *model.Model) tenancy.Class { return m.Classify(a.caller) })
}
