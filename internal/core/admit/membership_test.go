package admit_test

import (
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
)

// ownedBy returns owner references to Tenants. Each is given as its name, which is also its UID, or as "name/uid".
func ownedBy(tenants ...string) string {
	var references []string
	for _, tenant := range tenants {
		name, uid, stale := strings.Cut(tenant, "/")
		if !stale {
			uid = name
		}
		references = append(references, fmt.Sprintf(`{apiVersion: capsule.clastix.io/v1beta2, kind: Tenant, name: %s, uid: %s}`, name, uid))
	}
	return `ownerReferences: [` + strings.Join(references, ", ") + `]`
}

// labelledFor returns a namespace whose Tenant label and owner references need not agree.
func labelledFor(name, label string, owners ...string) string {
	return `Namespace ` + name + ` {metadata: {labels: {capsule.clastix.io/tenant: ` + label + `}, ` + ownedBy(owners...) + `}}`
}

// joined is what a namespace has once it is assigned to a Tenant.
func joined(tenant string) string {
	return `{metadata: {labels: {capsule.clastix.io/tenant: ` + tenant + `}, ` + ownedBy(tenant) + `}}`
}

const unassigned = `{metadata: {labels: null, ownerReferences: null}}`

func tenantUser(name string, groups ...string) authenticationv1.UserInfo {
	return authenticationv1.UserInfo{Username: name, Groups: append(groups, "tenants")}
}

func TestAssignmentByClassOfCaller(t *testing.T) {
	const notAUser = `"olga" is no tenant user and may not update all Tenants`
	referenceTo := func(tenant string) string { return `Namespace web {metadata: {` + ownedBy(tenant) + `}}` }
	controlled := strings.Replace(labelledFor("web", "oil", "oil"), "uid: oil", "uid: oil, controller: true", 1)
	run(t, map[string]test{
		"outsider, reference":              {user: outsider, new: referenceTo("oil"), denied: notAUser},
		"outsider, label and reference":    {user: outsider, new: member("web", "oil", ``), denied: notAUser},
		"whoever may update Tenants":       {user: authenticationv1.UserInfo{Username: "gitops"}, new: labelledFor("web", "oil"), stored: joined("oil")},
		"administrator, plain":             {user: admin, new: `Namespace web {}`, stored: unassigned},
		"administrator, a Tenant's prefix": {user: admin, new: `Namespace oil-web {}`, stored: unassigned},
		"administrator, wrong UID":         {user: admin, new: labelledFor("web", "oil", "oil/old"), stored: joined("oil")},
		"administrator, controller":        {user: admin, new: controlled, stored: joined("oil")},
		"administrator, reference alone":   {user: admin, new: referenceTo("oil"), denied: "capsule.clastix.io/tenant]: is required"},
		"administrator, two Tenants":       {user: admin, new: labelledFor("web", "oil", "gas"), denied: "references another Tenant"},
		"owner, own label":                 {new: labelledFor("web", "oil"), stored: joined("oil")},
		"owner, wrong UID":                 {new: labelledFor("web", "oil", "oil/old"), stored: joined("oil")},
		"owner, missing Tenant":            {new: labelledFor("web", "absent"), denied: `owns no Tenant named "absent"`},
		"owner, reference to another":      {new: referenceTo("gas"), denied: "references another Tenant"},
		"a tenant user who owns nothing":   {user: tenantUser("carol"), new: `Namespace web {}`, denied: "owns no Tenant"},
		"a name that is almost an owner's": {user: tenantUser("alicex"), new: `Namespace web {}`, denied: "owns no Tenant"},
	})
}

func TestAssignmentAmongSeveralTenants(t *testing.T) {
	two := []string{`Tenant oil-eu {spec: {owners: [{kind: User, name: alice}]}}`}
	twice := []string{`Tenant oil {spec: {owners: [{kind: User, name: alice}, {kind: Group, name: devs}]}}`}
	run(t, map[string]test{
		"by prefix":                  {cluster: two, new: `Namespace oil-web {}`, stored: joined("oil")},
		"a prefix ends at a dash":    {cluster: two, new: `Namespace oil-europe {}`, stored: joined("oil")},
		"the longest prefix wins":    {cluster: two, new: `Namespace oil-eu-web {}`, stored: joined("oil-eu")},
		"a label wins over a prefix": {cluster: two, new: labelledFor("oil-eu-web", "oil"), stored: joined("oil"), denied: "is another Tenant's"},
		"neither is ambiguous":       {cluster: two, new: `Namespace web {}`, denied: "owns several Tenants (oil, oil-eu)"},
		"owning one twice is not": {
			cluster: twice, user: tenantUser("alice", "devs", "devs"), new: `Namespace web {}`, stored: joined("oil"),
		},
		"owning one by group is enough": {
			cluster: twice, user: tenantUser("carol", "devs"), new: `Namespace web {}`, stored: joined("oil"),
		},
	})
}

