package tenancy

import (
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	psa "k8s.io/pod-security-admission/api"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// This file is about a Tenant's spec.namespaces.

// compileNamespaces returns the labels of each valid entry.
func compileNamespaces(c *policy.Compiler, entries []v1beta2.TenantNamespace) map[string]map[string]string {
	declared := map[string]map[string]string{}
	for i, entry := range entries {
		path, problems := specPath.Child("namespaces").Index(i), len(c.Problems)
		reportFaults(c, path.Child("name"), entry.Name, validation.IsDNS1123Label(entry.Name))
		checkMetadata(c, path, v1beta2.Metadata{Labels: entry.Labels}, verbatim)
		for _, key := range sortedKeys(entry.Labels) {
			if policy.OwnLabels.Unruled(key) || key == v1beta2.BudgetedLabel || key == psa.EnforceLevelLabel {
				c.Invalid(path.Child("labels"), key, "follows from the rest of the Tenant, such as spec.isolation; leave it out")
			}
		}
		if len(c.Problems) == problems {
			declared[entry.Name] = maps.Clone(entry.Labels)
		}
	}
	return declared
}

func (m *Model) indexDeclared(tenant string, update func(namespace, tenant string)) {
	if known := m.tenants[tenant]; known != nil {
		for name := range known.metadata.declared {
			update(name, tenant)
		}
	}
}

func (t *Tenant) recordDeclaredLabels(namespace *metav1.ObjectMeta) {
	delete(namespace.Annotations, v1beta2.DeclaredLabelsAnnotation)
	if declared := t.metadata.declared[namespace.Name]; len(declared) > 0 {
		metav1.SetMetaDataAnnotation(namespace, v1beta2.DeclaredLabelsAnnotation, strings.Join(sortedKeys(declared), ","))
	}
}

// dropUndeclaredLabels takes off what has left the namespace's entry. Without an entry the labels stay, since rules may select by them.
func (t *Tenant) dropUndeclaredLabels(namespace *metav1.ObjectMeta) {
	declared, listed := t.metadata.declared[namespace.Name]
	for key := range strings.SplitSeq(namespace.Annotations[v1beta2.DeclaredLabelsAnnotation], ",") {
		if _, kept := declared[key]; listed && !kept {
			delete(namespace.Labels, key)
		}
	}
}

// Lacking is what remains to be done for a Tenant's spec.namespaces.
type Lacking struct {
	// Absent are to be created.
	Absent []*corev1.Namespace
	// Inherited are retained ones, as they are once they have joined.
	Inherited []*metav1.ObjectMeta
	// Waiting names those that are on their way, and Taken says of each other why it cannot be had.
	Waiting, Taken []string
}

// LackingNamespaces returns that for a Tenant. It takes no namespace that exists, but for a retained one that may pass to it.
func (m *Model) LackingNamespaces(tenant *Tenant) (lacking Lacking) {
	if tenant.Terminating || tenant.Err != nil {
		return lacking
	}
	for _, name := range sortedKeys(tenant.metadata.declared) {
		switch stored := m.namespaces[name]; {
		case stored == nil:
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: maps.Clone(tenant.metadata.declared[name])}}
			metav1.SetMetaDataLabel(&namespace.ObjectMeta, v1beta2.TenantLabel, tenant.Name)
			lacking.Absent = append(lacking.Absent, namespace)
		case stored.DeletionTimestamp != nil, m.awaitsTenant(stored) && stored.Labels[v1beta2.TenantLabel] == tenant.Name && !m.withholds(stored):
			lacking.Waiting = append(lacking.Waiting, name)
		case m.TenantOf(name) == tenant:
		// One that was assigned waits for the Tenant that it names.
		case m.awaitsTenant(stored) && !m.isAssigned(stored) && m.tenants[stored.Labels[v1beta2.TenantLabel]] == nil &&
			tenant.Heir.Succeeds(stored):
			joined := stored.DeepCopy()
			tenant.membershipFor(name).applyTo(joined)
			m.carryIsolation(stored, joined)
			m.Maintain(tenant, joined, nil)
			lacking.Inherited = append(lacking.Inherited, joined)
		default:
			lacking.Taken = append(lacking.Taken, fmt.Sprintf(
				"the namespace %q exists and is not this Tenant's; to assign it, give it the label %s=%s",
				name, v1beta2.TenantLabel, tenant.Name))
		}
	}
	return lacking
}
