// Package temporary decides on AccessPolicies and AccessRequests. It is pure: no client, no I/O and no clock.
//
// A request in force is a RoleBinding to a group that only the proxy asserts, so the access ends when the proxy stops asserting it.
package temporary

import (
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// The kinds.
const (
	PolicyKind  = "AccessPolicy"
	RequestKind = "AccessRequest"
)

// Their resources.
var (
	Policies = tenure.GroupVersion.WithResource("accesspolicies").GroupResource()
	Requests = tenure.GroupVersion.WithResource("accessrequests").GroupResource()
)

// Declares reports whether a resource is one of the two.
func Declares(resource schema.GroupResource) bool {
	return resource == Requests || resource == Policies
}

const defaultLapse, defaultRetention = 24 * time.Hour, 30 * 24 * time.Hour

// Policy is a compiled AccessPolicy. One with problems covers nothing, and nil is one that does not exist.
type Policy struct {
	*tenure.AccessPolicy
	tenancy.Findings

	tenants, namespaces labels.Selector
}

var tenantName = regexp.MustCompile(`\{\{\s*tenant\.name\s*\}\}`)

// Compile takes a policy, valid or not.
func Compile(object *tenure.AccessPolicy) *Policy {
	var c policy.Compiler
	spec, path := &object.Spec, field.NewPath("spec")
	p := &Policy{AccessPolicy: object, tenants: labels.Nothing(), namespaces: labels.Everything()}
	if spec.TenantSelector != nil {
		p.tenants = c.Selector(path.Child("tenantSelector"), spec.TenantSelector)
	}
	if spec.NamespaceSelector != nil {
		p.namespaces = c.Selector(path.Child("namespaceSelector"), spec.NamespaceSelector)
	}
	tenancy.CheckRoles(&c, path.Child("clusterRoles"), spec.ClusterRoles)
	checkSubjects(&c, path.Child("requesters"), spec.Requesters)
	checkSubjects(&c, path.Child("approvers"), spec.Approvers)
	for i, approver := range spec.Approvers {
		if tenancy.Canonical(approver).Kind == v1beta2.ServiceAccountOwner || approver.Kind == v1beta2.ServiceAccountOwner {
			c.Invalid(path.Child("approvers").Index(i), approver.Name, "a ServiceAccount cannot approve")
		}
	}
	if len(spec.Approvers) == 0 && !spec.WaiveApproval {
		c.Problems = append(c.Problems, field.Required(path.Child("approvers"), "name who approves, or set waiveApproval"))
	}
	if spec.MaxDuration.Duration < time.Second {
		c.Invalid(path.Child("maxDuration"), spec.MaxDuration.Duration.String(), "must be at least 1s")
	}
	if spec.LapseAfter != nil && spec.LapseAfter.Duration < time.Second {
		c.Invalid(path.Child("lapseAfter"), spec.LapseAfter.Duration.String(), "must be at least 1s")
	}
	p.Findings = tenancy.Findings(c)
	return p
}

func checkSubjects(c *policy.Compiler, path *field.Path, subjects []v1beta2.Subject) {
	for i, subject := range filled(subjects, "example") {
		tenancy.CheckSubject(c, path.Index(i), subject)
		if strings.Contains(subject.Name, "{{") {
			c.Invalid(path.Index(i).Child("name"), subjects[i].Name, "only {{ tenant.name }} is known")
		}
	}
}

func filled(subjects []v1beta2.Subject, tenant string) []v1beta2.Subject {
	subjects = slices.Clone(subjects)
	for i, subject := range subjects {
		subjects[i] = tenancy.Canonical(v1beta2.Subject{Kind: subject.Kind, Name: tenantName.ReplaceAllLiteralString(subject.Name, tenant)})
	}
	return subjects
}

// Requesters returns who may ask in a Tenant.
func (p *Policy) Requesters(tenant string) []v1beta2.Subject {
	return filled(p.Spec.Requesters, tenant)
}

// Approvers returns who may decide in a Tenant.
func (p *Policy) Approvers(tenant string) []v1beta2.Subject {
	if p == nil {
		return nil
	}
	return filled(p.Spec.Approvers, tenant)
}

// SelectsTenant takes a Tenant or nil.
func (p *Policy) SelectsTenant(tenant *tenancy.Tenant) bool {
	return p != nil && len(p.Problems) == 0 && tenant != nil && p.tenants.Matches(labels.Set(tenant.Object().Labels))
}

// Covers reports whether the policy holds in a namespace of a Tenant.
func (p *Policy) Covers(tenant *tenancy.Tenant, namespace *metav1.ObjectMeta) bool {
	return p.SelectsTenant(tenant) && p.namespaces.Matches(labels.Set(namespace.Labels))
}

// NamespaceSelector is empty for a policy that covers all of its Tenants' namespaces.
func (p *Policy) NamespaceSelector() labels.Selector { return p.namespaces }

// Retention returns how long a finished request is kept.
func (p *Policy) Retention() time.Duration {
	if p == nil || p.Spec.Retention == nil {
		return defaultRetention
	}
	return p.Spec.Retention.Duration
}
