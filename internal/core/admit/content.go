package admit

import (
	"encoding/json"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// This file is about objects inside namespaces.

// checks returns the checks of the request's namespace, with the request as they take it and the Tenant that they are
// from. That is nil if no check can be about the request.
func (a *admission) checks() (checks policy.Checks, request *policy.Request, tenant *tenancy.Tenant) {
	wholePod := a.Resource == schema.GroupResource{Resource: "pods"} && slices.Contains(policy.GuardedPodSubresources, a.Subresource)
	if !a.InNamespace() || slices.Contains(policy.Events, a.Resource) || a.Subresource != "" && !wholePod {
		return nil, nil, nil
	}
	request = &policy.Request{Kind: a.Kind, Subresource: a.Subresource, Old: a.oldObject, New: a.newObject, Cluster: a.cluster}
	a.state.Read(func(m *model.Model) {
		checks, tenant = m.ChecksIn(a.Namespace)
		if tenant != nil {
			request.Tenant, request.Requester = tenant.Name, m.RequesterOf(a.caller, tenant)
		}
	})
	request.Releasing = tenant != nil && a.Old != nil && (a.Old.DeletionTimestamp != nil || a.onlyChangesOwnership())
	return checks, request, tenant
}

func mutateContent(a *admission) {
	checks, request, tenant := a.checks()
	if tenant == nil {
		return
	}
	if violations := checks.Mutate(request); len(violations) > 0 {
		a.add(tenancy.Verdict{Tenant: tenant, Violations: violations})
	}
	checks.KeepCreated(request)
	if model.Ask(a.state, func(m *model.Model) bool { return m.Settings.Manager.LabelObjects }) && a.Subresource == "" {
		a.New.Labels = labels.Merge(a.New.Labels, tenant.Labels())
	}
}

func validateContent(a *admission) {
	if !a.InNamespace() || a.Subresource != "" && !slices.Contains(tenancy.CordonedSubresources, a.Subresource) {
		return
	}
	write := tenancy.Write{
		Resource: a.Resource, Subresource: a.Subresource, Namespace: a.Namespace, Cordoned: a.Cordoned,
		Old: a.Old, New: a.New, OnlyReleases: a.collectorReleases(),
	}
	a.ask(func(m *model.Model, caller tenancy.Caller) tenancy.Verdict {
		write.Caller = caller
		return m.ValidateWrite(write)
	})
	checks, request, tenant := a.checks()
	if tenant == nil {
		return
	}
	var outcome policy.Outcome
	if a.New != nil {
		outcome = a.validateBy(tenant, request, checks)
	}
	a.validateHostnames(tenant, outcome.AllowedHostnames)
}

func (a *admission) validateBy(tenant *tenancy.Tenant, request *policy.Request, checks policy.Checks) policy.Outcome {
	outcome := checks.Validate(request)
	verdict := tenancy.Verdict{Tenant: tenant, Audits: outcome.Audits, Warnings: outcome.Warnings}
	for _, violation := range outcome.Violations {
		if a.Sketch && violation.Field != "" {
			a.result.Requirements = append(a.result.Requirements, violation)
		} else {
			verdict.Violations = append(verdict.Violations, violation)
		}
	}
	a.add(verdict)
	if !request.Releasing {
		a.result.PodViolations = checks.ValidatePodTemplate(request)
	}
	return outcome
}

func validateBinding(a *admission, old, updated *rbacv1.RoleBinding) {
	if updated != nil {
		a.ask(func(m *model.Model, caller tenancy.Caller) tenancy.Verdict {
			return m.ValidateBinding(caller, a.Namespace, ptr.Deref(old, rbacv1.RoleBinding{}).Subjects, updated.Subjects)
		})
	}
}

// keepingSpec turns the addition of a whole spec into that of its fields. A submitted spec looks absent if it has only
// fields that the decoded type lacks.
func keepingSpec(patch []jsonpatch.Operation, submitted []byte) []jsonpatch.Operation {
	for i, operation := range patch {
		fields, isObject := operation.Value.(map[string]any)
		var object struct{ Spec map[string]json.RawMessage }
		if operation.Path != "/spec" || !isObject || json.Unmarshal(submitted, &object) != nil || object.Spec == nil {
			continue
		}
		patch = slices.Delete(patch, i, i+1)
		for name, value := range fields {
			patch = append(patch, jsonpatch.NewOperation("add", "/spec/"+name, value))
		}
		break
	}
	return patch
}
