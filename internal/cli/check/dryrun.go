package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const tenantLabelField = "metadata.labels[" + v1beta2.TenantLabel + "]"

type ledgerKey struct {
	owner types.UID
	ref   string
}

// dryRun returns what admission says of creating a document. Those that are admitted fill the budgets, in their order.
// No manifest says who will apply it. So without a target Tenant, a document is refused only if an administrator would
// be denied, and a denial that only an owner would get is a warning.
func (c *checker) dryRun(document manifests.Document) []Finding {
	object, key := document.Object, c.PlaceOf(document.Object)
	tenant := c.TenantOf(key.Namespace)
	if _, isNamespace := object.(*corev1.Namespace); isNamespace {
		name := cmp.Or(object.GetLabels()[v1beta2.TenantLabel], c.target.Tenant)
		tenant = c.Tenant(name)
		if tenant == nil && name != "" {
			return []Finding{warning(UnknownTenant, tenantLabelField, fmt.Sprintf(
				"the Tenant %q is not in the input; unless the cluster has it, the Namespace stays frozen", name))}
		}
	} else if key.Namespace != "" && c.target.Tenant != "" && tenant != c.Tenant(c.target.Tenant) {
		return []Finding{c.outsideTarget(key.Namespace)}
	}
	if snapshot.IsGenerated(object) {
		return nil
	}
	write, err := c.writeOf(document, key.Namespace, tenant)
	if err != nil {
		return []Finding{refusal(Schema, "", err.Error())}
	}
	write.Caller, write.Old = snapshot.Administrator, c.storedVersion(key, &write)
	if tenant != nil && c.target.Tenant != "" {
		write.Caller = snapshot.Owner
	}
	decision := c.Admit(write)
	findings := append(c.ownerRights(document, write.Resource), declarationFindings(c.knownKinds(decision.Findings))...)
	// An invalid policy denies everything, and has a finding of its own.
	if tenant != nil && len(tenant.Problems)+len(c.Configuration().Problems) > 0 {
		return findings
	}
	c.reserve(decision.Result)
	findings = append(findings, tenantFindings(decision)...)
	if tenant != nil && c.target.Tenant == "" {
		findings = append(findings, c.asOwner(write, tenant, findings)...)
	}
	return findings
}

// asOwner returns what only a tenant user would hear. The Namespaces of a repository are usually applied by an administrator.
func (c *checker) asOwner(write snapshot.Write, tenant *tenancy.Tenant, said []Finding) (findings []Finding) {
	write.Caller = snapshot.Owner
	for _, finding := range tenantFindings(c.Admit(write)) {
		if slices.Contains(said, finding) {
			continue
		}
		if finding.Severity == Refused {
			finding = warning(TenantRules, finding.Field, tenant.Title()+" refuses this from a tenant user: "+finding.detail)
		}
		if write.Namespace == "" {
			finding.Severity = Note
		}
		findings = append(findings, finding)
	}
	return findings
}

// storedVersion returns what the write replaces, if anything, and completes the write as an apply would.
func (c *checker) storedVersion(key snapshot.Key, write *snapshot.Write) []byte {
	stored := c.Previous(key)
	if _, isNamespace := stored.(*corev1.Namespace); isNamespace || key.Kind == "Namespace" && c.target.existing.Has(key.Name) {
		if stored == nil {
			stored = &corev1.Namespace{ObjectMeta: *c.Namespace(key.Name)}
		}
		// Both are JSON objects.
		write.New, _ = jsonpatch.MergePatch(snapshot.Encode(stored), write.New)
	}
	if stored == nil {
		return nil
	}
	return snapshot.Encode(stored)
}

