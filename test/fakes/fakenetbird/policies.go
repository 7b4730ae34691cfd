package fakenetbird

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tenure-project/tenure/internal/netbird/management"
)

func defaultPolicy() management.PolicyRequest {
	return management.PolicyRequest{Name: "Default", Enabled: true, Rules: []management.RuleRequest{{
		ID: DefaultPolicyID, Name: "Default", Enabled: true, Action: management.Accept, Protocol: management.AnyProtocol,
		Bidirectional: true, Sources: []string{AllGroupID}, Destinations: []string{AllGroupID},
	}}}
}

type policyAnswer struct {
	ID string `json:"id"`
	management.PolicyRequest
	Rules []ruleAnswer `json:"rules"`
}

// ruleAnswer has null for an empty side.
type ruleAnswer struct {
	management.RuleRequest
	Sources      []groupSummary `json:"sources"`
	Destinations []groupSummary `json:"destinations"`
}

func (s *Server) describePolicy(id string, policy management.PolicyRequest) policyAnswer {
	summarize := func(ids []string) (groups []groupSummary) {
		for _, id := range ids {
			groups = append(groups, s.summarize(id))
		}
		return groups
	}
	answer := policyAnswer{ID: id, PolicyRequest: policy}
	for _, rule := range policy.Rules {
		answer.Rules = append(answer.Rules,
			ruleAnswer{RuleRequest: rule, Sources: summarize(rule.Sources), Destinations: summarize(rule.Destinations)})
	}
	return answer
}

func (s *Server) listPolicies(call) ([]policyAnswer, *apiError) {
	answer := []policyAnswer{}
	for id, policy := range s.policies {
		answer = append(answer, s.describePolicy(id, policy))
	}
	return answer, nil
}

func (s *Server) getPolicy(c call) (policyAnswer, *apiError) {
	id := c.PathValue("policyId")
	policy, found := s.policies[id]
	if !found {
		return policyAnswer{}, notFound("policy", id)
	}
	return s.describePolicy(id, policy), nil
}

func (s *Server) createPolicy(c call) (policyAnswer, *apiError) {
	return s.savePolicy(c, s.newID("policy"))
}

func (s *Server) updatePolicy(c call) (policyAnswer, *apiError) {
	present, apiErr := s.getPolicy(c)
	if apiErr != nil {
		return policyAnswer{}, apiErr
	}
	return s.savePolicy(c, present.ID)
}

// savePolicy echoes every rule but keeps only the first, and drops unknown ids without an error.
func (s *Server) savePolicy(c call, id string) (policyAnswer, *apiError) {
	policy, apiErr := decode[management.PolicyRequest](c)
	switch {
	case apiErr != nil:
		return policyAnswer{}, apiErr
	case policy.Name == "":
		return policyAnswer{}, invalid("policy name shouldn't be empty")
	case len(policy.Rules) == 0:
		return policyAnswer{}, invalid("policy rules shouldn't be empty")
	}
	unknown := func(id string) bool { return s.groups[id] == nil }
	for i := range policy.Rules {
		rule := &policy.Rules[i]
		rule.ID = cmp.Or(rule.ID, id)
		if fault := faultOfRule(rule, id); fault != "" {
			return policyAnswer{}, invalid(fault)
		}
		rule.Sources, rule.Destinations = slices.DeleteFunc(rule.Sources, unknown), slices.DeleteFunc(rule.Destinations, unknown)
	}
	if slices.Contains(policy.PostureChecks, PostureCheckID) {
		policy.PostureChecks = []string{PostureCheckID}
	} else {
		policy.PostureChecks = nil
	}
	answer := s.describePolicy(id, policy)
	policy.Rules = policy.Rules[:1]
	s.policies[id] = policy
	return answer, nil
}

func faultOfRule(rule *management.RuleRequest, policyID string) string {
	outside := func(port int32) bool { return port < 1 || port > 65535 }
	switch {
	case rule.ID != policyID:
		return "invalid rule ID: " + rule.ID
	case rule.Action != management.Accept && rule.Action != management.Drop:
		return "unknown action type"
	case !slices.Contains([]string{management.AnyProtocol, management.TCP, "udp", "icmp", "netbird-ssh"}, rule.Protocol):
		return "unknown protocol type: " + rule.Protocol
	case (rule.Sources == nil) == (rule.SourceResource == nil):
		return "specify either sources or a source resource"
	case (rule.Destinations == nil) == (rule.DestinationResource == nil):
		return "specify either destinations or a destination resource"
	case len(rule.Ports) > 0 && len(rule.PortRanges) > 0:
		return "specify either individual ports or port ranges, not both"
	case len(rule.Ports)+len(rule.PortRanges) > 0 && (rule.Protocol == management.AnyProtocol || rule.Protocol == "icmp"):
		return "ports are not allowed for all or icmp"
	case slices.ContainsFunc(rule.PortRanges, func(r management.PortRange) bool { return outside(r.Start) || outside(r.End) }),
		slices.ContainsFunc(rule.Ports, func(port string) bool {
			number, err := strconv.ParseInt(port, 10, 32)
			return err != nil || outside(int32(number))
		}):
		return "valid port value is in 1..65535 range"
	}
	return ""
}

func (s *Server) deletePolicy(c call) (struct{}, *apiError) {
	present, apiErr := s.getPolicy(c)
	delete(s.policies, present.ID)
	return struct{}{}, apiErr
}