func TestNamespaceNames(t *testing.T) {
	const needsPrefix, isProtected = `prefix "oil-"`, "is protected"
	forced, configured := []string{tenant(`forceTenantPrefix: true`)}, configuration(`forceTenantPrefix: true`)
	protected := []string{configuration(`protectedNamespaceRegex: ^infra-`)}
	run(t, map[string]test{
		"the prefix is missing":          {cluster: forced, new: `Namespace web {}`, denied: needsPrefix},
		"its dash is missing":            {cluster: forced, new: `Namespace oilx {}`, denied: needsPrefix},
		"it binds an administrator":      {cluster: forced, user: admin, new: labelledFor("web", "oil"), denied: needsPrefix},
		"it is there":                    {cluster: forced, new: `Namespace oil-web {}`},
		"an update needs none":           {cluster: forced, old: member("web", "oil", ``), new: member("web", "oil", `a: b`)},
		"the configuration forces it":    {cluster: []string{configured}, new: `Namespace web {}`, denied: needsPrefix},
		"the Tenant overrides that":      {cluster: []string{configured, tenant(`forceTenantPrefix: false`)}, new: `Namespace web {}`},
		"a protected name":               {cluster: protected, new: `Namespace infra-a {}`, denied: isProtected},
		"protected from administrators":  {cluster: protected, user: admin, new: labelledFor("infra-a", "oil"), denied: "^infra-"},
		"a protected name in no Tenant":  {cluster: protected, user: admin, new: `Namespace infra-a {}`, stored: unassigned},
		"a name that only resembles one": {cluster: protected, new: `Namespace not-infra-a {}`, stored: joined("oil")},
	})
}

func TestChangesOfMembership(t *testing.T) {
	stored, alsoOwned := member("oil-a", "oil", ``), []string{`Tenant gas {spec: {owners: [{kind: User, name: alice}]}}`}
	robot := authenticationv1.UserInfo{
		Username: "system:serviceaccount:oil-a:robot", Groups: []string{"system:serviceaccounts", "system:serviceaccounts:oil-a"},
	}
	tests := map[string]test{
		"an account inside cannot detach it": {user: robot, old: stored, new: `Namespace oil-a {}`, denied: "is in no Tenant that"},
		"an account inside cannot edit it": {
			user: robot, old: stored, new: member("oil-a", "oil", `a: b`), denied: "is in no Tenant that",
		},
		"an administrator names an unknown Tenant": {
			user: admin, old: stored, new: labelledFor("oil-a", "absent"), stored: `metadata: {labels: {projectcapsule.dev/cordoned: retained}}`,
		},
		"whoever may update Tenants moves it by the label": {
			user: authenticationv1.UserInfo{Username: "gitops"}, old: stored, new: labelledFor("oil-a", "gas", "oil"), stored: joined("gas"),
		},
		"whoever may not, cannot": {
			user: outsider, old: stored, new: labelledFor("oil-a", "gas", "oil"), denied: "someone who may update all Tenants",
		},
		"an administrator does so through status": {
			user: admin, subresource: "status", old: stored, new: labelledFor("oil-a", "absent"), denied: "does not exist",
		},
		"an administrator drops the reference through status": {
			user: admin, subresource: "status", old: stored, new: labelledFor("oil-a", "oil"), denied: "must both name",
		},
		"an administrator moves it through finalize": {
			user: admin, subresource: "finalize", old: stored, new: member("oil-a", "gas", ``), denied: "cannot change while",
		},
	}
	for name, c := range map[string]struct{ changed, denial string }{
		"another label":     {labelledFor("oil-a", "gas", "oil"), "remove that reference"},
		"another reference": {labelledFor("oil-a", "oil", "oil", "gas"), "has 2 references"},
		"another UID":       {labelledFor("oil-a", "oil", "oil/gas"), "has the UID"},
	} {
		// Mutation undoes an owner's change. A subresource meets no mutation, so there the change is denied.
		tests[name+", by an owner"] = test{cluster: alsoOwned, old: stored, new: c.changed, stored: joined("oil")}
		for subresource, denial := range map[string]string{"status": "only an administrator", "finalize": "cannot change while"} {
			tests[name+", by an owner through "+subresource] = test{
				cluster: alsoOwned, subresource: subresource, old: stored, new: c.changed, denied: denial,
			}
		}
		if name != "another label" {
			tests[name+", by an administrator"] = test{user: admin, old: stored, new: c.changed, denied: c.denial}
		}
		tests[name+", by an administrator through status"] = test{
			user: admin, subresource: "status", old: stored, new: c.changed, denied: c.denial,
		}
	}
	run(t, tests)
}

