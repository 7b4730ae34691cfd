package model_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
)

func TestEachKindIsChecked(t *testing.T) {
	const emptyGrant = `clusterResources: [{apiGroups: [""], resources: [nodes], selector: {}}]`
	for _, test := range []struct{ kind, spec, problem, warning string }{
		{"Tenant", `{owners: [{kind: ServiceAccount, name: robot}]}`, "spec.owners[0].name", ""},
		{"Tenant", `{owners: [{kind: User, name: alice, ` + emptyGrant + `}]}`, "", "spec.owners[0].clusterResources[0] opens nothing"},
		{"Tenant", `{owners: [{kind: User, name: alice}]}`, "", ""},
		{"TenantOwner", `{kind: ServiceAccount, name: robot}`, "spec.name", ""},
		{"TenantOwner", `{kind: User, name: alice}`, "", ""},
		{"CapsuleConfiguration", `{protectedNamespaceRegex: "("}`, "spec.protectedNamespaceRegex", ""},
		{"CapsuleConfiguration", `{}`, "", ""},
		{"ProxySetting", `{subjects: [{kind: User, name: bob, ` + emptyGrant + `}]}`, "", "spec.subjects[0].clusterResources[0] opens nothing"},
		{"GlobalProxySettings", `{rules: [{` + emptyGrant + `}]}`, "", "spec.rules[0].clusterResources[0] opens nothing"},
	} {
		t.Run(test.kind+" "+test.spec, func(t *testing.T) {
			kind := model.KindNamed(schema.GroupKind{Group: v1beta2.GroupVersion.Group, Kind: test.kind})
			object := kind.New()
			if err := yaml.UnmarshalStrict([]byte(`{metadata: {name: oil}, spec: `+test.spec+`}`), object); err != nil {
				t.Fatal(err)
			}
			findings := kind.Check(object, model.Environment{Configuration: model.New(model.Manager, model.Settings{}).Configuration()})
			var fields []string
			for _, problem := range findings.Problems {
				fields = append(fields, problem.Field)
			}
			warning, _, _ := strings.Cut(strings.Join(findings.Warnings.Strings(), "\n"), ":")
			if strings.Join(fields, ",") != test.problem || warning != test.warning {
				t.Errorf("got %v, want the problem %q and the warning %q", findings, test.problem, test.warning)
			}
		})
	}
}
