package migration

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/model"
)

var labelsPath, annotationsPath = field.NewPath("metadata", "labels"), field.NewPath("metadata", "annotations")

func handWritten(config *v1beta2.CapsuleConfigurationSpec) (paths []*field.Path) {
	admission := ptr.Deref(config.Admission, v1beta2.AdmissionConfiguration{})
	if admission.Mutating != nil && len(admission.Mutating.Webhooks) > 0 {
		paths = append(paths, spec.Child("admission", "mutating", "webhooks"))
	}
	if admission.Validating != nil && len(admission.Validating.Webhooks) > 0 {
		paths = append(paths, spec.Child("admission", "validating", "webhooks"))
	}
	return paths
}

func handWrittenWebhooks(s *snapshot.Snapshot, config *v1beta2.CapsuleConfiguration, report reporter) {
	if config.Name == s.Configuration().Name {
		for _, path := range handWritten(&config.Spec) {
			report(path, "has no effect, so a hook that was narrowed or left out here applies in full")
		}
	}
}

func invalidValues(s *snapshot.Snapshot, object client.Object, report reporter) {
	if kind := model.KindOf(object); kind != nil && kind.Check != nil {
		for _, problem := range kind.Check(object, s.Environment()).Problems {
			report(field.NewPath(problem.Field), "could not be written anew: "+problem.ErrorBody())
		}
	}
}

func ownerMetadata(_ *snapshot.Snapshot, tenant *v1beta2.Tenant, report reporter) {
	for i, owner := range tenant.Spec.Owners {
		if len(owner.Labels)+len(owner.Annotations) > 0 {
			report(spec.Child("owners").Index(i), "its labels and annotations are put on its RoleBindings")
		}
	}
}

func idlePromotion(s *snapshot.Snapshot, account *corev1.ServiceAccount, report reporter) {
	tenant := s.TenantOf(account.Namespace)
	if account.Labels[v1beta2.OwnerPromotionLabel] == "true" && (tenant == nil || !s.AllowsPromotion(tenant)) {
		report(labelsPath.Key(v1beta2.OwnerPromotionLabel), "gives no right, since the account is not in a Tenant that allows promotion")
	}
	if account.Labels[v1beta2.RulePromotionLabel] == "true" && !s.Configuration().Spec.AllowServiceAccountPromotion {
		report(labelsPath.Key(v1beta2.RulePromotionLabel), "gives no right while allowServiceAccountPromotion is off")
	}
}

func promotionWithoutRoles(_ *snapshot.Snapshot, tenant *v1beta2.Tenant, report reporter) {
	for i, rule := range tenant.Spec.Rules {
		for j, promotion := range ptr.Deref(rule.Permissions, v1beta2.RulePermissions{}).Promotions {
			if len(promotion.ClusterRoles) == 0 {
				report(spec.Child("rules").Index(i).Child("permissions", "promotions").Index(j), "names no role, and is left out of status.promotions")
			}
		}
	}
}

func strayNamespace(s *snapshot.Snapshot, namespace *corev1.Namespace, report reporter) {
	if name, labelled := namespace.Labels[v1beta2.TenantLabel]; labelled && s.TenantOf(namespace.Name) == nil {
		report(labelsPath.Key(v1beta2.TenantLabel), fmt.Sprintf("names %q, but the namespace does not refer to a Tenant that exists", name))
	}
}

func namespaceMetadata(_ *snapshot.Snapshot, tenant *v1beta2.Tenant, report reporter) {
	options, path := ptr.Deref(tenant.Spec.NamespaceOptions, v1beta2.NamespaceOptions{}), spec.Child("namespaceOptions")
	added := ptr.Deref(options.AdditionalMetadata, v1beta2.Metadata{})
	for _, entries := range []map[string]string{added.Labels, added.Annotations} {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if strings.Contains(key+entries[key], "{{") {
				report(path.Child("additionalMetadata"), fmt.Sprintf("the placeholders of %q are expanded", key))
			}
		}
	}
	for i, list := range []*v1beta2.DenyList{options.ForbiddenLabels, options.ForbiddenAnnotations} {
		if list != nil && (len(list.Denied) > 0 || list.DeniedRegex != "") {
			report(path.Child([]string{"forbiddenLabels", "forbiddenAnnotations"}[i]), "owners cannot remove these keys either")
		}
	}
}

func staleNodeSelector(s *snapshot.Snapshot, namespace *corev1.Namespace, report reporter) {
	tenant := s.TenantOf(namespace.Name)
	if tenant == nil || len(tenant.Spec.NodeSelector) == 0 {
		return
	}
	wanted := namespace.ObjectMeta.DeepCopy()
	tenant.ApplyMetadata(wanted, nil)
	if selector := wanted.Annotations[v1beta2.NodeSelectorAnnotation]; selector != namespace.Annotations[v1beta2.NodeSelectorAnnotation] {
		report(annotationsPath.Key(v1beta2.NodeSelectorAnnotation), fmt.Sprintf("becomes %q, as its Tenant asks", selector))
	}
}

const frozenFurther = "its users can no longer scale, resize, evict or debug either"

func cordonedTenant(_ *snapshot.Snapshot, tenant *v1beta2.Tenant, report reporter) {
	if tenant.Spec.Cordoned {
		report(spec.Child("cordoned"), frozenFurther)
	}
}

func cordonedNamespace(s *snapshot.Snapshot, namespace *corev1.Namespace, report reporter) {
	if tenant := s.TenantOf(namespace.Name); tenant != nil && !tenant.Spec.Cordoned && namespace.Labels[v1beta2.CordonedLabel] == "true" {
		report(labelsPath.Key(v1beta2.CordonedLabel), frozenFurther)
	}
}