func TestForbiddenNamespaceMetadata(t *testing.T) {
	forbidding := []string{tenant(`namespaceOptions: {
		additionalMetadata: {labels: {tier: gold}}, forbiddenLabels: {deniedRegex: ".*"}, forbiddenAnnotations: {denied: [secret]}}`)}
	with := func(labels string) string { return member("oil-a", "oil", `tier: gold, `+labels) }
	annotated := func(key string) string {
		return strings.Replace(with(``), "{metadata: {", "{metadata: {annotations: {"+key+": a}, ", 1)
	}
	label := []string{"ForbiddenLabel"}
	run(t, map[string]test{
		"a managed label is exempt": {cluster: forbidding, new: `Namespace web {metadata: {labels: {tier: gold}}}`},
		"an outsider is exempt":     {cluster: forbidding, user: outsider, old: with(``), new: with(`a: b`)},
		"changed": {
			cluster: forbidding, old: with(`a: b`), new: with(`a: c`), denied: "metadata.labels[a]", events: label,
		},
		"removed":             {cluster: forbidding, old: with(`a: b`), new: with(``), denied: "metadata.labels[a]", events: label},
		"a listed annotation": {cluster: forbidding, old: with(``), new: annotated("secret"), denied: "metadata.annotations[secret]"},
		"a longer one":        {cluster: forbidding, old: with(``), new: annotated("secret-but-not-listed")},
	})
}

func TestRequiredNamespaceMetadata(t *testing.T) {
	const missing, wrong = "metadata.labels[env]: is required", "^(dev|prod)$"
	requiring := []string{tenant(`namespaceOptions: {
		additionalMetadata: {annotations: {contact: ops}}, requiredMetadata: {labels: {env: "^(dev|prod)$"}, annotations: {contact: ""}}}`)}
	with := func(labels string) string { return member("oil-a", "oil", labels) }
	tests := map[string]test{
		"missing":                       {cluster: requiring, new: `Namespace web {}`, denied: missing},
		"missing, for an administrator": {cluster: requiring, user: admin, new: labelledFor("web", "oil"), denied: missing},
		"wrong":                         {cluster: requiring, new: `Namespace web {metadata: {labels: {env: test}}}`, denied: wrong},
		"given":                         {cluster: requiring, new: `Namespace web {metadata: {labels: {env: dev}}}`},
		"changed to a valid value":      {cluster: requiring, old: with(`env: dev`), new: with(`env: prod`)},
	}
	for _, user := range []authenticationv1.UserInfo{alice, admin, outsider} {
		tests["removed by "+user.Username] = test{cluster: requiring, user: user, old: with(`env: dev`), new: with(``), denied: missing}
		tests["spoilt by "+user.Username] = test{
			cluster: requiring, user: user, old: with(`env: dev`), new: with(`env: test`), denied: wrong,
		}
		tests["missing before an edit by "+user.Username] = test{cluster: requiring, user: user, old: with(``), new: with(`a: b`)}
	}
	run(t, tests)
}

func TestPromotionNeedsTheConfiguration(t *testing.T) {
	tests, allowing := map[string]test{}, tenant(`permissions: {allowOwnerPromotion: true}`)
	for _, label := range []string{"owner.projectcapsule.dev/promote", "projectcapsule.dev/promote"} {
		account := `ServiceAccount oil-a/robot {metadata: {labels: {` + label + `: "false"}}}`
		tests[label+", off"] = test{cluster: []string{allowing}, new: account, denied: "allowServiceAccountPromotion"}
		tests[label+", on"] = test{cluster: []string{allowing, configuration(`allowServiceAccountPromotion: true`)}, new: account}
	}
	run(t, tests)
}