// writeOf returns a document as the webhook would get it: in its namespace, and with the API server's defaults.
func (c *checker) writeOf(document manifests.Document, namespace string, tenant *tenancy.Tenant) (snapshot.Write, error) {
	kind := document.Object.GetObjectKind().GroupVersionKind()
	write := snapshot.Write{Namespace: namespace, New: document.JSON}
	write.Resource, _ = c.Resources.Find(served.ByKind(kind.GroupKind()))
	write.Resource.Version = kind.Version
	if len(document.Problems) > 0 {
		write.New = snapshot.Encode(document.Object)
	}
	object := policy.NewObject(kind.GroupKind())
	if err := utiljson.Unmarshal(write.New, object); err != nil {
		return write, err
	}
	before := snapshot.Encode(object)
	object.SetNamespace(namespace)
	policy.Default(object)
	if _, isTenant := document.Object.(*v1beta2.Tenant); isTenant && c.Tenant(object.GetName()) != nil {
		// The snapshot has this Tenant already, and its namespaces are not an earlier one's.
		object.SetUID(c.Tenant(object.GetName()).UID)
	}
	if pod, isPod := object.(*corev1.Pod); isPod {
		defaultResources(pod, snapshot.Among[*corev1.LimitRange](c.contents[namespace]))
	}
	if namespace == "" && tenant != nil {
		object.SetLabels(labels.Merge(object.GetLabels(), snapshot.NewNamespace(object.GetName(), tenant.Name).Labels))
	}
	patch, err := jsonpatch.CreateMergePatch(before, snapshot.Encode(object))
	if err == nil {
		write.New, err = jsonpatch.MergePatch(write.New, patch)
	}
	return write, err
}

// knownKinds makes a gap of a rule that names a group of which the manifests say nothing, since a cluster may well serve it.
func (c *checker) knownKinds(findings tenancy.Findings) tenancy.Findings {
	findings.Problems = slices.DeleteFunc(findings.Problems, func(problem *field.Error) bool {
		unknown := problem.Origin == rules.UnservedGroup && !c.HasCluster()
		if unknown {
			c.AddGap("a rule names the kind %q, which is refused unless the cluster serves it; add its CRD to the input", problem.BadValue)
		}
		return unknown
	})
	return findings
}

// reserve keeps a reservation for each admitted document, in place of storing it.
func (c *checker) reserve(result *admit.Result) {
	var violations []policy.Violation
	reserved := map[ledgerKey]quota.Ledger{}
	for _, r := range result.Reservations {
		key := ledgerKey{r.Owner.UID, r.Ref.String() + "/" + r.Ledger}
		ledger, err := r.AddTo(context.Background(), c.ledgers[key], c.existingNamespaces(r), c.now)
		violations = append(violations, r.Violations(err)...)
		if err == nil {
			reserved[key] = ledger
		}
	}
	result.Reserved(violations)
	if result.Allowed() {
		maps.Copy(c.ledgers, reserved)
	}
}

// existingNamespaces returns, for the namespace quota, the members that the cluster has and no document replaces.
func (c *checker) existingNamespaces(r budget.Reservation) []metav1.Object {
	if !c.HasCluster() || len(r.Targets) != 1 || r.Targets[0].Resource() != budget.Namespaces {
		return nil
	}
	return slices.DeleteFunc(c.Counted(r.Scope, r.Targets), func(namespace metav1.Object) bool {
		return namespace.GetResourceVersion() == "" || c.definitions[snapshot.KeyOf(snapshot.NewNamespace(namespace.GetName(), ""))] != nil
	})
}

func declarationFindings(found tenancy.Findings) (findings []Finding) {
	for _, problem := range found.Problems {
		finding := refusal(Admission, problem.Field, problem.ErrorBody())
		if value, isText := problem.BadValue.(string); isText {
			// A bad key is reported on its map.
			finding.pointer = problem.Field + "[" + value + "]"
		}
		findings = append(findings, finding)
	}
	for _, said := range found.Warnings {
		finding := warning(Admission, said.Field, said.Detail)
		if said.Advice {
			finding.Severity = Note
		}
		findings = append(findings, finding)
	}
	return findings
}

// tenantFindings refuses what the Pods of a template would be denied for too, although admission only warns of that.
func tenantFindings(decision snapshot.Decision) (findings []Finding) {
	who := "admission"
	if decision.Tenant != nil {
		who = decision.Tenant.Title()
	}
	for _, violation := range slices.Concat(decision.Violations, decision.PodViolations) {
		finding := refusal(TenantRules, violation.Field, who+": "+violation.Detail)
		if slices.Contains(decision.Assumed, violation.Value) {
			finding = warning(TenantRules, violation.Field, fmt.Sprintf(
				"%q could not be looked up, and unless its labels say otherwise, %s refuses this: %s", violation.Value, who, violation.Detail))
		}
		finding.detail = violation.Detail
		findings = append(findings, finding)
	}
	for _, said := range decision.Warnings {
		findings = append(findings, warning(TenantRules, said.Field, said.Detail))
	}
	for _, audit := range decision.Audits {
		findings = append(findings, warning(TenantRules, audit.Field, who+" admits this, and records an event: "+audit.Detail))
	}
	return findings
}
