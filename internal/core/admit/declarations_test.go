package admit_test

import (
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func TestTenants(t *testing.T) {
	misspelt := tenant(`rules: [{enforce: {action: allow, metadata: [{kinds: [ConfgMap], labels: {team: {required: true}}}]}}]`)
	ruleQuota := func(pods string) string { return tenant(`rules: [{quota: [{name: q, hard: {pods: ` + pods + `}}]}]`) }
	generated := `GlobalResourceQuota oil-q {metadata: {labels: {projectcapsule.dev/managed-by: controller, projectcapsule.dev/tenant: oil,
		projectcapsule.dev/rule-quota: q},
		ownerReferences: [{apiVersion: capsule.clastix.io/v1beta2, kind: Tenant, name: oil, uid: oil}]},
		spec: {namespaceSelectors: [{matchLabels: {capsule.clastix.io/tenant: oil}}], quota: {hard: {pods: 5}}}}`
	twoPods := []string{generated, `Pod oil-a/one {}`, `Pod oil-a/two {}`}
	run(t, map[string]test{
		"it is labelled with its name": {user: admin, new: tenant(``), stored: `{metadata: {labels: {kubernetes.io/metadata.name: oil}}}`},
		"a kind that is not served": {
			user: admin, new: misspelt, denied: `Tenant "oil" is invalid: spec.rules[0].enforce.metadata[0].kinds[0]`,
		},
		"a stored problem is excused": {user: admin, old: misspelt, new: misspelt},
		"owners can choose their rules": {
			user: admin, new: tenant(`rules: [{namespaceSelector: {matchLabels: {env: dev}}}]`), warned: "reads labels that owners set on a new namespace",
		},
		"deletion can be prevented": {user: admin, old: tenant(`preventDeletion: true`), denied: "spec.preventDeletion is true"},
		"even by the manager":       {user: manager, old: tenant(`preventDeletion: true`), denied: "spec.preventDeletion is true"},
		"and is otherwise admitted": {user: admin, old: tenant(``), warned: "will be deleted"},
		"a cordon is recorded":      {user: admin, old: tenant(``), new: tenant(`cordoned: true`), events: []string{tenancy.ReasonCordoned}},
		"unless it is denied": {
			user: admin, old: tenant(``), new: tenant(`cordoned: true, nodeSelector: {"a b": c}`), denied: "is invalid", events: []string{},
		},
		"a rule's quota needs a free name": {
			cluster: []string{`GlobalResourceQuota oil-q {}`}, user: admin, new: ruleQuota("5"), denied: "the name oil-q, which is taken",
		},
		"it cannot go below what is in use": {
			cluster: twoPods, user: admin, old: ruleQuota("5"), new: ruleQuota("1"), denied: "below the 2 in use",
		},
		"but down to that": {cluster: twoPods, user: admin, old: ruleQuota("5"), new: ruleQuota("2")},
		"its name is kept from others": {
			cluster: []string{ruleQuota("5")}, user: admin, denied: `in the rules of the Tenant "oil"`,
			new: `GlobalResourceQuota oil-q {spec: {namespaceSelectors: [{matchLabels: {a: b}}], quota: {hard: {pods: 1}}}}`,
		},
		"its object is reserved":               {user: outsider, old: generated, denied: "reserves this object"},
		"from the collector too":               {user: collector, old: generated, denied: "reserves this object"},
		"until the Tenant of that UID is gone": {user: collector, old: strings.Replace(generated, "uid: oil", "uid: earlier", 1)},
	})
}

func TestPoolClaims(t *testing.T) {
	const (
		pool = `ResourcePool p {spec: {selectors: [{matchLabels: {capsule.clastix.io/tenant: oil}}], quota: {hard: {pods: 5}}}}`
		used = `ResourcePoolClaim oil-a/c {spec: {pool: p, claim: {pods: 1}}, status: {conditions: [{type: Bound, status: "True"}]}}`
		held = `ResourcePoolClaim oil-a/c {metadata: {ownerReferences: [{kind: ResourcePool, name: p, uid: p}]}, spec: {pool: p}}`
	)
	run(t, map[string]test{
		"the pool is chosen": {cluster: []string{pool}, new: `ResourcePoolClaim oil-a/c {spec: {claim: {pods: 1}}}`, stored: `{spec: {pool: p}}`},
		"a needless release is dropped": {
			new:    `ResourcePoolClaim oil-a/c {metadata: {annotations: {` + v1beta2.ReleaseAnnotation + `: "true", a: b}}, spec: {pool: p}}`,
			stored: `{metadata: {annotations: {` + v1beta2.ReleaseAnnotation + `: null, a: b}}}`,
		},
		"one in use cannot be deleted":          {old: used, denied: `ResourcePoolClaim "c": spec.claim: Forbidden: cannot be deleted`},
		"the collector cannot take a pool's":    {cluster: []string{pool}, user: collector, old: held, denied: "the claim outlives it"},
		"but may once the pool is gone":         {user: collector, old: held},
		"its owner may delete one that is idle": {cluster: []string{pool}, old: held},
	})
}

func TestReplications(t *testing.T) {
	const (
		copied  = `ConfigMap oil-a/c {metadata: {labels: {projectcapsule.dev/created-by: replications, projectcapsule.dev/managed-by: replications}}}`
		tracker = `GlobalTenantResource g {status: {processedItems: [{kind: ConfigMap, namespace: oil-a, name: c, status: {created: true}}]}}`
		author  = `{metadata: {annotations: {` + v1beta2.AuthorAnnotation + `: '{"username":"alice","groups":["tenants"]}'}}}`
	)
	terminating := strings.Replace(member("oil-a", "oil", ``), "{metadata: {", `{metadata: {deletionTimestamp: "2026-01-01T00:00:00Z", `, 1)
	replicator := authenticationv1.UserInfo{Username: tenancy.Replicator, Groups: []string{tenancy.GlobalReplications}}
	run(t, map[string]test{
		"a copy is protected":          {cluster: []string{tracker}, user: admin, old: copied, denied: "is kept by the GlobalTenantResource g"},
		"but not from its replication": {cluster: []string{tracker}, user: replicator, old: copied},
		"nor if none tracks it":        {old: copied},
		"nor as its namespace ends":    {cluster: []string{tracker, terminating}, old: copied},
		"the author is recorded":       {new: `TenantResource oil-a/r {}`, stored: author},
		"and cannot be forged": {
			new: `TenantResource oil-a/r {metadata: {annotations: {` + v1beta2.AuthorAnnotation + `: x}}}`, stored: author,
		},
		"an account needs the right": {new: `TenantResource oil-a/r {spec: {serviceAccount: {name: closed}}}`, denied: "may not impersonate"},
		"and is admitted with it":    {new: `TenantResource oil-a/r {spec: {serviceAccount: {name: open}}}`},
	})
}

func TestOnlyARuleAboutAnUnknownKindAsksForFreshDiscovery(t *testing.T) {
	for object, want := range map[string]bool{
		`CapsuleConfiguration default {spec: {protectedNamespaceRegex: "("}}`:                                    false,
		tenant(`rules: [{enforce: {metadata: [{apiGroups: [example.com], kinds: [Gadget], labels: {a: {}}}]}}]`): true,
		tenant(`rules: [{enforce: {metadata: [{apiGroups: [example.org], kinds: [Gadget], labels: {a: {}}}]}}]`): true,
	} {
		if result, _ := (test{user: admin, new: object}).send(t); result.Allowed() || result.Unserved != want {
			t.Errorf("%s: denied with %q and Unserved is %t, want a denial and %t", object, result.Message(), result.Unserved, want)
		}
	}
}
