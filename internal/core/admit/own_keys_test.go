package admit_test

import (
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func TestNoPolicyDeniesWhatTenureSets(t *testing.T) {
	const (
		anyKey     = `{"*": {values: [{exp: ".*"}]}}`
		denyAll    = `rules: [{enforce: {action: deny, metadata: [{apiGroups: ["*"], kinds: ["*", Namespace], labels: ` + anyKey + `, annotations: ` + anyKey + `}]}}],`
		forbidding = `namespaceOptions: {forbiddenLabels: {deniedRegex: .}}, serviceOptions: {forbiddenLabels: {deniedRegex: .}}`
		budgeted   = `tenure.capsule.clastix.io/budgeted: `
		replicated = `Service oil-a/s {metadata: {labels: {projectcapsule.dev/managed-by: replications, projectcapsule.dev/created-by: replications}}}`
		selecting  = `Namespace oil-b {metadata: {annotations: {scheduler.alpha.kubernetes.io/node-selector: pool=gas}}}`
	)
	rules, lists := []string{tenant(denyAll)}, []string{tenant(forbidding)}
	replication := authenticationv1.UserInfo{Username: "alice", Groups: []string{"tenants", tenancy.TenantReplications}}
	run(t, map[string]test{
		"the author": {cluster: rules, new: `TenantResource oil-a/r {spec: {}}`},
		"the author, on another kind": {
			cluster: rules, new: `ConfigMap oil-a/c {metadata: {annotations: {tenure.capsule.clastix.io/author: x}}}`, denied: "/author]",
		},
		"budgeted, under a rule":       {cluster: rules, old: member("oil-a", "oil", ``), new: member("oil-a", "oil", budgeted+`"true"`)},
		"budgeted, under a list":       {cluster: lists, old: member("oil-a", "oil", ``), new: member("oil-a", "oil", budgeted+`"true"`)},
		"no longer budgeted":           {cluster: lists, old: member("oil-a", "oil", budgeted+`"true"`), new: member("oil-a", "oil", ``)},
		"budgeted, with another value": {cluster: lists, old: member("oil-a", "oil", ``), new: member("oil-a", "oil", budgeted+`x`), denied: "/budgeted]"},
		"budgeted, on another kind":    {cluster: rules, new: `ConfigMap oil-a/c {metadata: {labels: {` + budgeted + `"true"}}}`, denied: "/budgeted]"},
		"the Tenant's node selector":   {cluster: []string{tenant(denyAll + `nodeSelector: {pool: oil}`)}, new: `Namespace oil-b {}`},
		"a user's node selector":       {cluster: rules, new: selecting, denied: "/node-selector]"},
		"a replication's labels":       {cluster: lists, user: replication, new: replicated},
		"the same labels from a user":  {cluster: lists, new: replicated, denied: "/created-by]"},
	})
}
