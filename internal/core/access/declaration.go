package access

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// The kinds of object that declare grants.
const (
	TenantKind         = "Tenant"
	SettingKind        = "ProxySetting"
	GlobalSettingsKind = "GlobalProxySettings"
)

// Declaration is a place in a manifest that gives grants to subjects: a Tenant's owner, a
// ProxySetting's subject or a rule of GlobalProxySettings.
type Declaration struct {
	Source Source
	// Path is the field that holds the declaration.
	Path     string
	Subjects []v1beta2.Subject
	v1beta2.ProxyGrants
	ExpiresAt *metav1.Time

	// tenant is set if the Source is that.
	tenant *tenancy.Tenant
}

// origin names the object and the field in which a part of the declaration is written.
func (d Declaration) origin(path string) string {
	if d.tenant != nil {
		return d.tenant.Declaration(path)
	}
	return d.Source.String() + " " + path
}

// TenantDeclarations returns what a Tenant's listed owners are granted.
func TenantDeclarations(tenant *tenancy.Tenant) []Declaration {
	var declarations []Declaration
	for i, owner := range tenant.Spec.Owners {
		if len(owner.ClusterResources)+len(owner.ProxySettings) > 0 {
			declarations = append(declarations, Declaration{
				Source: Source{Kind: TenantKind, Name: tenant.Name}, Path: fmt.Sprintf("spec.owners[%d]", i), tenant: tenant,
				Subjects: []v1beta2.Subject{owner.Subject}, ProxyGrants: owner.ProxyGrants, ExpiresAt: owner.ExpiresAt,
			})
		}
	}
	return declarations
}

// SettingDeclarations returns what a ProxySetting delegates.
func SettingDeclarations(setting *v1beta1.ProxySetting) []Declaration {
	declarations := make([]Declaration, len(setting.Spec.Subjects))
	for i, subject := range setting.Spec.Subjects {
		declarations[i] = Declaration{
			Source: Source{Kind: SettingKind, Namespace: setting.Namespace, Name: setting.Name}, Path: fmt.Sprintf("spec.subjects[%d]", i),
			Subjects: []v1beta2.Subject{subject.Subject}, ProxyGrants: subject.ProxyGrants, ExpiresAt: subject.ExpiresAt,
		}
	}
	return declarations
}

// GlobalDeclarations returns what GlobalProxySettings grant.
func GlobalDeclarations(settings *v1beta1.GlobalProxySettings) []Declaration {
	declarations := make([]Declaration, len(settings.Spec.Rules))
	for i, rule := range settings.Spec.Rules {
		declarations[i] = Declaration{
			Source: Source{Kind: GlobalSettingsKind, Name: settings.Name}, Path: fmt.Sprintf("spec.rules[%d]", i),
			Subjects: rule.Subjects, ProxyGrants: v1beta2.ProxyGrants{ClusterResources: rule.ClusterResources}, ExpiresAt: rule.ExpiresAt,
		}
	}
	return declarations
}

// Warnings names the parts of declarations that can have no effect on any cluster.
func Warnings(declarations []Declaration) policy.Warnings {
	var warnings policy.Warnings
	for _, d := range declarations {
		for _, subject := range d.Subjects {
			if MatchesNoCaller(subject) {
				warnings = append(warnings, policy.Warning{Field: d.Path, Detail: fmt.Sprintf(
					"%s matches no caller; a ServiceAccount has the kind ServiceAccount and the name system:serviceaccount:<namespace>:<name>", subject)})
			}
		}
		for i, declared := range d.ClusterResources {
			if problem := compileEntry(declared).problem; problem != "" {
				warnings = append(warnings, policy.Warning{Field: d.entryPath(i), Detail: "opens nothing: " + problem, FieldIsSubject: true})
			}
		}
		for i, declared := range d.ProxySettings {
			if slices.Contains(declared.Operations, v1beta2.UpdateOperation) || slices.Contains(declared.Operations, v1beta2.DeleteOperation) {
				warnings = append(warnings, policy.Warning{
					Field: d.kindPath(i), Detail: "Update and Delete have no effect, since writes always run with the caller's own rights",
				})
			}
			if !allowsList(declared) {
				warnings = append(warnings, policy.Warning{
					Field: d.kindPath(i), Detail: "opens nothing: its operations lack List", FieldIsSubject: true,
				})
			}
		}
	}
	return warnings
}

func allowsList(declared v1beta2.ProxyKindGrant) bool {
	return slices.Contains(declared.Operations, v1beta2.ListOperation)
}

func (d Declaration) entryPath(i int) string {
	return fmt.Sprintf("%s.clusterResources[%d]", d.Path, i)
}
func (d Declaration) kindPath(i int) string { return fmt.Sprintf("%s.proxySettings[%d]", d.Path, i) }
