// Package declaration says what is wrong with an object of Tenure's own kinds, taken by itself. It is
// pure, and the webhooks and the command check both ask it, so that the two cannot disagree.
package declaration

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Kind is one of Tenure's own kinds.
type Kind struct {
	// New returns an empty object of the kind.
	New func() runtime.Object
	// Check finds nothing in an object of another type.
	Check func(runtime.Object) tenancy.Findings
}

// Kinds has a row for each kind that admission judges.
var Kinds = map[schema.GroupKind]Kind{
	capsule(access.TenantKind): kindOf(func(tenant *v1beta2.Tenant) tenancy.Findings {
		findings := tenancy.CompileTenant(tenant).Findings
		findings.Warnings = append(findings.Warnings, access.Warnings(access.TenantDeclarations(tenant.Name, &tenant.Spec))...)
		return findings
	}),
	capsule(pool.Kind):              kindOf(pool.Check),
	capsule(pool.ClaimKind):         kindOf(pool.CheckClaim),
	capsule("TenantOwner"):          kindOf(tenancy.CheckTenantOwner),
	capsule(replication.LocalKind):  kindOf(replication.Check[*v1beta2.TenantResource]),
	capsule(replication.GlobalKind): kindOf(replication.Check[*v1beta2.GlobalTenantResource]),
	capsule("CapsuleConfiguration"): kindOf(func(config *v1beta2.CapsuleConfiguration) tenancy.Findings {
		return tenancy.CompileConfiguration(config).Findings
	}),
	capsule(budget.GlobalKind): kindOf(func(quota *v1beta2.GlobalResourceQuota) tenancy.Findings {
		return budget.CompileGlobal(quota).Findings
	}),
	capsule(budget.CustomKind): kindOf(func(quota *v1beta2.CustomQuota) tenancy.Findings {
		return budget.CompileCustom(quota).Findings
	}),
	capsule(budget.GlobalCustomKind): kindOf(func(quota *v1beta2.GlobalCustomQuota) tenancy.Findings {
		return budget.CompileGlobalCustom(quota).Findings
	}),
	capsule(access.SettingKind): kindOf(func(setting *v1beta1.ProxySetting) tenancy.Findings {
		return tenancy.Findings{Warnings: access.Warnings(access.SettingDeclarations(setting))}
	}),
	capsule(access.GlobalSettingsKind): kindOf(func(settings *v1beta1.GlobalProxySettings) tenancy.Findings {
		return tenancy.Findings{Warnings: access.Warnings(access.GlobalDeclarations(settings))}
	}),
}

func capsule(kind string) schema.GroupKind { return v1beta2.GroupVersion.WithKind(kind).GroupKind() }

func kindOf[T any, Pointer interface {
	*T
	runtime.Object
}](check func(Pointer) tenancy.Findings) Kind {
	return Kind{
		New: func() runtime.Object { return Pointer(new(T)) },
		Check: func(object runtime.Object) tenancy.Findings {
			if typed, ok := object.(Pointer); ok {
				return check(typed)
			}
			return tenancy.Findings{}
		},
	}
}
