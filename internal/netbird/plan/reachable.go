package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

// proxyPort is the only one that the stock client tries.
const proxyPort = 443

// Admission is what one accepting policy does for the callers of a proxy.
type Admission struct {
	Policy   string
	AllToAll bool
	// Callers is empty if drop policies block them all.
	Callers []management.GroupRef
}

// Admissions returns the policies that accept connections to a proxy whose peers are in the groups, and in All.
func Admissions(groupIDs []string, policies []management.Policy) (admissions []Admission) {
	var dropped []management.GroupRef
	for _, rule := range enabledRules(policies) {
		if rule.Action == management.Drop {
			dropped = append(dropped, rule.callersOf(groupIDs)...)
		}
	}
	isDropped := func(caller management.GroupRef) bool { return slices.Contains(dropped, caller) || hasAll(dropped) }
	for _, rule := range enabledRules(policies) {
		if callers := rule.callersOf(groupIDs); rule.Action == management.Accept && len(callers) > 0 {
			admissions = append(admissions, Admission{rule.policy, rule.isAllToAll(), slices.DeleteFunc(slices.Clone(callers), isDropped)})
		}
	}
	return admissions
}

// Reachable says whether any policy lets a peer connect to such a proxy.
func Reachable(groupIDs []string, groups []management.Group, policies []management.Policy) metav1.Condition {
	var declared, allToAll, cancelled []string
	for _, admission := range Admissions(groupIDs, policies) {
		switch {
		case len(admission.Callers) == 0:
			cancelled = append(cancelled, admission.Policy)
		case admission.AllToAll:
			allToAll = append(allToAll, admission.Policy)
		default:
			declared = append(declared, admission.Policy)
		}
	}

	condition := metav1.Condition{Type: v1alpha1.ReachableCondition, Status: metav1.ConditionTrue}
	switch {
	case len(declared) > 0:
		condition.Reason = v1alpha1.AdmittedReason
		condition.Message = strings.TrimSpace("Callers are admitted on TCP 443 by " + quoted(declared) + ". " + AllToAllWarning(policies))
	case len(allToAll) > 0:
		condition.Reason = v1alpha1.OnlyAllToAllReason
		condition.Message = "Only the account's all-to-all policy " + quoted(allToAll) + " admits callers, and it admits every peer. " +
			advice(groupIDs, groups)
	case len(cancelled) > 0:
		condition.Status, condition.Reason = metav1.ConditionFalse, v1alpha1.NoPolicyReason
		condition.Message = "A policy with the action drop refuses everyone whom " + quoted(cancelled) + " would admit on TCP 443."
	default:
		condition.Status, condition.Reason = metav1.ConditionFalse, v1alpha1.NoPolicyReason
		condition.Message = "No enabled policy admits anyone on TCP 443. " + advice(groupIDs, groups)
	}
	return condition
}

// AllToAllWarning returns a sentence about the policies that let every peer reach every other, or nothing.
func AllToAllWarning(policies []management.Policy) string {
	var names []string
	for _, rule := range enabledRules(policies) {
		if rule.Action == management.Accept && rule.isAllToAll() {
			names = append(names, rule.policy)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "While the all-to-all policy " + quoted(names) + " is enabled, it admits every peer whatever other policies accept."
}

func advice(groupIDs []string, groups []management.Group) string {
	var names []string
	for _, id := range groupIDs {
		group, _ := withID(groups, id)
		names = append(names, group.Name)
	}
	const policy = "a Policy with the callers in sourceGroups, %s in destinationGroups, the protocol tcp and the port 443."
	if len(names) == 0 {
		return fmt.Sprintf("Put a Group in spec.groups, and add "+policy, "that Group")
	}
	return fmt.Sprintf("Add "+policy, quoted(names))
}

type enabledRule struct {
	management.Rule
	policy string
}

func enabledRules(policies []management.Policy) (rules []enabledRule) {
	for _, policy := range policies {
		for _, rule := range policy.Rules {
			if policy.Enabled && rule.Enabled {
				rules = append(rules, enabledRule{Rule: rule, policy: policy.Name})
			}
		}
	}
	return rules
}

func (r enabledRule) isAllToAll() bool { return hasAll(r.Sources) && hasAll(r.Destinations) }

// callersOf returns the groups whose connections to the proxy the rule covers.
func (r enabledRule) callersOf(groupIDs []string) (callers []management.GroupRef) {
	holdsProxy := func(side []management.GroupRef) bool {
		return hasAll(side) || slices.ContainsFunc(side, func(group management.GroupRef) bool { return slices.Contains(groupIDs, group.ID) })
	}
	if r.coversPort() && holdsProxy(r.Destinations) {
		callers = withResource(r.Sources, r.SourceResource)
	}
	if r.coversPort() && r.Bidirectional && holdsProxy(r.Sources) {
		callers = slices.Concat(callers, withResource(r.Destinations, r.DestinationResource))
	}
	return callers
}

func (r enabledRule) coversPort() bool {
	return r.Protocol == management.AnyProtocol || r.Protocol == management.TCP && (len(r.Ports)+len(r.PortRanges) == 0 ||
		slices.Contains(r.Ports, strconv.Itoa(proxyPort)) ||
		slices.ContainsFunc(r.PortRanges, func(span management.PortRange) bool { return span.Start <= proxyPort && proxyPort <= span.End }))
}

// withResource counts a single peer as a group of one.
func withResource(groups []management.GroupRef, resource *management.Resource) []management.GroupRef {
	if resource != nil && resource.Type == "peer" {
		return []management.GroupRef{{ID: resource.ID}}
	}
	return groups
}

func hasAll(groups []management.GroupRef) bool {
	return slices.ContainsFunc(groups, func(group management.GroupRef) bool { return group.Name == management.AllGroup })
}

// quoted sorts the names, because NetBird's order varies and a changed message causes a status write.
func quoted(names []string) string {
	names = distinct(names)
	for i, name := range names {
		names[i] = strconv.Quote(name)
	}
	return strings.Join(names, ", ")
}
