package tenancy

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/class"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/classic"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
	"github.com/tenure-project/tenure/internal/core/quota/native"
	"github.com/tenure-project/tenure/internal/core/succession"
)

// Tenant is a compiled Tenant. It is immutable.
type Tenant struct {
	Name        string
	UID         types.UID
	Generation  int64
	Terminating bool
	// Spec is the effective one. While there is an Err, it lacks the class's part, and nothing may be pruned by it.
	Spec v1beta2.TenantSpec
	class.Effective

	// Retains says that its namespaces are to outlive it.
	Retains bool
	// Heir says what it gets of an earlier Tenant of its name.
	Heir succession.Heir
	// Classes holds the class policies that the Tenant declares.
	Classes map[schema.GroupResource]*policy.Class
	// Counts are the limits on objects in its annotations.
	Counts []policy.ObjectCount
	// IsolatingChecks hold only in its isolated namespaces.
	IsolatingChecks policy.Checks
	// WebhookScope says which writes its checks need to see.
	WebhookScope policy.WebhookScope
	Findings

	checks policy.Checks
	// object has the effective spec, and stored the Tenant's own.
	object, stored *v1beta2.Tenant
	rules          *rules.Set
	permissions    []permissions
	matchOwners    []labels.Selector
	expiries       []Expiry
	metadata       metadataRules
	// ownerMetadata has that of each entry of a subject in spec.owners.
	ownerMetadata map[v1beta2.Subject][]v1beta2.Metadata
}

func compileEffective(stored *v1beta2.Tenant, effective class.Effective) *Tenant {
	object := effective.Tenant
	var c policy.Compiler
	spec := &object.Spec
	tenant := &Tenant{
		Name:        object.Name,
		UID:         object.UID,
		Generation:  object.Generation,
		Terminating: object.DeletionTimestamp != nil,
		Spec:        object.Spec,
		Heir:        succession.Of(object),
		Classes:     c.Classes(spec),
		Counts:      c.ObjectCounts(object.Annotations),
		object:      object,
		stored:      stored,
		Effective:   effective,
		rules:       rules.Compile(&c, object),
		permissions: compilePermissions(&c, spec.Rules),
	}
	tenant.checks, tenant.IsolatingChecks = classic.Compile(&c, object, tenant.Classes), classic.Isolating(spec)
	tenant.WebhookScope = slices.Concat(tenant.checks, tenant.IsolatingChecks, tenant.rules.Checks()).WebhookScope()
	if sharesPodQuota(spec.ResourceQuotas) {
		tenant.WebhookScope.ValidatesPods = true
	}
	if len(tenant.Counts) > 0 {
		tenant.WebhookScope.ValidatesAll = true
	}

	// The name becomes a label value on the Tenant and on each of its namespaces.
	reportFaults(&c, field.NewPath("metadata", "name"), object.Name, validation.IsValidLabelValue(object.Name))
	tenant.ownerMetadata = map[v1beta2.Subject][]v1beta2.Metadata{}
	for i, owner := range spec.Owners {
		tenant.ownerMetadata[owner.Subject] = append(tenant.ownerMetadata[owner.Subject], owner.Metadata)
		path := specPath.Child("owners").Index(i)
		checkOwner(&c, path, owner.Owner)
		checkMetadata(&c, path, owner.Metadata, verbatim)
	}
	if spec.Permissions != nil {
		for i := range spec.Permissions.MatchOwners {
			path := specPath.Child("permissions", "matchOwners").Index(i)
			tenant.matchOwners = append(tenant.matchOwners, c.Selector(path, &spec.Permissions.MatchOwners[i]))
		}
	}
	for i, binding := range spec.AdditionalRoleBindings {
		checkAdditionalBinding(&c, specPath.Child("additionalRoleBindings").Index(i), binding)
	}
	checkMetadata(&c, specPath.Child("nodeSelector"), v1beta2.Metadata{Labels: spec.NodeSelector}, verbatim)
	checkObjectMetadata(&c, spec)
	tenant.metadata = compileMetadataRules(&c, object, tenant.WebhookScope)

	tenant.expiries = tenant.compileExpiries()
	tenant.metadata.declared = compileNamespaces(&c, spec.Namespaces)
	if effective.Err != nil {
		// The label sends every write to admission.
		tenant.metadata.derived.Labels[v1beta2.CordonedLabel] = "true"
	}
	tenant.Findings = Findings(c)
	return tenant
}

