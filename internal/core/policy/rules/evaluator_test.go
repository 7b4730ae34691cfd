package rules_test

import (
	"testing"

	"github.com/tenure-project/tenure/internal/core/policy"
)

func scheduling(action, matchers string) string {
	return enforce(action, `workloads: {schedulers: [`+matchers+`]}`)
}

const (
	batchPod = `{spec: {schedulerName: batch}}`
	isBatch  = `{exact: [batch]}`
	isOther  = `{exact: [other]}`
)

func TestTheLastAllowOrDenyThatHitsDecides(t *testing.T) {
	runRows(t, "Pod.v1", map[string]row{
		"no rules":                      {object: batchPod},
		"deny by default":               {rules: `{enforce: {workloads: {schedulers: [` + isBatch + `]}}}`, object: batchPod, denied: says(`ForbiddenScheduler spec.schedulerName: the scheduler "batch" is denied by the entry "batch"`)},
		"a deny that misses":            {rules: scheduling("deny", isOther), object: batchPod},
		"an allow-list":                 {rules: scheduling("allow", isOther), object: batchPod, denied: says(`is not allowed (allowed: "other")`)},
		"deny, then allow":              {rules: scheduling("deny", isBatch) + scheduling("allow", isBatch), object: batchPod},
		"allow, then deny":              {rules: scheduling("allow", isBatch) + scheduling("deny", isBatch), object: batchPod, denied: says("denied")},
		"a later allow that misses":     {rules: scheduling("allow", isBatch) + scheduling("allow", isOther), object: batchPod},
		"an allow of another dimension": {rules: enforce("allow", `services: {types: [ClusterIP]}, workloads: {schedulers: []}`), object: batchPod},
		"audit is no list":              {rules: scheduling("audit", isOther), object: batchPod},
		"audit admits":                  {rules: scheduling("audit", isBatch), object: batchPod, audited: says("NamespaceRuleAudit spec.schedulerName")},
		"audit lifts no denial":         {rules: scheduling("deny", isBatch) + scheduling("audit", isBatch), object: batchPod, denied: says("denied"), audited: says(`"batch"`)},
		"an empty value":                {rules: scheduling("allow", isOther), object: `{}`},
		"a long list":                   {rules: scheduling("allow", `{exact: [a, b, c, d, e, f, g, h, i, j, k, l]}`), object: batchPod, denied: says(`"j" and 2 more`)},
	})
}

func TestMatchers(t *testing.T) {
	for matchers, matches := range map[string]bool{
		isBatch: true, `{exact: [Batch, bat]}`: false,
		`{exp: " atc "}`: true, `{exp: ^atc}`: false, `{exp: BATCH}`: false,
		`{exact: [other], exp: ^b}`: true, isOther + `, ` + isBatch: true,
		`{exact: [other], exp: ^b, negate: true}`: false, `{exact: [batch], exp: ^x, negate: true}`: false, `{exact: [other], exp: ^x, negate: true}`: true,
	} {
		outcome := effective(t, scheduling("deny", matchers)).Checks.Validate(create(t, "Pod.v1", batchPod))
		if len(outcome.Violations) > 0 != matches {
			t.Errorf("%s gave %v, want a hit: %t", matchers, outcome.Violations, matches)
		}
	}
}

func TestAnInvalidMatcherFailsClosed(t *testing.T) {
	runRows(t, "Pod.v1", map[string]row{
		"deny":  {rules: scheduling("deny", `{exp: "("}`), object: batchPod, denied: says("invalid")},
		"allow": {rules: scheduling("allow", `{exp: "(", negate: true}`), object: batchPod, denied: says("invalid")},
	})
}

func TestAudience(t *testing.T) {
	for audience, bound := range map[string]policy.Requester{
		`{kind: User, name: alice}`:                                 {Name: "alice"},
		`{kind: Group, name: devs}`:                                 {Groups: []string{"ops", "devs"}},
		`{kind: ServiceAccount, name: "system:serviceaccount:a:b"}`: {Name: "system:serviceaccount:a:b"},
		`{kind: Custom, name: CapsuleUser}`:                         {ConfiguredUser: true},
		`{kind: Custom, name: Administrator}`:                       {Administrator: true},
		`{kind: Custom, name: TenantOwner}`:                         {Owner: true},
		`{kind: User, name: bob}, {kind: Custom, name: Controller}`: {Controller: true},
	} {
		checks := effective(t, `{audience: [`+audience+`], enforce: {action: allow, workloads: {schedulers: [`+isOther+`]}}}`).Checks
		request := create(t, "Pod.v1", batchPod)
		request.Requester = bound
		row{denied: says("batch")}.expect(t, checks.Validate(request))
		request.Requester = policy.Requester{
			Name: "devs", Groups: []string{"alice"},
			ConfiguredUser: !bound.ConfiguredUser, Administrator: !bound.Administrator, Owner: !bound.Owner, Controller: !bound.Controller,
		}
		row{}.expect(t, checks.Validate(request))
	}
}

func TestAnUpdateAnswersForTheWholeObjectUnlessItReleases(t *testing.T) {
	checks := effective(t, scheduling("deny", isBatch)).Checks
	request := create(t, "Pod.v1", batchPod)
	request.Old = request.New
	row{denied: says("batch")}.expect(t, checks.Validate(request))
	request.Releasing = true
	row{}.expect(t, checks.Validate(request))
	request.Old = create(t, "Pod.v1", `{spec: {schedulerName: other}}`).New
	row{denied: says("batch")}.expect(t, checks.Validate(request))
}

func TestEveryViolationIsReportedInOrder(t *testing.T) {
	checks := effective(t, enforce("allow", `metadata: [{kinds: [Pod], labels: {team: {required: true}}}], workloads: {
		targets: [pod/containers], registries: [`+isOther+`], qosClasses: [Guaranteed], schedulers: [`+isOther+`], resources: {limits: {cpu: {policy: Remove}}}}`)).Checks
	for subresource, want := range map[string][]string{
		"":                    says("ForbiddenMetadata", "ForbiddenPodResources", "ForbiddenScheduler", "ForbiddenQoSClass", "containers[0]", "containers[1]"),
		"ephemeralcontainers": says("ForbiddenScheduler", "ForbiddenQoSClass", "containers[0]", "containers[1]"),
		"resize":              says("ForbiddenPodResources"),
		"status":              nil,
	} {
		request := create(t, "Pod.v1", `{spec: {schedulerName: batch, containers: [{image: a, resources: {limits: {cpu: 1}}}, {image: b}]}}`)
		request.Subresource = subresource
		row{denied: want}.expect(t, checks.Validate(request))
	}
}
