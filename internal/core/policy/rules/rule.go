package rules

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// ruleFields are those for which a rule has one list, in the order in which they report.
var ruleFields = []*ruleField{schedulers, qosClasses, registries, serviceTypes, loadBalancers, externalNames, nodePorts, hostnames}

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
	r := &rule{
		body:      v1beta2.RuleBody{Audience: body.Audience, Enforce: &enforce},
		action:    enforce.Action,
		entries:   map[*ruleField][]entry{},
		resources: compileResources(c, path.Child("workloads"), enforce.Workloads),
	}
	for _, d := range ruleFields {
		if entries := d.entries(c, path, &enforce); len(entries) > 0 {
			r.entries[d] = entries
		}
	}
	for i, item := range enforce.Metadata {
		r.metadata = append(r.metadata, compileMetadataItem(c, path.Child("metadata").Index(i), item, r.action))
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
}

// Load compiles rules that have been selected and rendered before. An invalid part fails closed.
func Load(bodies []v1beta2.RuleBody, settings v1beta2.RulesConfiguration) Effective {
	return assemble(compileBodies(&policy.Compiler{}, bodies), settings)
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

func assemble(rules []*rule, settings v1beta2.RulesConfiguration) Effective {
	effective := Effective{Managed: managedBy(rules)}
	for _, r := range rules {
		effective.Bodies = append(effective.Bodies, r.body)
	}
	effective.Checks = append(metadataChecks(rules, settings.JudgeEmptyValues), resourceChecks(rules)...)
	for _, d := range ruleFields {
		effective.Checks = append(effective.Checks, d.checks(rules)...)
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
