package plan

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

// OwnPolicies finds the remote policy of an object, by its id or else its marker, and the ids of any marked copies.
func OwnPolicies(policy *v1alpha1.Policy, remote []management.Policy) (own *management.Policy, duplicates []string) {
	for _, candidate := range remote {
		if candidate.ID == policy.Status.PolicyID {
			own = &candidate
		}
	}
	for _, candidate := range remote {
		switch {
		case !strings.Contains(candidate.Description, marker(policy.UID)):
		case own == nil:
			own = &candidate
		case own.ID != candidate.ID:
			duplicates = append(duplicates, candidate.ID)
		}
	}
	return own, duplicates
}

// DesiredPolicy returns the request that creates the policy.
func DesiredPolicy(policy *v1alpha1.Policy, groups Groups) (management.PolicyRequest, error) {
	spec := policy.Spec
	sources, sourcesErr := groups.Resolve("spec.sourceGroups", spec.SourceGroups)
	destinations, destinationsErr := groups.Resolve("spec.destinationGroups", spec.DestinationGroups)
	if err := errors.Join(sourcesErr, destinationsErr); err != nil {
		return management.PolicyRequest{}, err
	}
	rule := management.RuleRequest{
		Name: spec.Name, Enabled: ptr.Deref(spec.Enabled, true), Action: spec.Action, Protocol: spec.Protocol,
		Bidirectional: spec.Bidirectional, Sources: sources, Destinations: destinations,
	}
	for _, port := range spec.Ports {
		rule.Ports = append(rule.Ports, strconv.Itoa(int(port)))
	}
	for _, span := range spec.PortRanges {
		rule.PortRanges = append(rule.PortRanges, management.PortRange(span))
	}
	return management.PolicyRequest{
		Name: spec.Name, Description: strings.TrimSpace(spec.Description + " " + marker(policy.UID)),
		Enabled: rule.Enabled, Rules: []management.RuleRequest{rule},
	}, nil
}

// PolicyUpdate returns the request that makes a remote policy the desired one, and whether it differs at all.
// Posture checks are kept, since a Policy cannot declare them and they only narrow an accepting policy.
func PolicyUpdate(desired management.PolicyRequest, remote management.Policy) (update management.PolicyRequest, differs bool) {
	desired.PostureChecks = remote.PostureChecks
	update = desired
	update.Rules = slices.Clone(desired.Rules)
	if len(remote.Rules) > 0 {
		update.Rules[0].ID = remote.Rules[0].ID
	}
	return update, !equality.Semantic.DeepEqual(normalized(desired), normalized(remote.Request()))
}

// SwitchOff returns the request that disables a remote policy and changes nothing else, and whether the object asks for it.
func SwitchOff(policy *v1alpha1.Policy, remote *management.Policy) (update management.PolicyRequest, wanted bool) {
	if remote == nil || !remote.Enabled || len(remote.Rules) == 0 || ptr.Deref(policy.Spec.Enabled, true) {
		return update, false
	}
	update = remote.Request()
	update.Rules = update.Rules[:1]
	update.Enabled, update.Rules[0].Enabled = false, false
	return update, true
}

// CheckStored fails if the stored policy differs from the one sent, as it does when a group has just been deleted.
func CheckStored(desired management.PolicyRequest, answer management.Policy) error {
	if _, differs := PolicyUpdate(desired, answer); differs {
		return missing("NetBird stored a policy other than the one sent, as it does when one of its groups is gone")
	}
	return nil
}

func normalized(policy management.PolicyRequest) management.PolicyRequest {
	policy.Rules = slices.Clone(policy.Rules)
	for i := range policy.Rules {
		rule := &policy.Rules[i]
		rule.ID, rule.Description = "", ""
		rule.Sources, rule.Destinations, rule.Ports = distinct(rule.Sources), distinct(rule.Destinations), distinct(rule.Ports)
		rule.PortRanges = slices.Compact(slices.SortedFunc(slices.Values(rule.PortRanges), func(a, b management.PortRange) int {
			return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End))
		}))
	}
	return policy
}
