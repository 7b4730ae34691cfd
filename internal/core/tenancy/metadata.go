package tenancy

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// metadataRules is what a Tenant asks of its namespaces' labels and annotations.
type metadataRules struct {
	// In order of precedence: derived, additional, then the selected items.
	derived    v1beta2.Metadata
	additional v1beta2.Metadata
	selected   []selectedMetadata
	exclusive  bool
	// declared has the labels of each entry of spec.namespaces. They win over the rest, and stay if the entry goes.
	declared map[string]map[string]string

	labels, annotations keyRules
}

type selectedMetadata struct {
	selector labels.Selector
	metadata v1beta2.Metadata
}

func compileMetadataRules(c *policy.Compiler, tenant *v1beta2.Tenant, scope policy.WebhookScope) metadataRules {
	options := ptr.Deref(tenant.Spec.NamespaceOptions, v1beta2.NamespaceOptions{})
	required := ptr.Deref(options.RequiredMetadata, v1beta2.RequiredMetadata{})
	path := specPath.Child("namespaceOptions")

	rules := metadataRules{
		derived:    derivedMetadata(tenant),
		additional: ptr.Deref(options.AdditionalMetadata, v1beta2.Metadata{}),
		exclusive:  options.ManagedMetadataOnly,
		labels: keyRules{
			field:     "labels",
			reason:    ReasonForbiddenLabel,
			forbidden: c.DenyList(path.Child("forbiddenLabels"), options.ForbiddenLabels),
			required:  compileRequired(c, path.Child("requiredMetadata", "labels"), required.Labels),
		},
		annotations: keyRules{
			field:     "annotations",
			reason:    ReasonForbiddenAnnotation,
			forbidden: c.DenyList(path.Child("forbiddenAnnotations"), options.ForbiddenAnnotations),
			required:  compileRequired(c, path.Child("requiredMetadata", "annotations"), required.Annotations),
		},
	}
	maps.Copy(rules.derived.Labels, routingLabels(scope))
	checkMetadata(c, path.Child("additionalMetadata"), rules.additional, sampleNames.expand)
	if len(objectCountKeys(tenant)) > 0 {
		rules.additional.Labels = labels.Merge(labels.Set{v1beta2.CustomResourcesLabel: "true"}, rules.additional.Labels)
	}
	for i, item := range options.AdditionalMetadataList {
		itemPath := path.Child("additionalMetadataList").Index(i)
		checkMetadata(c, itemPath, item.Metadata, sampleNames.expand)
		rules.selected = append(rules.selected,
			selectedMetadata{c.Selector(itemPath.Child("namespaceSelector"), item.NamespaceSelector), item.Metadata})
	}
	return rules
}

// derivedMetadata mirrors other fields of the Tenant on its namespaces.
func derivedMetadata(tenant *v1beta2.Tenant) v1beta2.Metadata {
	const prefix = "capsule.clastix.io/"
	spec, derived := &tenant.Spec, newMetadata()
	annotate := func(key, value string) {
		if value != "" {
			derived.Annotations[key] = value
		}
	}
	mirror := func(name string, list *v1beta2.AllowList) {
		annotate(prefix+name, strings.Join(list.Allowed, ","))
		annotate(prefix+name+"-regexp", list.AllowedRegex)
	}

	if spec.Cordoned {
		derived.Labels[v1beta2.CordonedLabel] = "true"
	}
	var pairs []string
	for key, value := range spec.NodeSelector {
		pairs = append(pairs, key+"="+value)
	}
	slices.Sort(pairs)
	annotate(v1beta2.NodeSelectorAnnotation, strings.Join(pairs, ","))

	if spec.IngressOptions != nil && spec.IngressOptions.AllowedClasses != nil {
		mirror("ingress-classes", &spec.IngressOptions.AllowedClasses.AllowList)
	}
	if spec.StorageClasses != nil {
		mirror("storage-classes", &spec.StorageClasses.AllowList)
	}
	if spec.ContainerRegistries != nil {
		mirror("allowed-registries", spec.ContainerRegistries)
	}
	for _, suffix := range []string{"labels", "labels-regexp", "annotations", "annotations-regexp"} {
		key := prefix + "forbidden-namespace-" + suffix
		if value, set := tenant.Annotations[key]; set {
			derived.Annotations[key] = value
		}
	}
	return derived
}

