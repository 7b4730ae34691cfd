package access

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const switchedOff = "is switched off by the gate ProxyClusterScoped"

// Findings warns of each entry of a source that allows less than it appears to, given the served resources.
func (m *Model) Findings(source Source, resources []metav1.APIResource) policy.Warnings {
	var declarations []Declaration
	var tenant *tenancy.Tenant
	switch source.Kind {
	case GlobalSettingsKind:
		declarations = m.globals[source.Name]
	case TenantKind:
		tenant = m.Tenant(source.Name)
		if tenant != nil {
			declarations = TenantDeclarations(tenant)
		}
	case SettingKind:
		tenant = m.TenantOf(source.Namespace)
		if tenant == nil {
			return policy.Warnings{{Detail: "the namespace belongs to no Tenant, so nothing here counts"}}
		}
		declarations = m.proxySettings[source.Namespace][source.Name]
	}

	findings := Warnings(declarations)
	for _, d := range declarations {
		warn := func(path string, grants []grant) {
			if shortfall, unserved := m.shortfall(d, tenant, grants, resources); shortfall != "" {
				findings = append(findings, policy.Warning{Field: path, Detail: shortfall, FieldIsSubject: true, Unserved: unserved})
			}
		}
		for i, declared := range d.ClusterResources {
			if compileEntry(declared).problem == "" {
				warn(d.entryPath(i), m.entryGrants(d, i))
			}
		}
		for i, declared := range d.ProxySettings {
			if allowsList(declared) {
				warn(d.kindPath(i), m.kindGrants(d, i, tenant))
			}
		}
	}
	return findings
}

func (m *Model) shortfall(d Declaration, tenant *tenancy.Tenant, grants []grant, resources []metav1.APIResource) (_ string, unserved bool) {
	if len(grants) == 0 {
		return switchedOff, false
	}
	var delegable []grant
	if m.confines(d) {
		delegable = m.delegable(tenant)
	}
	matched := false
	for _, inner := range grants {
		if classes, is := inner.filter.(byClass); is && classes.class == nil {
			return "opens nothing: the Tenant has no policy for that kind of class", false
		}
		for _, resource := range resources {
			if resource.Namespaced || !inner.covers(served.NameOf(resource)) {
				continue
			}
			matched = true
			contains := func(outer grant) bool {
				return outer.covers(served.NameOf(resource)) && (outer.list || !inner.list) && implies(inner.filter, outer.filter)
			}
			if m.confines(d) && !slices.ContainsFunc(delegable, contains) {
				return "is confined to the Tenant's own objects and to what its spec.owners open", false
			}
		}
	}
	if !matched {
		return "matches no served cluster-scoped resource", true
	}
	return "", false
}

// implies reports whether inner is provably no wider than outer.
func implies(inner, outer filter) bool {
	narrow, innerByLabels := inner.(byLabels)
	wide, outerByLabels := outer.(byLabels)
	if !innerByLabels || !outerByLabels {
		return inner.String() == outer.String()
	}
	has, _ := narrow.selector.Requirements()
	needs, _ := wide.selector.Requirements()
	return !slices.ContainsFunc(needs, func(need labels.Requirement) bool { return !slices.ContainsFunc(has, need.Equal) })
}
