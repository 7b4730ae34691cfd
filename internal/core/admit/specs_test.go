package admit_test

import (
	"strings"
	"testing"
)

// wantMentions fails the test unless the text has all of the parts.
func wantMentions(t *testing.T, text string, parts []string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func TestAnInvalidSpecIsDeniedWithEveryFieldNamed(t *testing.T) {
	for name, c := range map[string]struct {
		object string
		fields []string
	}{
		"a Tenant": {`Tenant coal {spec: {
			owners: [{kind: ServiceAccount, name: robot}],
			permissions: {matchOwners: [{matchExpressions: [{key: a, operator: Near}]}]},
			additionalRoleBindings: [
				{clusterRoleName: view, subjects: [{kind: User, name: fine}]},
				{clusterRoleName: view, subjects: [{kind: ServiceAccount, name: "Not_A_Name"}]},
				{clusterRoleName: view, subjects: [{kind: Robot, name: r}]},
				{clusterRoleName: "a/b", subjects: [{kind: User, name: fine}]}],
			containerRegistries: {allowedRegex: "("},
			storageClasses: {allowedRegex: "("},
			priorityClasses: {allowedRegex: "("},
			runtimeClasses: {matchExpressions: [{key: a, operator: In}]},
			ingressOptions: {allowedClasses: {allowedRegex: "("}, allowedHostnames: {allowedRegex: "("}},
			namespaceOptions: {
				forbiddenLabels: {deniedRegex: "("},
				forbiddenAnnotations: {deniedRegex: "("},
				requiredMetadata: {labels: {env: "("}},
				additionalMetadata: {labels: {unknown: "{{ tenant.uid }}", unbalanced: "{{ namespace", spaced: "a b"}},
				additionalMetadataList: [{annotations: {"bad key": v}}]}}}`, []string{
			"spec.owners[0].name", "spec.permissions.matchOwners[0]", "spec.additionalRoleBindings[1].subjects[0].name",
			"spec.additionalRoleBindings[2].subjects[0].kind", "spec.additionalRoleBindings[3].clusterRoleName",
			"spec.containerRegistries.allowedRegex", "spec.storageClasses.allowedRegex", "spec.priorityClasses.allowedRegex",
			"spec.runtimeClasses", "spec.ingressOptions.allowedClasses.allowedRegex", "spec.ingressOptions.allowedHostnames.allowedRegex",
			"forbiddenLabels.deniedRegex", "forbiddenAnnotations.deniedRegex", "requiredMetadata.labels[env]",
			"labels[unknown]", "labels[unbalanced]", "labels[spaced]", "additionalMetadataList[0].annotations",
		}},
		"a Tenant's rules": {tenant(`rules: [
			{permissions: {
				bindings: [{clusterRoleName: view, subjects: [{kind: Robot, name: a}]}],
				promotions: [{selector: {matchLabels: {"a b": c}}}]}},
			{namespaceSelector: {matchLabels: {"a b": c}}, audience: [{kind: Custom, name: Owner}], quota: [{name: A}]},
			{enforce: {
				workloads: {schedulers: [{exp: "("}, {exact: ["{{ if }}", '{{ env "HOME" }}']}],
				resources: {limits: {cpu: {policy: Ratio}}}},
				services: {loadBalancers: {cidrs: ["{{ .a }}"]}, nodePorts: {ports: [{from: 2, to: 1}]}},
				ingress: {types: [Ingress]},
				metadata: [{kinds: [Node, Nothing, "{{ .a }}"], labels: {"{{ .a }}": {default: b}}}]}}]`), []string{
			"spec.rules[0].permissions.bindings[0].subjects[0].kind", "spec.rules[0].permissions.promotions[0].selector",
			"spec.rules[1].namespaceSelector", "spec.rules[1].audience[0].name", "spec.rules[1].quota[0].name",
			"spec.rules[1].quota[0].hard",
			"spec.rules[2].enforce.workloads.schedulers[0].exp", "schedulers[1].exact[0]", `"env" is not available`, "limits[cpu].value",
			"cidrs[0]", "nodePorts.ports[0]", "ingress.hostnames", "is cluster-scoped", "metadata[0].kinds[1]", "metadata[0].kinds[2]",
			"need a plain key",
		}},
		"a configuration": {`CapsuleConfiguration other {spec: {
			protectedNamespaceRegex: "(unclosed",
			nodeMetadata: {forbiddenLabels: {deniedRegex: "("}},
			users: [{kind: ServiceAccount, name: robot}],
			administrators: [{kind: ServiceAccount, name: robot}],
			impersonation: {globalDefaultServiceAccount: robot},
			admission: {validating: {name: hooks, client: {}}}}}`, []string{
			"spec.protectedNamespaceRegex", "(unclosed", "spec.nodeMetadata.forbiddenLabels.deniedRegex", "spec.users[0].name",
			"spec.administrators[0].name", "globalDefaultServiceAccountNamespace", "spec.admission.validating.client",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			result, _ := test{user: admin, new: c.object}.send(t)
			wantMentions(t, result.Message(), c.fields)
		})
	}
}

func TestOnlyDeprecatedFieldsDrawAWarning(t *testing.T) {
	for name, c := range map[string]struct {
		object string
		fields []string
	}{
		"policies": {
			tenant(`containerRegistries: {allowed: [a]}, imagePullPolicies: [Always], priorityClasses: {allowed: [a]},
				runtimeClasses: {allowed: [a]}, storageClasses: {allowed: [a]}, deviceClasses: {allowed: [a]}, ingressOptions: {},
				gatewayOptions: {}, serviceOptions: {}, podOptions: {}, resourceQuotas: {items: [{}]}, limitRanges: {items: [{limits: []}]},
				networkPolicies: {items: [{podSelector: {}}]}, rules: [{}]`),
			nil,
		},
		"namespace options": {
			tenant(`namespaceOptions: {
				additionalMetadata: {}, additionalMetadataList: [{}], requiredMetadata: {}, forbiddenLabels: {},
				forbiddenAnnotations: {}}`),
			nil,
		},
		"the configuration": {
			configuration(`userNames: [a], userGroups: [b], nodeMetadata: {forbiddenLabels: {denied: [a]}}`),
			[]string{"userNames", "userGroups"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, _ := test{user: admin, new: c.object}.send(t)
			warnings := result.WarningTexts()
			if !result.Allowed() || len(warnings) != len(c.fields) {
				t.Errorf("denied with %q and warned of %q, want a warning for each of %q", result.Message(), warnings, c.fields)
			}
			for _, field := range c.fields {
				wantMentions(t, strings.Join(warnings, "\n"), []string{"." + field + " is deprecated"})
			}
		})
	}
}

func TestADoubtfulSpecDrawsAWarning(t *testing.T) {
	limited := func(key, limit string) string {
		return `Tenant oil {metadata: {annotations: {quota.resources.capsule.clastix.io/` + key + `: "` + limit + `"}}, spec: {}}`
	}
	hostnames := func(pattern string) string {
		return tenant(`ingressOptions: {allowedHostnames: {allowedRegex: '` + pattern + `'}}`)
	}
	run(t, map[string]test{
		"an anchored pattern":         {user: admin, new: hostnames(`^a\.io$`)},
		"one that is not":             {user: admin, new: hostnames(`^a\.io`), warned: "not anchored"},
		"a count that is no number":   {user: admin, new: limited("secrets._v1", "many"), warned: "limits nothing"},
		"a count without its version": {user: admin, new: limited("secrets", "1"), warned: "limits nothing"},
		"a malformed network": {
			user: admin, new: tenant(`serviceOptions: {externalIPs: {allowed: [192.0.2.1, 192.0.2.0/99]}}`),
			warned: "externalIPs.allowed[1]",
		},
	})

	result, _ := test{user: admin, new: tenant(`rules: [
		{enforce: {metadata: [{kinds: [Namespace], labels: {pinned: {managed: a}}}]}},
		{namespaceSelector: {matchLabels: {pinned: a, loose: a}}, audience: [{kind: Custom, name: TenantOwner}],
			quota: [{name: a, hard: {pods: 1}}], enforce: {
			workloads: {qosClasses: [Best], registries: [{exp: "{{ .tenant.metadata.name }}", policy: [Sometimes]}]},
			metadata: [{kinds: [Pod], labels: {a: {managed: b}}}]}}]`)}.send(t)
	if !result.Allowed() {
		t.Errorf("doubtful rules were denied: %s", result.Message())
	}
	wantMentions(t, strings.Join(result.WarningTexts(), "\n"), []string{
		"choose their rules: loose;", "binds only Pods that the audience itself sends", "qosClasses[0]", "policy[0]", "regexQuoteMeta",
		"whatever the audience",
	})
}

func TestEditsOfQuotasInUse(t *testing.T) {
	global := func(selected, hard string) string {
		return `GlobalResourceQuota shared {spec: {
			namespaceSelectors: [{matchLabels: {capsule.clastix.io/tenant: ` + selected + `}}], quota: {hard: {` + hard + `}}}}`
	}
	custom := func(path, condition string) string {
		return `CustomQuota oil-a/sizes {spec: {limit: 9, sources: [
			{apiVersion: v1, kind: ConfigMap, path: ` + path + `, selectors: [{celExpressions: ["` + condition + `"]}]}]},
			status: {usage: {used: 2}}}`
	}
	oldGlobal, oldCustom := global("oil", `pods: 5, services: 5`), custom(".data.size", "true")
	inUse := []string{oldGlobal, oldCustom, `Pod oil-a/p {}`, `ConfigMap oil-a/c {data: {size: "2"}}`}
	edit := func(old, updated, denied string) test {
		return test{cluster: inUse, user: admin, old: old, new: updated, denied: denied}
	}
	run(t, map[string]test{
		"an unused limit is removed":     edit(oldGlobal, global("oil", `pods: 5`), ""),
		"a used one is not":              edit(oldGlobal, global("oil", `services: 5`), "cannot be removed"),
		"the selectors change":           edit(oldGlobal, global("gas", `pods: 5, services: 5`), ""),
		"but not while a limit shrinks":  edit(oldGlobal, global("gas", `pods: 4, services: 5`), "one after the other"),
		"a source's selector changes":    edit(oldCustom, custom(".data.size", "1 == 1"), ""),
		"but must be a condition":        edit(oldCustom, custom(".data.size", "1"), "must yield a boolean"),
		"a source's path may not change": edit(oldCustom, custom(".data.other", "true"), "only selectors and cel"),
	})
}

func TestEditsOfPoolsAndReplicatedObjectsInUse(t *testing.T) {
	pool := func(hard string) string {
		return `ResourcePool p {spec: {selectors: [{matchLabels: {a: b}}], quota: {hard: {` + hard + `}}},
			status: {allocation: {used: {cpu: 6}}, claims: {oil-a: [{name: c, namespace: oil-a, uid: c, claims: {cpu: 6}}]}}}`
	}
	claim := func(pool string) string {
		return `ResourcePoolClaim oil-a/c {spec: {pool: ` + pool +
			`, claim: {cpu: 6}}, status: {conditions: [{type: Bound, status: "True"}]}}`
	}
	replicated := func(owners string) string {
		return `ConfigMap oil-a/c {metadata: {ownerReferences: [` + owners + `],
			labels: {projectcapsule.dev/created-by: replications, projectcapsule.dev/managed-by: replications}}}`
	}
	const owner = `{apiVersion: capsule.clastix.io/v1beta2, kind: GlobalTenantResource, name: g, uid: g}`
	tracked := []string{`GlobalTenantResource g {status: {
		processedItems: [{kind: ConfigMap, namespace: oil-a, name: c, status: {created: true}}]}}`}
	run(t, map[string]test{
		"a pool drops an unallocated resource": {user: admin, old: pool(`cpu: 10, pods: 4`), new: pool(`cpu: 10`)},
		"but no allocated one": {
			user: admin, old: pool(`cpu: 10, pods: 4`), new: pool(`pods: 4`), denied: "cannot be removed",
		},
		"a claim in use keeps its pool": {user: admin, old: claim("p"), new: claim("other"), denied: "spec.pool"},
		"an owner cannot orphan a copy": {
			cluster: tracked, old: replicated(owner), new: replicated(``), denied: "GlobalTenantResource g",
		},
		"nor can an administrator": {
			cluster: tracked, user: admin, old: replicated(owner), new: replicated(``), denied: "GlobalTenantResource g",
		},
	})
}
