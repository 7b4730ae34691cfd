package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// ruleFields are those for which a rule has one list, in the order in which they report.
var ruleFields = []*ruleField{
	schedulers, qosClasses, registries, serviceTypes, externalIPs, loadBalancers, externalNames, nodePorts, hostnames,
}

// rule is one compiled audience and enforce block.
type rule struct {
	body      v1beta2.RuleBody
	action    v1beta2.RuleAction
	entries   map[*ruleField][]entry
	resources []resourcePolicy
	metadata  []metadataItem
}

func compileRule(c *policy.Compiler, path *field.Path, body v1beta2.RuleBody) *rule {
	checkAudience(c, path.Child("audience"), body.Audience)
	if body.Enforce == nil {
		return nil
	}
	path = path.Child("enforce")
	enforce := *body.Enforce
	enforce.Action = cmp.Or(enforce.Action, deny)
	r := &rule{body: v1beta2.RuleBody{Audience: body.Audience, Enforce: &enforce}, action: enforce.Action, entries: map[*ruleField][]entry{}}
	r.resources = r.compileResources(c, path.Child("workloads"), enforce.Workloads)
	for _, f := range ruleFields {
		r.entries[f] = f.entries(c, path, &enforce)
	}
	for i, item := range enforce.Metadata {
		r.metadata = append(r.metadata, r.compileMetadataItem(c, path.Child("metadata").Index(i), item))
	}

	if len(body.Audience) > 0 && enforce.Workloads != nil {
		c.Warn(path.Child("workloads"),
			"binds only Pods that the audience itself sends; those of a Deployment or a Job come from a Kubernetes controller")
	}
	if len(body.Audience) > 0 && len(managedBy([]*rule{r})) > 0 {
		c.Warn(path.Child("metadata"), "has managed values, which reach every existing object whatever the audience")
	}
	return r
}

// Effective is the rules of one namespace. It is immutable, and its zero value has none.
type Effective struct {
	// Bodies are the rules, in order and rendered.
	Bodies []v1beta2.RuleBody
	Checks policy.Checks
	// Managed is what every existing object should carry.
	Managed ManagedValues

	metadata metadataRules
}

// Offers reports whether the rules write a value for a label of the request's object, or spell it out in an allow list.
func (e Effective) Offers(request *policy.Request, key, value string) bool {
	return e.metadata.offers(request, key, value)
}

// Load compiles rules that have been selected and rendered before. An invalid part fails closed.
func Load(bodies []v1beta2.RuleBody) Effective {
	return assemble(compileBodies(&policy.Compiler{}, bodies))
}

// CheckBodies records what is wrong with the spec of a RuleStatus.
func CheckBodies(c *policy.Compiler, bodies []v1beta2.RuleBody) {
	compileBodies(c, bodies)
	quotas := quotaChecker{}
	for i, body := range bodies {
		quotas.check(c, bodiesPath.Index(i).Child("quota"), body.Quota)
	}
}

var bodiesPath = field.NewPath("spec")

func compileBodies(c *policy.Compiler, bodies []v1beta2.RuleBody) []*rule {
	var rules []*rule
	for i, body := range bodies {
		if r := compileRule(c, bodiesPath.Index(i), body); r != nil {
			rules = append(rules, r)
		}
	}
	return rules
}

func assemble(rules []*rule) Effective {
	effective := Effective{Managed: managedBy(rules), metadata: metadataItemsOf(rules)}
	for _, r := range rules {
		effective.Bodies = append(effective.Bodies, r.body)
	}
	effective.Checks = append(effective.metadata.checks(), resourceChecks(rules)...)
	for _, f := range ruleFields {
		effective.Checks = append(effective.Checks, f.checks(rules)...)
	}
	return effective
}

// Unavailable replaces rules that cannot be rendered. It denies every write that is not Releasing.
func Unavailable(cause error) Effective {
	return Effective{Checks: policy.Checks{{RechecksStored: true, Validate: func(request *policy.Request, outcome *policy.Outcome) {
		if !request.Releasing && !policy.IsEvent(request.Kind.GroupKind()) {
			outcome.Deny("", policy.Value{}, cause.Error())
		}
	}}}}
}

// CustomAudience is the kind of an audience that is a class of callers.
const CustomAudience = "Custom"

var customAudiences = map[string]func(policy.Requester) bool{
	"CapsuleUser":   func(r policy.Requester) bool { return r.ConfiguredUser },
	"Administrator": func(r policy.Requester) bool { return r.Administrator },
	"TenantOwner":   func(r policy.Requester) bool { return r.Owner },
	"Controller":    func(r policy.Requester) bool { return r.Controller },
}

var audienceKinds = []string{"User", "Group", "ServiceAccount", CustomAudience}

func checkAudience(c *policy.Compiler, path *field.Path, audience []v1beta2.Audience) {
	for i, member := range audience {
		switch path := path.Index(i); {
		case !slices.Contains(audienceKinds, member.Kind):
			c.Problems = append(c.Problems, field.NotSupported(path.Child("kind"), member.Kind, audienceKinds))
		case strings.TrimSpace(member.Name) == "":
			c.Problems = append(c.Problems, field.Required(path.Child("name"), ""))
		case member.Kind == CustomAudience && customAudiences[member.Name] == nil:
			c.Problems = append(c.Problems, field.NotSupported(path.Child("name"), member.Name, slices.Sorted(maps.Keys(customAudiences))))
		}
	}
}

// binds reports whether the requester is in the rule's audience.
func (r *rule) binds(requester policy.Requester) bool {
	return len(r.body.Audience) == 0 || slices.ContainsFunc(r.body.Audience, func(member v1beta2.Audience) bool {
		switch member.Kind {
		case "Group":
			return slices.Contains(requester.Groups, member.Name)
		case CustomAudience:
			matches, known := customAudiences[member.Name]
			return known && matches(requester)
		}
		return member.Name == requester.Name
	})
}

// quotaChecker validates the quota items of one object, whose names must differ across its rules.
type quotaChecker struct {
	// tenant is empty for a RuleStatus.
	tenant string
	names  []string
}

func (q *quotaChecker) check(c *policy.Compiler, path *field.Path, quotas []v1beta2.RuleQuota) {
	for i, quota := range quotas {
		name, hard := path.Index(i).Child("name"), path.Index(i).Child("hard")
		generated := q.tenant + "-" + quota.Name
		switch faults, generatedFaults := validation.IsDNS1123Label(quota.Name), validation.IsDNS1123Subdomain(generated); {
		case len(faults) > 0:
			c.Invalid(name, quota.Name, strings.Join(faults, "; "))
		case slices.Contains(q.names, quota.Name):
			c.Problems = append(c.Problems, field.Duplicate(name, quota.Name))
		case q.tenant != "" && len(generatedFaults) > 0:
			c.Invalid(name, quota.Name, "gives the quota the name "+generated+": "+strings.Join(generatedFaults, "; "))
		}
		q.names = append(q.names, quota.Name)

		if len(quota.Hard) == 0 {
			c.Problems = append(c.Problems, field.Required(hard, "limit at least one resource"))
		}
		for _, resource := range slices.Sorted(maps.Keys(quota.Hard)) {
			if amount := quota.Hard[resource]; amount.Sign() < 0 {
				c.Invalid(hard.Key(string(resource)), amount.String(), "must not be negative")
			}
		}
	}
}