// ApplyMetadata gives a member namespace its managed metadata, and takes off the recorded keys that
// are no longer wanted. It returns what to record for next time.
func (t *Tenant) ApplyMetadata(namespace *metav1.ObjectMeta, recorded *v1beta2.Metadata) v1beta2.Metadata {
	kept := newMetadata()
	if t.metadata.exclusive {
		overlay(kept, t.rules.PinnedOn(namespace))
	} else {
		overlay(kept, metadataOf(namespace))
	}
	if value, frozen := namespace.Labels[v1beta2.CordonedLabel]; frozen {
		// Dropping this one would silently lift a freeze.
		kept.Labels[v1beta2.CordonedLabel] = value
	}
	liftRetentionCordon(kept.Labels)
	remove(kept, recorded)
	if value, annotated := namespace.Annotations[v1beta2.TenantUIDAnnotation]; annotated {
		// It records the membership, which managed metadata neither sets nor strips.
		kept.Annotations[v1beta2.TenantUIDAnnotation] = value
	}
	if value, budgeted := namespace.Labels[v1beta2.BudgetedLabel]; budgeted {
		kept.Labels[v1beta2.BudgetedLabel] = value
	}

	keepRecords(kept, namespace, recorded)

	var managed, result v1beta2.Metadata
	apply := func(items sets.Set[int]) {
		managed, result = t.managedMetadata(namespace.Name, items), newMetadata()
		overlay(result, kept, managed, v1beta2.Metadata{Labels: t.metadata.declared[namespace.Name]}, t.identityLabels(namespace.Name))
	}

	// An item may select on a label that an item sets, so repeat until the selection recurs. Items
	// that switch each other on and off all apply, or the namespace would be rewritten for ever.
	var history []sets.Set[int]
	for selection := t.selectedItems(namespace.Labels); ; selection = t.selectedItems(result.Labels) {
		if start := slices.IndexFunc(history, selection.Equal); start >= 0 {
			for _, earlier := range history[start:] {
				selection = selection.Union(earlier)
			}
			apply(selection)
			break
		}
		history = append(history, selection)
		apply(selection)
	}
	namespace.Labels, namespace.Annotations = result.Labels, result.Annotations
	return managed
}

// RemoveMetadata takes recorded keys off a namespace that has left their Tenant.
func RemoveMetadata(namespace *metav1.ObjectMeta, recorded *v1beta2.Metadata) {
	found := membershipOf(namespace)
	remove(metadataOf(namespace), recorded)
	if found.retained() {
		found.applyTo(namespace)
	}
}

func (t *Tenant) selectedItems(namespaceLabels map[string]string) sets.Set[int] {
	selection := sets.New[int]()
	for i, item := range t.metadata.selected {
		if item.selector.Matches(labels.Set(namespaceLabels)) {
			selection.Insert(i)
		}
	}
	return selection
}

func (t *Tenant) managedMetadata(namespace string, items sets.Set[int]) v1beta2.Metadata {
	names, managed := placeholders{tenant: t.Name, namespace: namespace}, newMetadata()
	for _, i := range slices.Backward(sets.List(items)) {
		overlay(managed, names.expandAll(t.metadata.selected[i].metadata))
	}
	overlay(managed, names.expandAll(t.metadata.additional), t.metadata.derived)
	remove(managed, new(t.identityLabels(namespace)))
	delete(managed.Annotations, v1beta2.TenantUIDAnnotation)
	remove(managed, &ownKeys)
	return managed
}

func (t *Tenant) identityLabels(namespace string) v1beta2.Metadata {
	return v1beta2.Metadata{Labels: map[string]string{v1beta2.TenantLabel: t.Name, corev1.LabelMetadataName: namespace}}
}

func newMetadata() v1beta2.Metadata {
	return v1beta2.Metadata{Labels: map[string]string{}, Annotations: map[string]string{}}
}

func metadataOf(object *metav1.ObjectMeta) v1beta2.Metadata {
	if object == nil {
		return v1beta2.Metadata{}
	}
	return v1beta2.Metadata{Labels: object.Labels, Annotations: object.Annotations}
}

func overlay(target v1beta2.Metadata, layers ...v1beta2.Metadata) {
	for _, layer := range layers {
		maps.Copy(target.Labels, layer.Labels)
		maps.Copy(target.Annotations, layer.Annotations)
	}
}

func remove(target v1beta2.Metadata, keys *v1beta2.Metadata) {
	if keys == nil {
		return
	}
	for key := range keys.Labels {
		delete(target.Labels, key)
	}
	for key := range keys.Annotations {
		delete(target.Annotations, key)
	}
}
