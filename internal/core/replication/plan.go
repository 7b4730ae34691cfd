package replication

import (
	"cmp"
	"context"
	"errors"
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
	// These bound the manifests that one reconcile holds, by their weight in memory. Only administrators write global ones.
	maxPlanBytes, maxGlobalPlanBytes = 64 << 20, 256 << 20
	// maxReadBytes bounds the objects that are read for one target.
	maxReadBytes = 48 << 20
	// maxOutputValues and maxOutputBytes bound the output of one generator, with its aliases expanded.
	maxOutputValues, maxOutputBytes = 100_000, 4 << 20

	copyOrigin = "replica"
	// noTenant stands for the Tenant under the scope None.
	noTenant = "None"
)

// limitError would cost as much to reach again, so it stands for the Tenant's remaining targets too.
type limitError struct{ error }

var (
	errTooMuch = limitError{fmt.Errorf("a replication can have at most %d items, which take %d MiB in memory, or %d if it is global; split it",
		MaxItems, maxPlanBytes>>20, maxGlobalPlanBytes>>20)}
	errOutputTooLarge = limitError{fmt.Errorf("the output has more than %d values, or its aliases expand to more than %d MiB",
		maxOutputValues, maxOutputBytes>>20)}
	// ErrReadsTooMuch is for a Cluster to return.
	ErrReadsTooMuch error = limitError{fmt.Errorf("the objects that are read for one target take more than %d MiB in memory; select fewer",
		maxReadBytes>>20)}
)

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
	ctx     context.Context //nolint:containedctx // A planner lasts for one call.
	cluster Cluster
	// members are the namespaces of the Tenant at hand.
	members   sets.Set[string]
	created   sets.Set[Key]
	templates map[string]*templating.Template

	plan  Plan
	bytes int
	// read is the weight of the answers for the target at hand.
	read int
	// overrun is the failure of the Tenant at hand that a limit caused.
	overrun error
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

// Plan evaluates the entries for the Tenants that the replication serves. Once the context has ended, each target fails.
func (r Replication) Plan(ctx context.Context, tenants []Tenant, cluster Cluster) Plan {
	p := &planner{Replication: r, ctx: ctx, cluster: cluster, created: sets.New[Key](), templates: map[string]*templating.Template{}}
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
		p.overrun = nil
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
	if p.overrun != nil {
		p.plan.frozen.Insert(at.target)
		p.plan.Failures = append(p.plan.Failures, fmt.Errorf("%s: left as it is, since %w", at.target, p.overrun))
		return
	}
	items, bytes := len(p.plan.Items), p.bytes
	p.read = 0
	for e := range p.Spec.Resources {
		if err := at.evaluate(e); err != nil {
			p.plan.Items, p.bytes = slices.Delete(p.plan.Items, items, len(p.plan.Items)), bytes
			p.plan.frozen.Insert(at.target)
			p.plan.Failures = append(p.plan.Failures, fmt.Errorf("%s: spec.resources[%d].%w", at.target, e, err))
			if _, overrun := errors.AsType[limitError](err); overrun {
				p.overrun = fmt.Errorf("the %s has passed a limit", at.target)
			}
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
