package admit_test

import (
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func TestReservedNames(t *testing.T) {
	const ci, deployer, foreign = `Namespace ci {}`, `{kind: ServiceAccount, name: "system:serviceaccount:ci:deployer"}`, "outside the Tenant refers to its ServiceAccounts"
	const subjects, role = `subjects: [{kind: ServiceAccount, namespace: ci, name: deployer}]`, `roleRef: {kind: ClusterRole, name: admin}, `
	gas := func(spec string) []string { return with(`Tenant gas {spec: {` + spec + `}}`) }
	owning := `Tenant oil {spec: {owners: [{kind: User, name: alice}, ` + deployer + `]}}`
	tests := map[string]test{
		"a free name":           {new: ci},
		"a ClusterRoleBinding":  {cluster: with(`ClusterRoleBinding b {` + role + subjects + `}`), new: ci, denied: "a ClusterRoleBinding " + foreign, events: []string{"ReservedNamespaceName"}},
		"by the group":          {cluster: with(`ClusterRoleBinding b {subjects: [{kind: Group, name: "system:serviceaccounts:ci"}]}`), new: ci, denied: foreign},
		"by the username":       {cluster: with(`ClusterRoleBinding b {subjects: [{kind: User, name: "system:serviceaccount:ci:a"}]}`), new: ci, denied: foreign},
		"one that has changed":  {cluster: with(`ClusterRoleBinding b {`+subjects+`}`, `ClusterRoleBinding b {}`), new: ci},
		"a RoleBinding outside": {cluster: with(`RoleBinding plain/b {` + subjects + `}`), new: ci, denied: "a RoleBinding " + foreign},
		"in another Tenant":     {cluster: with(`RoleBinding gas-a/b {` + subjects + `}`), new: ci, denied: "a RoleBinding " + foreign},
		"in her own":            {cluster: with(`RoleBinding oil-a/b {` + subjects + `}`), new: ci},
		"another's owner":       {cluster: gas(`owners: [` + deployer + `]`), new: ci, denied: "a Tenant " + foreign},
		"another's binding":     {cluster: gas(`additionalRoleBindings: [{clusterRoleName: view, ` + subjects + `}]`), new: ci, denied: foreign},
		"another's rule":        {cluster: gas(`rules: [{permissions: {bindings: [{clusterRoleName: view, ` + subjects + `}]}}]`), new: ci, denied: foreign},
		"her own owner":         {cluster: with(owning, `TenantOwner o {spec: `+deployer+`}`, `ClusterRoleBinding p {metadata: {labels: {projectcapsule.dev/created-by: rbac-controller}}, `+subjects+`}`), new: ci},
		"a TenantOwner":         {cluster: with(`TenantOwner o {spec: ` + deployer + `}`), new: ci, denied: "a TenantOwner " + foreign},
		"an administrator":      {cluster: with(owning, `CapsuleConfiguration default {spec: {users: [{kind: Group, name: tenants}], administrators: [`+deployer+`]}}`), new: ci, denied: "a CapsuleConfiguration " + foreign},
		"an ignored group":      {cluster: with(configuration(`ignoreUserWithGroups: ["system:serviceaccounts:ci"]`)), new: ci, denied: foreign},
		"a global grant":        {cluster: with(`GlobalProxySettings g {spec: {rules: [{subjects: [` + deployer + `]}]}}`), new: ci, denied: "a GlobalProxySettings " + foreign},
		"a delegation":          {cluster: with(`ProxySetting gas-a/s {spec: {subjects: [` + deployer + `]}}`), new: ci, denied: "a ProxySetting " + foreign},
		"an administrator may":  {cluster: with(`ClusterRoleBinding b {` + subjects + `}`), user: admin, new: `Namespace ci {metadata: {labels: {capsule.clastix.io/tenant: oil}}}`},
		"one that she has is left to the API server": {cluster: with(member("ci", "oil", ``), `ClusterRoleBinding b {`+subjects+`}`), new: ci},

		"another's prefix":    {new: `Namespace gas-web {}`, denied: `the prefix "gas-" is another Tenant's`},
		"a longer prefix":     {cluster: with(`Tenant oil-sea {}`), new: `Namespace oil-sea-web {}`, denied: `the prefix "oil-sea-"`},
		"her own, the longer": {cluster: with(`Tenant gas-oil {spec: {owners: [{kind: User, name: alice}]}}`), new: `Namespace gas-oil-web {}`},
		"a generated name":    {new: `Namespace gas-xxxxx {metadata: {generateName: gas-}}`, denied: "another Tenant's"},
		"NetBird's":           {settings: model.ManagerSettings{NetBirdNamespaces: []string{"vpn"}}, new: `Namespace vpn {}`, denied: "Tenure or NetBird uses it"},
	}
	for name, why := range map[string]string{
		"kube-x": "the cluster's own", "openshift-x": "the cluster's own", "tenure-system": "Tenure or NetBird uses it",
		"com": "top-level domain", "io": "top-level domain", "de": "top-level domain", "svc": "top-level domain", "internal": "top-level domain",
		"dev": "", "app": "", "prod": "", "qa": "", "kubernetes": "", "gasoline": "",
	} {
		tests["the name "+name] = test{new: `Namespace ` + name + ` {}`, denied: why}
	}
	run(t, tests)
}

func TestTheNameOfADeletedNamespaceIsHeld(t *testing.T) {
	held := func(holder, gone string) []string {
		return with(`Lease tenure-system/tenure-deleted-web {spec: {holderIdentity: "` + holder + `", renewTime: ` + gone + `}}`)
	}
	const web, recently, long = `Namespace web {}`, `"2030-01-01T11:46:00.000000Z"`, `"2030-01-01T11:45:00.000000Z"`
	run(t, map[string]test{
		"from another Tenant":     {cluster: held("gas", recently), new: web, denied: "held back for another 1 minutes"},
		"while it is still there": {cluster: held("gas", "null"), new: web, denied: "held back for another 15 minutes"},
		"one of no Tenant":        {cluster: held("", recently), new: web, denied: "held back"},
		"whoever creates it":      {cluster: held("gas", recently), user: admin, new: `Namespace web {metadata: {labels: {capsule.clastix.io/tenant: oil}}}`, denied: "held back"},
		"not from its own":        {cluster: held("oil", recently), new: web},
		"nor from the platform":   {cluster: held("gas", recently), user: outsider, new: web},
		"for 15 minutes":          {cluster: held("gas", long), new: web},
	})
}

func TestOnlyClusterWideRightsExempt(t *testing.T) {
	cordoned, settings := with(member("oil-a", "oil", `projectcapsule.dev/cordoned: "true"`), configuration(`ignoreUserWithGroups: [ignored]`)), `ConfigMap oil-a/c {}`
	forbidding, plain, labelled := with(tenant(`namespaceOptions: {forbiddenLabels: {denied: [a]}}`)), member("oil-a", "oil", ``), member("oil-a", "oil", `a: b`)
	retained := func(labels string) string {
		return `Namespace old-a {metadata: {labels: {capsule.clastix.io/tenant: old, ` + labels + `}, annotations: {tenure.capsule.clastix.io/tenant-uid: old}}}`
	}
	frozen := retained(`projectcapsule.dev/cordoned: retained`)
	binding := func(subject string) string {
		return `RoleBinding oil-a/b {subjects: [{kind: User, name: a}, ` + subject + `]}`
	}
	anonymous := binding(`{kind: User, name: "system:anonymous"}`)
	run(t, map[string]test{
		"a guest under a cordon":                        {cluster: cordoned, user: guest, new: settings, denied: "callers without cluster-wide rights cannot change anything"},
		"the anonymous":                                 {cluster: cordoned, user: authenticationv1.UserInfo{Username: "system:anonymous"}, old: settings, denied: "is cordoned"},
		"a cluster admin":                               {cluster: cordoned, user: outsider, new: settings},
		"an ignored group":                              {cluster: cordoned, user: authenticationv1.UserInfo{Username: "gus", Groups: []string{"ignored"}}, new: settings},
		"a controller":                                  {cluster: cordoned, user: collector, new: settings},
		"a global replication":                          {cluster: cordoned, user: authenticationv1.UserInfo{Username: "gus", Groups: []string{tenancy.GlobalReplications}}, new: settings},
		"a guest without cordon":                        {user: guest, new: settings},
		"a guest and a forbidden label":                 {cluster: forbidding, user: guest, old: plain, new: labelled, denied: "metadata.labels[a]: may not be set"},
		"a cluster admin and one":                       {cluster: forbidding, user: outsider, old: plain, new: labelled},
		"a guest deletes a cordoned Tenant's namespace": {cluster: with(tenant(`cordoned: true`)), user: guest, old: plain, denied: "the Tenant is cordoned"},
		"a guest deletes in a retained namespace":       {cluster: with(frozen), user: guest, old: `ConfigMap old-a/c {}`, denied: "is retained"},
		"a guest thaws it":                              {cluster: with(frozen), user: guest, old: frozen, new: retained(``), denied: "is retained"},

		"binding the anonymous":       {new: anonymous, denied: `subjects[1]: "system:anonymous" is anyone`, events: []string{"ForbiddenSubject"}},
		"binding the unauthenticated": {old: binding(``), new: binding(`{kind: Group, name: "system:unauthenticated"}`), denied: "is anyone"},
		"by a guest":                  {user: guest, new: anonymous, denied: "is anyone"},
		"by a cluster admin":          {user: outsider, new: anonymous},
		"a stored binding":            {old: anonymous, new: anonymous},
		"binding anyone else":         {new: binding(`{kind: Group, name: "system:authenticated"}`)},
	})
}

func TestLabelsThatSelect(t *testing.T) {
	oil := func(labels string) string { return member("oil-a", "oil", labels) }
	const byEnv = `rules: [{namespaceSelector: {matchLabels: {env: prod}}, quota: [{name: q, hard: {pods: 1}}]}],`
	const byItem = `namespaceOptions: {additionalMetadataList: [{namespaceSelector: {matchLabels: {env: dev}}, labels: {` + enforce + `: privileged}}]}`
	quota := func(selector string) string {
		return `GlobalResourceQuota q {spec: {quota: {hard: {pods: 1}}, namespaceSelectors: [` + selector + `]}}`
	}
	ofGas, shared := quota(`{matchLabels: {team: gas}}`), "metadata.labels[team]: decides on a GlobalResourceQuota that other Tenants share"
	values := func(matcher string) string {
		return tenant(`rules: [{enforce: {action: allow, metadata: [{kinds: [Namespace], labels: {team: {values: [` + matcher + `]}}}]}}]`)
	}
	joining := newNamespace(`team: gas`)
	run(t, map[string]test{
		"chosen at creation":   {cluster: with(tenant(byEnv)), new: newNamespace(`env: prod`)},
		"then fixed":           {cluster: with(tenant(byEnv)), old: oil(`env: prod`), new: oil(`env: dev`), denied: `fixed once the namespace exists, unless spec.isolation.allow has SelectorLabels; leave it "prod"`},
		"not removed":          {cluster: with(tenant(byEnv)), old: oil(`env: prod`), new: oil(``), denied: "fixed once"},
		"nor added":            {cluster: with(tenant(byItem)), old: isolated, new: oil(baseline + `env: dev`), denied: "leave it unset"},
		"nor by a guest":       {cluster: with(tenant(byEnv)), user: guest, old: oil(`env: prod`), new: oil(``), denied: "fixed once"},
		"others are free":      {cluster: with(tenant(byEnv)), old: oil(`env: prod`), new: oil(`env: prod, a: b`)},
		"a cluster admin may":  {cluster: with(tenant(byEnv)), user: outsider, old: oil(`env: prod`), new: oil(``)},
		"and by exception she": {cluster: with(tenant(byEnv + `isolation: {allow: [SelectorLabels]}`)), old: oil(`env: prod`), new: oil(``)},

		"joining a budget":        {cluster: with(ofGas), new: joining, denied: shared},
		"joining it later":        {cluster: with(ofGas), old: oil(``), new: oil(`team: gas`), denied: shared},
		"joining a custom quota":  {cluster: with(`GlobalCustomQuota q {spec: {limit: 1, namespaceSelectors: [{matchLabels: {team: gas}}]}}`), new: joining, denied: "decides on a GlobalCustomQuota"},
		"joining a pool":          {cluster: with(`ResourcePool p {spec: {selectors: [{matchLabels: {team: gas}}]}}`), new: joining, denied: "decides on a ResourcePool"},
		"another value":           {cluster: with(ofGas), new: newNamespace(`team: oil`)},
		"leaving one":             {cluster: with(ofGas, values(`{exact: [gas, oil]}`)), old: oil(`team: gas`), new: oil(`team: oil`), denied: "would take the namespace out of a GlobalResourceQuota"},
		"dodging one at creation": {cluster: with(quota(`{matchExpressions: [{key: team, operator: DoesNotExist}]}`)), new: joining, denied: shared},
		"one of her Tenant":       {cluster: with(quota(`{matchLabels: {capsule.clastix.io/tenant: oil, team: gas}}`)), new: joining},
		"one by her Tenant alone": {cluster: with(quota(`{matchExpressions: [{key: capsule.clastix.io/tenant, operator: In, values: [oil, gas]}]}`)), new: joining},
		"set by her Tenant":       {cluster: with(ofGas, tenant(`namespaceOptions: {additionalMetadata: {labels: {team: gas}}}`)), new: newNamespace(``)},
		"listed by her Tenant":    {cluster: with(ofGas, values(`{exact: [gas]}`)), new: joining},
		"spelled in a pattern":    {cluster: with(ofGas, tenant(`namespaceOptions: {requiredMetadata: {labels: {team: "^(oil|gas)$"}}}`)), new: joining},
		"selected by her rule":    {cluster: with(ofGas, tenant(`rules: [{namespaceSelector: {matchLabels: {team: gas}}}]`)), new: joining},
		"merely matched":          {cluster: with(ofGas, values(`{exp: "^[a-z]+$"}`)), new: joining, denied: shared},
		"by exception":            {cluster: with(ofGas, tenant(`isolation: {allow: [SelectorLabels]}`)), new: joining},
		"by an administrator":     {cluster: with(ofGas), user: admin, new: newNamespace(`capsule.clastix.io/tenant: oil, team: gas`)},
	})
}

func TestACustomQuotaMeasuresOnlyWhatItsAuthorMayRead(t *testing.T) {
	quota := func(limit, source string) string {
		return `CustomQuota oil-a/q {spec: {limit: ` + limit + `, sources: [{op: count, ` + source + `}]}}`
	}
	const denied = `"alice" may not list secrets, and so may not measure them`
	run(t, map[string]test{
		"what she may list":  {new: quota("1", `kind: Pod`)},
		"Secrets":            {new: quota("1", `kind: Secret`), denied: denied},
		"a changed source":   {old: quota("1", `kind: Pod`), new: quota("1", `kind: Secret`), denied: denied},
		"a changed limit":    {old: quota("1", `kind: Secret`), new: quota("2", `kind: Secret`)},
		"by a cluster admin": {user: outsider, new: quota("1", `kind: Secret`)},
	})
}
