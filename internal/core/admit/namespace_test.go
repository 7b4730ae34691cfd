package admit_test

import (
	"testing"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func TestNamespaces(t *testing.T) {
	budgeted := `GlobalResourceQuota shared {spec: {namespaceSelectors: [{matchLabels: {capsule.clastix.io/tenant: oil}}], quota: {hard: {pods: 1}}}}`
	run(t, map[string]test{
		"an owner's joins her Tenant": {
			new: `Namespace web {}`, events: []string{"TenantAssigned"},
			stored: `{metadata: {labels: {capsule.clastix.io/tenant: oil}}}`,
		},
		"a generated name is known to the metadata": {
			cluster: []string{`Tenant oil {spec: {owners: [{kind: User, name: alice}], nodeSelector: {a: b}}}`},
			new:     `Namespace / {metadata: {generateName: web-}}`, stored: `{metadata: {name: web-xxxxx}}`,
		},
		"an outsider's is plain": {
			user: outsider, new: `Namespace web {metadata: {labels: {a: b}}}`, stored: `{metadata: {labels: {capsule.clastix.io/tenant: null}}}`,
		},
		"an outsider's cannot join":      {user: outsider, new: member("web", "oil", ``), denied: "may not update all Tenants"},
		"nor can one of another's owner": {user: bob, new: member("web", "oil", ``), denied: `owns no Tenant named "oil"`},
		"a foreign one cannot be changed, and its Tenant is not named": {
			user: bob, old: member("oil-a", "oil", ``), new: member("oil-a", "oil", `a: b`),
			denied: `the namespace "oil-a" is in no Tenant that "bob" owns`, events: []string{tenancy.ReasonNamespacePatch},
		},
		"an own one can": {old: member("oil-a", "oil", ``), new: member("oil-a", "oil", `a: b`), events: []string{}},
		"the manager's updates are exempt": {
			user: manager, old: member("oil-a", "oil", ``), new: member("oil-a", "nobody", ``),
		},
		"a cordon stops deletion": {
			cluster: []string{tenant(`cordoned: true`)}, old: member("oil-a", "oil", ``), denied: "the Tenant is cordoned",
		},
		"a budget labels it from the start": {
			cluster: []string{budgeted}, new: `Namespace web {}`, stored: `{metadata: {labels: {` + v1beta2.BudgetedLabel + `: "true"}}}`,
		},
		"a subresource cannot drop that label": {
			cluster: []string{budgeted}, subresource: "status", denied: "a shared budget depends on it",
			old: member("oil-a", "oil", v1beta2.BudgetedLabel+`: "true"`), new: member("oil-a", "oil", ``),
		},
		"a dry run records nothing": {new: `Namespace web {}`, change: func(r *admit.Request) { r.DryRun = true }, events: []string{}},
	})
}

func TestNodes(t *testing.T) {
	guarded := []string{
		`CapsuleConfiguration default {spec: {users: [{kind: Group, name: tenants}], nodeMetadata: {forbiddenLabels: {denied: [pool]}}}}`,
	}
	run(t, map[string]test{
		"a forbidden label": {cluster: guarded, old: `Node n {}`, new: `Node n {metadata: {labels: {pool: a}}}`, denied: "metadata.labels[pool]"},
		"another label":     {cluster: guarded, old: `Node n {}`, new: `Node n {metadata: {labels: {note: a}}}`},
		"from an outsider":  {cluster: guarded, user: outsider, old: `Node n {}`, new: `Node n {metadata: {labels: {pool: a}}}`},
	})
}