// sharesPodQuota reports whether Pods must reserve their share of a quota that the Tenant's namespaces have together.
func sharesPodQuota(quotas *v1beta2.ResourceQuotas) bool {
	if quotas == nil || quotas.Scope == v1beta2.ResourceQuotaScopeNamespace {
		return false
	}
	for _, item := range quotas.Items {
		for name := range item.Hard {
			if resource, known := native.UsedBy(name); known && resource == native.Pods {
				return true
			}
		}
	}
	return false
}

// checkObjectMetadata records metadata that would make every Pod or Service invalid.
func checkObjectMetadata(c *policy.Compiler, spec *v1beta2.TenantSpec) {
	if options := spec.PodOptions; options != nil && options.AdditionalMetadata != nil {
		checkMetadata(c, specPath.Child("podOptions", "additionalMetadata"), *options.AdditionalMetadata, verbatim)
	}
	if options := spec.ServiceOptions; options != nil && options.AdditionalMetadata != nil {
		checkMetadata(c, specPath.Child("serviceOptions", "additionalMetadata"), *options.AdditionalMetadata, verbatim)
	}
}

// LabelTenant gives a Tenant the label that selects it by name, if its name can be one.
func LabelTenant(tenant *metav1.ObjectMeta) {
	if tenant.Name != "" && len(validation.IsValidLabelValue(tenant.Name)) == 0 {
		metav1.SetMetaDataLabel(tenant, corev1.LabelMetadataName, tenant.Name)
	}
}

// Object returns the Tenant with its effective spec, which must not be changed. Its status may be out of date.
func (t *Tenant) Object() *v1beta2.Tenant { return t.object }

// Stored is Object with the Tenant's own spec.
func (t *Tenant) Stored() *v1beta2.Tenant { return t.stored }

// Reference returns what the Tenant's namespaces refer to.
func (t *Tenant) Reference() Reference { return Reference{Name: t.Name, UID: t.UID} }

// OwnerReference returns the plain owner reference that the Tenant's namespaces carry, unless they are retained.
func (t *Tenant) OwnerReference() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: v1beta2.GroupVersion.String(), Kind: "Tenant", Name: t.Name, UID: t.UID}
}

// NamespaceQuota returns the most namespaces that the Tenant may have, if there is a limit.
func (t *Tenant) NamespaceQuota() (limit int64, limited bool) {
	if options := t.Spec.NamespaceOptions; options != nil && options.Quota != nil {
		return int64(*options.Quota), true
	}
	return 0, false
}

// declares reports whether the object differs from the compiled one only in ways that do not matter.
func (t *Tenant) declares(object *v1beta2.Tenant) bool {
	return t.UID == object.UID && t.Generation == object.Generation && t.Terminating == (object.DeletionTimestamp != nil) &&
		maps.Equal(WithoutCounts(t.object.Annotations), WithoutCounts(object.Annotations)) &&
		maps.Equal(t.object.Labels, object.Labels) && equality.Semantic.DeepEqual(t.stored.Spec, object.Spec) && t.sameForTemplates(object)
}

// WithoutCounts leaves out the annotations that the manager publishes, which change with every counted object.
func WithoutCounts(annotations map[string]string) map[string]string {
	declared := maps.Clone(annotations)
	maps.DeleteFunc(declared, func(key, _ string) bool { return strings.HasPrefix(key, v1beta2.UsedCountAnnotationPrefix) })
	return declared
}

// admits reports whether a TenantOwner joins the Tenant.
func (t *Tenant) admits(owner *v1beta2.TenantOwner) bool {
	if owner == nil || len(owner.Labels) == 0 {
		return false
	}
	return t.IsNamedBy(owner) ||
		slices.ContainsFunc(t.matchOwners, func(selector labels.Selector) bool { return selector.Matches(labels.Set(owner.Labels)) })
}

// IsNamedBy reports whether the label of a TenantOwner means this Tenant, and not an earlier one of its name.
func (t *Tenant) IsNamedBy(owner *v1beta2.TenantOwner) bool {
	return owner.Labels[v1beta2.TenantObjectLabel] == t.Name && t.Heir.MayHave(owner)
}

// allowsPromotion is false without a permissions block, and true by default within one.
func (t *Tenant) allowsPromotion() bool {
	return t.Spec.Permissions != nil && ptr.Deref(t.Spec.Permissions.AllowOwnerPromotion, true)
}

func sortedKeys[V any](entries map[string]V) []string { return slices.Sorted(maps.Keys(entries)) }

func objectCountKeys(tenant *v1beta2.Tenant) []string {
	return slices.DeleteFunc(sortedKeys(tenant.Annotations), func(key string) bool {
		return !strings.HasPrefix(key, v1beta2.ObjectCountAnnotationPrefix)
	})
}
