package replication

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/templating"
)

const (
	// MaxItems keeps the inventory within what the API server stores in one object.
	MaxItems = 4000
	// maxPlanBytes bounds the manifests that one reconcile holds in memory.
	maxPlanBytes = 64 << 20

	copyOrigin = "replica"
	// noTenant stands for the Tenant under the scope None.
	noTenant = "None"
)

var errTooMuch = fmt.Errorf("a replication can have at most %d items, of %d MiB together; split it", MaxItems, maxPlanBytes>>20)

// Tenant is a Tenant that a replication serves.
type Tenant struct {
	*v1beta2.Tenant
	// Namespaces are its members, sorted by name.
	Namespaces []corev1.Namespace
}

// Target is what the entries are evaluated for. It fails or succeeds as a whole.
type Target struct{ Tenant, Namespace string }

// String names the target in messages.
func (t Target) String() string {
	switch {
	case t.Namespace != "":
		return "namespace " + t.Namespace
	case t.Tenant != noTenant:
		return "tenant " + t.Tenant
	}
	return "the cluster"
}

// Item is one wanted object.
type Item struct {
	v1beta2.ProcessedItem
	Manifest *unstructured.Unstructured
	// SkipIfForeign says that the item is dropped, without error, if a foreign object has its name.
	SkipIfForeign bool
}

// Plan is what a replication wants. The zero value wants nothing.
type Plan struct {
	// Items are in the order in which they are applied.
	Items []Item
	// Failures name the targets that could not be evaluated.
	Failures []error

	// frozen targets keep the items that they have, and get no others.
	frozen sets.Set[Target]
}

type planner struct {
	Replication
	cluster Cluster
	// members are the namespaces of the Tenant at hand.
	members   sets.Set[string]
	created   sets.Set[Key]
	templates map[string]*templating.Template

	plan  Plan
	bytes int
}

// site plans the items of one target.
type site struct {
	*planner
	target Target
	tenant *v1beta2.Tenant
	// namespace is nil outside the scope Namespace.
	namespace *corev1.Namespace
	// extra is the additional metadata of the entry at hand.
	extra *v1beta2.Metadata
	// seen spans the entries, so that the first of several sources with one name wins.
	seen sets.Set[v1beta2.ItemID]
}

// Freeze keeps the items of a target as they are.
func (p *Plan) Freeze(target Target) {
	if p.frozen == nil {
		p.frozen = sets.New[Target]()
	}
	p.frozen.Insert(target)
}

// Plan evaluates the entries for the Tenants that the replication serves.
func (r Replication) Plan(tenants []Tenant, cluster Cluster) Plan {
	p := &planner{Replication: r, cluster: cluster, created: sets.New[Key](), templates: map[string]*templating.Template{}}
	p.plan.frozen = sets.New[Target]()
	for _, item := range r.Status.ProcessedItems {
		if item.Status.Created {
			p.created.Insert(KeyOf(item))
		}
	}
	if r.Scope == v1beta2.ReplicationScopeNone {
		tenants = []Tenant{{Tenant: &v1beta2.Tenant{ObjectMeta: metav1.ObjectMeta{Name: noTenant}}}}
	}
	for _, tenant := range tenants {
		if r.Scope != v1beta2.ReplicationScopeNamespace {
			p.visit(tenant.Tenant, nil)
			continue
		}
		p.members = sets.New[string]()
		for i := range tenant.Namespaces {
			p.members.Insert(tenant.Namespaces[i].Name)
		}
		for i := range tenant.Namespaces {
			if tenant.Namespaces[i].DeletionTimestamp == nil {
				p.visit(tenant.Tenant, &tenant.Namespaces[i])
			}
		}
	}
	return p.plan
}

func (p *planner) visit(tenant *v1beta2.Tenant, namespace *corev1.Namespace) {
	at := site{planner: p, target: Target{Tenant: tenant.Name}, tenant: tenant, namespace: namespace, seen: sets.New[v1beta2.ItemID]()}
	if namespace != nil {
		at.target.Namespace = namespace.Name
	}
	if tenant.DeletionTimestamp != nil {
		p.plan.frozen.Insert(at.target)
		return
	}
	items, bytes := len(p.plan.Items), p.bytes
	for e := range p.Spec.Resources {
		if err := at.evaluate(e); err != nil {
			p.plan.Items, p.bytes = slices.Delete(p.plan.Items, items, len(p.plan.Items)), bytes
			p.plan.frozen.Insert(at.target)
			p.plan.Failures = append(p.plan.Failures, fmt.Errorf("%s: spec.resources[%d].%w", at.target, e, err))
			return
		}
	}
}

// evaluate adds the items of one entry. Its errors begin with a field of the entry.
func (s site) evaluate(e int) (err error) {
	entry := &s.Spec.Resources[e]
	if s.namespace != nil && entry.NamespaceSelector != nil {
		if selector, err := policy.ParseSelector(entry.NamespaceSelector); err != nil {
			return fmt.Errorf("namespaceSelector: %w", err)
		} else if !selector.Matches(labels.Set(s.namespace.Labels)) {
			return nil
		}
	}
	s.extra, err = expanded(cmp.Or(entry.AdditionalMetadata, &v1beta2.Metadata{}), s.target)
	if err != nil {
		return fmt.Errorf("additionalMetadata: %w", err)
	}

	for i := 0; s.namespace != nil && i < len(entry.NamespacedItems); i++ {
		if err := s.addCopies(&entry.NamespacedItems[i]); err != nil {
			return fmt.Errorf("namespacedItems[%d]: %w", i, err)
		}
	}
	for i := range entry.RawItems {
		if err := s.addRaw(&entry.RawItems[i], fmt.Sprintf("%d/raw-%d", e, i)); err != nil {
			return fmt.Errorf("rawItems[%d]: %w", i, err)
		}
	}
	if len(entry.Generators) == 0 {
		return nil
	}
	data, err := s.templateData(entry)
	if err != nil {
		return err
	}
	for g, generator := range entry.Generators {
		if err := s.addGenerated(generator, data, fmt.Sprintf("%d/generator-%d", e, g)); err != nil {
			return fmt.Errorf("generators[%d]: %w", g, err)
		}
	}
	return nil
}
