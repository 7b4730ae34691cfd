package policy

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	psa "k8s.io/pod-security-admission/api"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// OwnKeys is a table of the labels or the annotations that Tenure uses itself. A key that ends in "/" is a prefix.
type OwnKeys map[string]OwnKey

// OwnKey says how policies treat one of those keys.
type OwnKey struct {
	// NotReplicated says that a replication leaves the key out of its copies.
	NotReplicated bool
	// OnlyDefault says that a rule which requires the key still decides on the value that Tenure set.
	OnlyDefault bool
	// unruled says that rules neither validate nor require the key, on any object.
	unruled bool
	// set reports whether this value, on the object of this request, is Tenure's doing. No rule or list then denies it.
	set func(r *Request, value string) bool
}

var unruled = OwnKey{unruled: true}

// OwnLabels is the table of labels.
var OwnLabels = OwnKeys{
	v1beta2.BudgetedLabel:          {set: isBudgeted},
	v1beta2.TenantObjectLabel:      {unruled: true, set: namesTenant},
	v1beta2.ManagedByTenantLabel:   {unruled: true, set: namesTenant, NotReplicated: true},
	v1beta2.ManagedByLabel:         {unruled: true, set: byReplication, NotReplicated: true},
	v1beta2.CreatedByLabel:         {unruled: true, set: byReplication, NotReplicated: true},
	"capsule.clastix.io/resources": {unruled: true, NotReplicated: true},
	psa.EnforceLevelLabel:          {set: isIsolationLevel, OnlyDefault: true},

	corev1.LabelMetadataName:         unruled,
	v1beta2.TenantLabel:              unruled,
	v1beta2.CordonedLabel:            unruled,
	v1beta2.IsolatedLabel:            unruled,
	v1beta2.SystemPriorityLabel:      unruled,
	v1beta2.JudgedLabel:              unruled,
	v1beta2.MutatedLabel:             unruled,
	v1beta2.CustomResourcesLabel:     unruled,
	v1beta2.OwnerPromotionLabel:      unruled,
	v1beta2.RulePromotionLabel:       unruled,
	v1beta2.NameLabel:                unruled,
	v1beta2.RoleBindingLabel:         unruled,
	v1beta2.LimitRangeLabel:          unruled,
	v1beta2.NetworkPolicyLabel:       unruled,
	v1beta2.ResourceQuotaLabel:       unruled,
	v1beta2.PoolLabel:                unruled,
	v1beta2.GlobalResourceQuotaLabel: unruled,
	v1beta2.RuleQuotaLabel:           unruled,
	"projectcapsule.dev/freeze":      unruled,
}

// OwnAnnotations is the table of annotations.
var OwnAnnotations = OwnKeys{
	// Admission checks the author of a TenantResource on every write.
	v1beta2.AuthorAnnotation:       {set: func(r *Request, _ string) bool { return r.Kind.GroupKind() == tenantResourceKind }},
	v1beta2.NodeSelectorAnnotation: {set: func(r *Request, value string) bool { return value != "" && value == r.NodeSelector }},

	v1beta2.TenantUIDAnnotation:         unruled,
	v1beta2.OwnersAnnotation:            unruled,
	v1beta2.RetainedSinceAnnotation:     unruled,
	v1beta2.DeclaredLabelsAnnotation:    unruled,
	v1beta2.ManagedKeysAnnotation:       unruled,
	v1beta2.NotIsolatedAnnotation:       unruled,
	v1beta2.SharedHostnamesAnnotation:   unruled,
	v1beta2.ReleaseAnnotation:           unruled,
	v1beta2.RequestedAtAnnotation:       unruled,
	v1beta2.ObjectCountAnnotationPrefix: unruled,
	v1beta2.UsedCountAnnotationPrefix:   unruled,
	v1beta2.AcceptAnnotationPrefix:      unruled,
	"capsule.clastix.io/protected":      unruled,

	// These mirror a Tenant's fields on its namespaces.
	"capsule.clastix.io/ingress-classes":                        unruled,
	"capsule.clastix.io/ingress-classes-regexp":                 unruled,
	"capsule.clastix.io/storage-classes":                        unruled,
	"capsule.clastix.io/storage-classes-regexp":                 unruled,
	"capsule.clastix.io/allowed-registries":                     unruled,
	"capsule.clastix.io/allowed-registries-regexp":              unruled,
	"capsule.clastix.io/forbidden-namespace-labels":             unruled,
	"capsule.clastix.io/forbidden-namespace-labels-regexp":      unruled,
	"capsule.clastix.io/forbidden-namespace-annotations":        unruled,
	"capsule.clastix.io/forbidden-namespace-annotations-regexp": unruled,
}

var tenantResourceKind = schema.GroupKind{Group: v1beta2.GroupVersion.Group, Kind: "TenantResource"}

func isBudgeted(r *Request, value string) bool {
	return r.Kind.GroupKind() == NamespaceKind && value == "true"
}

func isIsolationLevel(r *Request, value string) bool {
	return r.Kind.GroupKind() == NamespaceKind && r.New != nil && value == r.New.GetLabels()[v1beta2.IsolatedLabel]
}

func namesTenant(r *Request, value string) bool { return value != "" && value == r.Tenant }

func byReplication(r *Request, value string) bool {
	return r.Requester.Replication && value == v1beta2.ByReplications
}

// Unruled reports whether rules leave a key alone, on any object and with any value.
func (keys OwnKeys) Unruled(key string) bool {
	return keys[key].unruled || keys[key[:strings.IndexByte(key, '/')+1]].unruled
}

// Without returns a copy of an object's labels or annotations, less those that Tenure sets on it.
func (keys OwnKeys) Without(r *Request, all map[string]string) map[string]string {
	rest := maps.Clone(all)
	maps.DeleteFunc(rest, func(key, value string) bool { return keys[key].set != nil && keys[key].set(r, value) })
	return rest
}
