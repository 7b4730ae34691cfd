package check

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const tenantLabelField = "metadata.labels[" + v1beta2.TenantLabel + "]"

// No manifest says who will apply it, so each object is put to admission as from both of these.
var (
	administrator = tenancy.Caller{Name: "an administrator"}
	tenantUser    = tenancy.Caller{Name: "an owner"}
)

// rehearsal applies Namespaces, and the objects in them, to a model in which both callers own every Tenant.
type rehearsal struct {
	world *snapshot.Snapshot
	model *tenancy.Model
	// created counts each Tenant's namespaces so far.
	created map[string]int64

	target     Target
	priorities []*schedulingv1.PriorityClass
}

func newRehearsal(w *snapshot.Snapshot, documents []manifests.Document, target Target) *rehearsal {
	config := &v1beta2.CapsuleConfiguration{Spec: w.Configuration().Spec}
	config.Spec.Users, config.Spec.Administrators = []v1beta2.Subject{tenancy.Account(tenantUser.Name)}, nil
	model := tenancy.NewModel(administrator.Name)
	model.SetConfiguration(config)
	for _, name := range w.TenantNames() {
		for _, member := range w.Members(w.Tenant(name)) {
			model.SetNamespace(&corev1.Namespace{ObjectMeta: *w.Namespace(member)})
		}
	}
	for _, declared := range snapshot.All[*v1beta2.Tenant](w.Objects) {
		// A Tenant that only has the placeholder of a namespace has nothing to judge.
		if known := w.Tenant(declared.Name); declared.Name == target.Tenant || !slices.ContainsFunc(w.Members(known), snapshot.IsPlaceholder) {
			tenant := *declared
			tenant.UID = known.UID
			tenant.Spec.Owners = []v1beta2.OwnerSpec{{Owner: v1beta2.Owner{Subject: tenancy.Account(tenantUser.Name)}}}
			model.SetTenant(&tenant)
		}
	}
	r := &rehearsal{world: w, model: model, created: map[string]int64{}, target: target}
	for _, document := range documents {
		if class, is := document.Object.(*schedulingv1.PriorityClass); is {
			r.priorities = append(r.priorities, class)
		}
	}
	return r
}

func (r *rehearsal) apply(document manifests.Document, namespace string, resource schema.GroupResource) []Finding {
	object := document.Object
	if typed, isNamespace := object.(*corev1.Namespace); isNamespace {
		return r.createNamespace(typed)
	}
	if namespace == "" || snapshot.IsGenerated(object) {
		return nil
	}
	var findings []Finding
	if r.target.Tenant != "" {
		namespace, findings = r.place(cmp.Or(object.GetNamespace(), r.target.Namespace))
	}
	if r.model.TenantOf(namespace) == nil {
		return findings
	}
	write := tenancy.Write{
		Resource: resource, Namespace: namespace, Cordoned: r.model.Namespace(namespace).Labels[v1beta2.CordonedLabel] == "true",
		New: &metav1.ObjectMeta{Name: object.GetName(), Namespace: namespace, Labels: object.GetLabels(), Annotations: object.GetAnnotations()},
	}
	var remarks []Finding
	refusals := r.asCallers(func(caller tenancy.Caller) tenancy.Verdict {
		write.Caller = caller
		verdict := r.model.ValidateWrite(write)
		// An invalid policy refuses everything, and has a finding of its own.
		if len(verdict.Tenant.Problems) == 0 {
			var violations []policy.Violation
			violations, remarks = r.guard(document, namespace, caller)
			verdict.Violations = append(verdict.Violations, violations...)
		}
		return verdict
	})
	return slices.Concat(findings, refusals, remarks)
}

// place returns the target Tenant's namespace of that name, which is made if it does not exist.
func (r *rehearsal) place(name string) (string, []Finding) {
	tenant := r.model.Tenant(r.target.Tenant)
	if r.model.TenantOf(name) == tenant {
		return name, nil
	}
	if r.world.TenantOf(name) != nil {
		return "", []Finding{refusal(TenantRules, "metadata.namespace", fmt.Sprintf("%q is not a namespace of the Tenant %q", name, tenant.Name))}
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(name, tenant.Name+"-new")}}
	if declared := r.world.Namespace(name); declared != nil {
		namespace.ObjectMeta = *declared.DeepCopy()
	}
	if r.model.Namespace(namespace.Name) == nil {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, v1beta2.TenantLabel, tenant.Name)
		r.model.MutateNamespaceCreate(tenantUser, &namespace.ObjectMeta)
		r.model.SetNamespace(namespace)
	}
	return namespace.Name, nil
}

func (r *rehearsal) createNamespace(namespace *corev1.Namespace) []Finding {
	name, labelled := namespace.Labels[v1beta2.TenantLabel]
	if !labelled && r.target.Tenant != "" {
		name, labelled, namespace = r.target.Tenant, true, namespace.DeepCopy()
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, v1beta2.TenantLabel, name)
	}
	tenant := r.model.Tenant(name)
	switch {
	case !labelled:
		// Its Tenant, if any, follows from who applies it.
		return nil
	case tenant == nil:
		return []Finding{warning(UnknownTenant, tenantLabelField, fmt.Sprintf("the Tenant %q is not in the input; unless the cluster has it, the Namespace is refused", name))}
	case len(tenant.Problems)+len(r.model.Configuration().Problems) > 0:
		// An invalid rule refuses everything, and has a finding of its own.
		return nil
	}

	findings := r.asCallers(func(caller tenancy.Caller) tenancy.Verdict {
		submitted := namespace.ObjectMeta.DeepCopy()
		submitted.Name = cmp.Or(submitted.Name, submitted.GenerateName+"x")
		r.model.MutateNamespaceCreate(caller, submitted)
		return r.model.ValidateNamespaceCreate(caller, submitted)
	})
	if limit, limited := tenant.NamespaceQuota(); limited && r.created[name] >= limit {
		findings = append(findings, refusal(TenantRules, tenantLabelField, fmt.Sprintf(
			"tenant %q: spec.namespaceOptions.quota is %d, and the Namespaces before this one use it up", name, limit)))
	}
	if !slices.ContainsFunc(findings, func(finding Finding) bool { return finding.Severity == Refused }) {
		r.created[name]++
	}
	return findings
}

// asCallers refuses what even an administrator may not do, and warns of what only an owner may not.
// With a target, it is an owner who applies the objects.
func (r *rehearsal) asCallers(judge func(tenancy.Caller) tenancy.Verdict) []Finding {
	var findings []Finding
	always, forUsers := judge(administrator), judge(tenantUser)
	if r.target.Tenant != "" {
		always = forUsers
	}
	for _, violation := range always.Violations {
		findings = append(findings, refusal(TenantRules, violation.Field, fmt.Sprintf("tenant %q: %s", always.Tenant.Name, violation.Detail)))
	}
	for _, violation := range forUsers.Violations {
		if !slices.Contains(always.Violations, violation) {
			findings = append(findings, warning(TenantRules, violation.Field, fmt.Sprintf(
				"tenant %q refuses this from a tenant user: %s", forUsers.Tenant.Name, violation.Detail)))
		}
	}
	return findings
}
