package admit_test

import (
	"fmt"
	"slices"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
)

func externalNameRule(action, matchers string) string {
	return `enforce: {action: ` + action + `, services: {externalNames: {hostnames: [` + matchers + `]}}}`
}

func externalName(host string) string {
	return `{spec: {type: ExternalName, externalName: ` + host + `}}`
}

func TestARuleBindsItsAudience(t *testing.T) {
	// Each rule denies the host that has its name.
	rules, hosts := `{`+externalNameRule("deny", `{exact: [everyone]}`)+`}`, []string{"everyone"}
	for host, subject := range map[string]string{
		"user": "User, name: visitor", "group": "Group, name: guests", "account": `ServiceAccount, name: "system:serviceaccount:a:b"`,
		"configured": "Custom, name: CapsuleUser", "administrator": "Custom, name: Administrator",
		"owner": "Custom, name: TenantOwner", "controller": "Custom, name: Controller",
	} {
		hosts = append(hosts, host)
		rules += fmt.Sprintf(`, {audience: [{kind: User, name: nobody}, {kind: %s}], %s}`,
			subject, externalNameRule("deny", `{exact: [`+host+`]}`))
	}
	tests := map[string]test{}
	for _, c := range []struct {
		user  authenticationv1.UserInfo
		bound []string
	}{
		{alice, []string{"everyone", "configured", "owner"}},
		{admin, []string{"everyone", "administrator", "owner"}},
		{authenticationv1.UserInfo{Username: "visitor", Groups: []string{"guests"}}, []string{"everyone", "group", "user"}},
		{authenticationv1.UserInfo{Username: "system:serviceaccount:a:b"}, []string{"everyone", "account"}},
		{manager, []string{"everyone", "controller"}},
	} {
		for _, host := range hosts {
			request := test{cluster: []string{tenant(`rules: [` + rules + `]`)}, user: c.user, new: "Service oil-a/s " + externalName(host)}
			if slices.Contains(c.bound, host) {
				request.denied, request.events = `"`+host+`"`, []string{"ForbiddenExternalName"}
			}
			tests[c.user.Username+" and "+host] = request
		}
	}
	run(t, tests)
}

func TestTheLastMatchingRuleDecides(t *testing.T) {
	const reason, audit = "ForbiddenExternalName", "NamespaceRuleAudit"
	spec := `rules: [{` + externalNameRule("allow", `{exp: " corp "}`) + `},
		{` + externalNameRule("deny", `{exact: [db.corp], exp: ^web, negate: true}`) + `},
		{` + externalNameRule("allow", `{exact: [mail.corp]}`) + `}, {` + externalNameRule("audit", `{exp: ^(web|ftp)}`) + `}]`
	runPolicies(t, "Service", map[string]policyCase{
		"the deny misses":      {spec: spec, new: externalName("db.corp")},
		"a later allow":        {spec: spec, new: externalName("mail.corp")},
		"no allow matches":     {spec: spec, new: externalName("web.org"), reasons: audit + " " + reason, says: "mail.corp"},
		"the deny comes last":  {spec: spec, new: externalName("ftp.corp"), reasons: audit + " " + reason, says: "db.corp"},
		"an audit denies none": {spec: spec, new: externalName("web.corp.org"), reasons: audit},
	})
}

func TestRulesAboutImages(t *testing.T) {
	const (
		reason   = "ForbiddenContainerRegistry"
		targeted = `rules: [{enforce: {workloads: {targets: [pod/initcontainers], registries: [{exact: [nginx]}]}}}]`
		both     = `containerRegistries: {allowed: [b.io, c.io]},
			rules: [{enforce: {action: allow, workloads: {registries: [{exp: '^(a|b)\.io/'}]}}}]`
	)
	of := func(image string) string { return `{spec: {containers: [{image: ` + image + `}]}}` }
	runPolicies(t, "Pod", map[string]policyCase{
		"outside the target": {spec: targeted, new: `{spec: {containers: [{image: nginx}], initContainers: [{image: "nginx:1"}]}}`},
		"inside the target": {
			spec: targeted, new: `{spec: {containers: [{image: nginx}], initContainers: [{image: nginx}]}}`, reasons: reason,
			says: "spec.initContainers[0].image",
		},
		"a rule and the classic policy allow it": {spec: both, new: of("b.io/app")},
		"only the rule allows it":                {spec: both, new: of("a.io/app"), reasons: reason, says: "b.io, c.io"},
		"only the classic policy allows it":      {spec: both, new: of("c.io/app"), reasons: reason, says: `(a|b)`},
	})
}

func TestRequiredKeysAndGeneratedObjects(t *testing.T) {
	const generated = `projectcapsule.dev/managed-by: resources`
	rules := []string{tenant(`rules: [{enforce: {action: allow,
		metadata: [{kinds: [Secret], labels: {"*": {required: true}, a.b: {values: [{exact: [c]}]}}}]}}]`)}
	secret := func(labels string) string { return `Secret oil-a/s {metadata: {labels: {` + labels + `}}}` }
	run(t, map[string]test{
		"a dot in a key is literal":      {cluster: rules, new: secret(`a-b: d`)},
		"the key itself":                 {cluster: rules, new: secret(`a.b: d`), denied: "metadata.labels[a.b]"},
		"an owner cannot fake the label": {cluster: rules, new: secret(generated), denied: "a key that matches this pattern is required"},
		"an administrator may set it":    {cluster: rules, user: admin, new: secret(generated)},
		"a stored one exempts an edit":   {cluster: rules, old: secret(generated), new: secret(generated + `, a.b: d`)},
	})
}

func TestTheStricterSettingsOfRules(t *testing.T) {
	oil := tenant(`rules: [
		{enforce: {action: allow, metadata: [
			{kinds: [Namespace], labels: {env: {default: dev}}}, {kinds: [ConfigMap], labels: {team: {required: true}}}]}},
		{namespaceSelector: {matchLabels: {env: prod}}, enforce: {}}]`)
	lax, strict := []string{oil}, []string{oil, configuration(`rules: {reserveSelectorLabels: true, judgeEmptyValues: true}`)}
	const (
		empty      = `ConfigMap oil-a/c {metadata: {labels: {team: ""}}}`
		production = `Namespace web {metadata: {labels: {env: prod}}}`
	)
	with := func(labels string) string { return member("oil-a", "oil", labels) }
	run(t, map[string]test{
		"by default an owner selects rules":  {cluster: lax, new: production},
		"an empty value":                     {cluster: strict, new: empty, denied: "is required, with a value"},
		"a value":                            {cluster: strict, new: `ConfigMap oil-a/c {metadata: {labels: {team: a}}}`},
		"a selector label takes its default": {cluster: strict, new: `Namespace web {}`, stored: `{metadata: {labels: {env: dev}}}`},
		"an owner cannot choose it":          {cluster: strict, new: production, denied: `leave it "dev"`},
		"an owner cannot remove it":          {cluster: strict, old: with(`env: prod`), new: with(``), denied: `leave it "prod"`},
		"an administrator can change it":     {cluster: strict, user: admin, old: with(`env: dev`), new: with(`env: prod`)},
		"other labels stay free":             {cluster: strict, old: with(`env: prod`), new: with(`env: prod, other: a`)},
		"the Tenant draws no warning":        {cluster: strict, user: admin, new: oil},
	})
}
