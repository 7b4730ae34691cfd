package classic

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

type claim = corev1.PersistentVolumeClaim

// defaultStorageClass has the annotations that make a class the cluster's default.
var defaultStorageClass = []string{"storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"}

func storageClasses(class *policy.Class) policy.Checks {
	return onCreate(
		policy.Mutating(func(r *policy.Request, claim *claim) {
			// An empty name asks for static binding, and stays. Kubernetes takes the annotation before the field.
			name, annotated := claim.Spec.StorageClassName, metav1.HasAnnotation(claim.ObjectMeta, corev1.BetaStorageClassAnnotation)
			if class.Default != "" && !annotated && (name == nil || class.IsClusterDefault(r, *name, defaultStorageClass...)) {
				claim.Spec.StorageClassName = new(class.Default)
			}
		}),
		policy.Validating(func(r *policy.Request, claim *claim, outcome *policy.Outcome) {
			for _, value := range storageClassesOf(claim) {
				if detail := class.WhyDenied(r, value.Text); detail != "" && (value.Text != "" || class.Default != "") {
					outcome.Deny("ForbiddenStorageClass", value, detail)
				}
			}
			if len(storageClassesOf(claim)) == 0 {
				outcome.Deny("MissingStorageClass", policy.Value{Field: "spec.storageClassName"}, "is required; "+class.Accepted())
			}
		}),
	)
}

// storageClassesOf includes the old annotation, which Kubernetes still prefers to the field.
func storageClassesOf(claim *claim) (values []policy.Value) {
	if name := claim.Spec.StorageClassName; name != nil {
		values = append(values, policy.Value{Field: "spec.storageClassName", Text: *name})
	}
	if name, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]; annotated {
		values = append(values, policy.Value{Field: "metadata.annotations[" + corev1.BetaStorageClassAnnotation + "]", Text: name})
	}
	return values
}

// volumeOwnership keeps a claim from picking a volume that is not the Tenant's. Every Tenant has it.
func volumeOwnership(s source) policy.Checks {
	const reason = "CrossTenantReference"
	own := metav1.LabelSelectorRequirement{Key: v1beta2.TenantLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{s.tenant}}
	isOwn := func(term metav1.LabelSelectorRequirement) bool {
		return term.Key == own.Key && term.Operator == own.Operator && slices.Equal(term.Values, own.Values)
	}

	checks := onCreate(
		policy.Mutating(func(_ *policy.Request, claim *claim) {
			if claim.Spec.Selector == nil && claim.Spec.VolumeName == "" {
				// A selector would rule out dynamic provisioning.
				return
			}
			selector := policy.WithoutTenantTerms(claim.Spec.Selector)
			selector.MatchExpressions = append(selector.MatchExpressions, *own.DeepCopy())
			claim.Spec.Selector = &selector
		}),
		policy.Validating(func(_ *policy.Request, claim *claim, outcome *policy.Outcome) {
			if selector := claim.Spec.Selector; selector != nil && !slices.ContainsFunc(selector.MatchExpressions, isOwn) {
				outcome.Deny(reason, policy.Value{Field: "spec.selector"},
					fmt.Sprintf("must have the expression %s In [%s]", own.Key, s.tenant))
			}
		}),
	)
	return append(checks, policy.Validating(func(r *policy.Request, claim *claim, outcome *policy.Outcome) {
		name := claim.Spec.VolumeName
		if stored, updated := r.Old.(*corev1.PersistentVolumeClaim); name == "" || (updated && stored.Spec.VolumeName == name) {
			return
		}
		if volume := r.Cluster.Volume(name); volume == nil || !s.mayBind(volume, claim) {
			// An absent volume gets the same message as another Tenant's, so that the message reveals nothing.
			outcome.Deny(reason, policy.Value{Field: "spec.volumeName", Text: name},
				fmt.Sprintf("%q is not a volume of this Tenant; an administrator hands one over with the label %s=%s", name, own.Key,
					s.tenant))
		}
	}))
}

// mayBind also accepts a volume that is reserved for the claim, which is about to be labelled.
func (s source) mayBind(volume *corev1.PersistentVolume, claim *claim) bool {
	if owner := volume.Labels[v1beta2.TenantLabel]; owner != "" {
		return owner == s.tenant && s.heir.MayHave(volume)
	}
	reserved := volume.Spec.ClaimRef
	return reserved != nil && reserved.Namespace == claim.Namespace && reserved.Name == claim.Name
}
