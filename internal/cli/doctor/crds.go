package doctor

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/kube/install"
)

func checkCRDs(e *checker) string {
	installed, ok := known(e, "read the CRDs", e.CRDs)
	if !ok {
		return ""
	}
	var missing, different []string
	wanted := install.CRDs(e.usesNetBird())
	for _, want := range wanted {
		crd := installed[want.Name]
		switch {
		case crd == nil:
			missing = append(missing, want.Name)
		case crd.DeletionTimestamp != nil:
			e.report(Problem, CRDNotServed, fmt.Sprintf("The CRD %s is being deleted, with all its objects", crd.Name),
				fmt.Sprintf("Save what is left with `kubectl get %s -A -o yaml`. Once it is gone: %s", crd.Name, e.reinstall()))
		case !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established):
			e.report(Problem, CRDNotServed, fmt.Sprintf("The CRD %s is not established", crd.Name),
				"Read its conditions: kubectl describe crd "+crd.Name)
		default:
			if lacking := lacks(crd, want); len(lacking) > 0 {
				e.report(Problem, CRDOutdated, fmt.Sprintf("The CRD %s lacks %s", crd.Name, policy.Enumerate(lacking)), e.reinstall())
			} else if !equality.Semantic.DeepEqual(crd.Spec.Versions, want.Spec.Versions) {
				different = append(different, crd.Name)
			}
		}
	}
	if len(missing) > 0 {
		e.report(Problem, CRDMissing, "These CRDs are missing: "+policy.Enumerate(missing), e.reinstall())
	}
	if len(different) > 0 {
		e.report(Warning, CRDDiffers, "These CRDs have every field, but are not those of this version: "+policy.Enumerate(different),
			"If the installation is newer, use its tenure. Otherwise: "+e.reinstall())
	}
	return fmt.Sprintf("All %d CRDs are those of this version", len(wanted))
}

// lacks returns the versions that a CRD does not serve, and the fields that the API server would drop.
func lacks(crd, want *apiextensionsv1.CustomResourceDefinition) (lacking []string) {
	for _, version := range want.Spec.Versions {
		i := slices.IndexFunc(crd.Spec.Versions, func(have apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return have.Name == version.Name && have.Served
		})
		if i < 0 {
			lacking = append(lacking, "the version "+version.Name)
		} else if schema := crd.Spec.Versions[i].Schema; schema != nil {
			lacking = append(lacking, lackingFields("", schema.OpenAPIV3Schema, version.Schema.OpenAPIV3Schema)...)
		}
	}
	slices.Sort(lacking)
	return slices.Compact(lacking)
}

func lackingFields(path string, have, want *apiextensionsv1.JSONSchemaProps) (lacking []string) {
	if have == nil || want == nil || have.XPreserveUnknownFields != nil && *have.XPreserveUnknownFields {
		return nil
	}
	for name, wanted := range want.Properties {
		field := strings.TrimPrefix(path+"."+name, ".")
		if had, exists := have.Properties[name]; exists {
			lacking = append(lacking, lackingFields(field, &had, &wanted)...)
		} else {
			lacking = append(lacking, field)
		}
	}
	if have.Items != nil && want.Items != nil {
		lacking = append(lacking, lackingFields(path+"[]", have.Items.Schema, want.Items.Schema)...)
	}
	if have.AdditionalProperties != nil && want.AdditionalProperties != nil {
		lacking = append(lacking, lackingFields(path+".*", have.AdditionalProperties.Schema, want.AdditionalProperties.Schema)...)
	}
	return lacking
}
