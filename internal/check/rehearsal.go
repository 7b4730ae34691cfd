package check

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/tenancy"
	"github.com/tenure-project/tenure/internal/world"
)

const tenantLabelField = "metadata.labels[" + v1beta2.TenantLabel + "]"

// No manifest says who will apply it, so each object is put to admission as from both of these.
var (
	administrator = tenancy.Caller{Name: "an administrator"}
	tenantUser    = tenancy.Caller{Name: "an owner"}
)

// rehearsal applies Namespaces, and the objects in them, to a model in which both callers own every Tenant.
type rehearsal struct {
	world *world.World
	model *tenancy.Model
	// created counts each Tenant's namespaces so far.
	created map[string]int64
}

func newRehearsal(w *world.World) *rehearsal {
	config := &v1beta2.CapsuleConfiguration{Spec: w.Configuration().Spec}
	config.Spec.Users, config.Spec.Administrators = []v1beta2.Subject{tenancy.Account(tenantUser.Name)}, nil
	model := tenancy.NewModel(administrator.Name, func(tenancy.Change) {})
	model.SetConfiguration(config)
	for _, name := range w.TenantNames() {
		for _, member := range w.Members(w.Tenant(name)) {
			model.SetNamespace(&corev1.Namespace{ObjectMeta: *w.Namespace(member)})
		}
	}
	for _, declared := range world.All[*v1beta2.Tenant](w.Objects) {
		// A Tenant that only has the placeholder of a namespace has nothing to judge.
		if known := w.Tenant(declared.Name); !slices.ContainsFunc(w.Members(known), world.IsPlaceholder) {
			tenant := *declared
			tenant.UID = known.UID
			tenant.Spec.Owners = []v1beta2.OwnerSpec{{Owner: v1beta2.Owner{Subject: tenancy.Account(tenantUser.Name)}}}
			model.SetTenant(&tenant)
		}
	}
	return &rehearsal{world: w, model: model, created: map[string]int64{}}
}

func (r *rehearsal) apply(object client.Object, namespace string, resource schema.GroupResource) []Finding {
	if typed, isNamespace := object.(*corev1.Namespace); isNamespace {
		return r.createNamespace(typed)
	}
	if namespace == "" || r.model.TenantOf(namespace) == nil || world.IsGenerated(object) {
		return nil
	}
	write := tenancy.Write{
		Resource: resource, Namespace: namespace, Cordoned: r.model.Namespace(namespace).Labels[v1beta2.CordonedLabel] == "true",
		New: &metav1.ObjectMeta{Name: object.GetName(), Namespace: namespace, Labels: object.GetLabels(), Annotations: object.GetAnnotations()},
	}
	return asEitherCaller(func(caller tenancy.Caller) tenancy.Verdict {
		write.Caller = caller
		return r.model.JudgeWrite(write)
	})
}

func (r *rehearsal) createNamespace(namespace *corev1.Namespace) []Finding {
	name, labelled := namespace.Labels[v1beta2.TenantLabel]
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

	findings := asEitherCaller(func(caller tenancy.Caller) tenancy.Verdict {
		submitted := namespace.ObjectMeta.DeepCopy()
		submitted.Name = cmp.Or(submitted.Name, submitted.GenerateName+"x")
		r.model.Assign(caller, submitted)
		return r.model.JudgeCreate(caller, submitted)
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

// asEitherCaller refuses what even an administrator may not do, and warns of what only an owner may not.
func asEitherCaller(judge func(tenancy.Caller) tenancy.Verdict) []Finding {
	var findings []Finding
	always, forUsers := judge(administrator), judge(tenantUser)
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
