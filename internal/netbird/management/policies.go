package management

import (
	"context"
	"net/http"
)

// The actions of a rule, and the protocols that can reach a proxy.
const (
	Accept = "accept"
	Drop   = "drop"

	AnyProtocol = "all"
	TCP         = "tcp"
)

// Policy says which peers may connect to which.
type Policy struct {
	ID string `json:"id"`
	PolicyOf[GroupRef]
}

// Rule is the rule of a Policy.
type Rule = RuleOf[GroupRef]

// PolicyRequest creates or replaces a policy.
type PolicyRequest = PolicyOf[string]

// RuleRequest is the rule of a PolicyRequest.
type RuleRequest = RuleOf[string]

// PolicyOf is a policy whose groups are ids, in a request, or objects, in an answer.
type PolicyOf[G string | GroupRef] struct {
	Name          string   `json:"name"`
	Description   string   `json:"description"`
	Enabled       bool     `json:"enabled"`
	PostureChecks []string `json:"source_posture_checks"`
	// Rules must have one entry in a request: the server keeps no more.
	Rules []RuleOf[G] `json:"rules"`
}

// RuleOf is a rule of a PolicyOf.
type RuleOf[G string | GroupRef] struct {
	// ID is empty in a new rule, and must be repeated in an update.
	ID                  string      `json:"id,omitempty"`
	Name                string      `json:"name"`
	Description         string      `json:"description,omitempty"`
	Enabled             bool        `json:"enabled"`
	Action              string      `json:"action"`
	Bidirectional       bool        `json:"bidirectional"`
	Protocol            string      `json:"protocol"`
	Ports               []string    `json:"ports,omitempty"`
	PortRanges          []PortRange `json:"port_ranges,omitempty"`
	Sources             []G         `json:"sources,omitzero"`
	SourceResource      *Resource   `json:"sourceResource,omitempty"`
	Destinations        []G         `json:"destinations,omitzero"`
	DestinationResource *Resource   `json:"destinationResource,omitempty"`
}

// PortRange includes both ends.
type PortRange struct {
	Start int32 `json:"start"`
	End   int32 `json:"end"`
}

// Request returns the request that would write the policy as it is.
func (p Policy) Request() PolicyRequest {
	request := PolicyRequest{Name: p.Name, Description: p.Description, Enabled: p.Enabled, PostureChecks: p.PostureChecks}
	for _, rule := range p.Rules {
		request.Rules = append(request.Rules, RuleRequest{
			ID: rule.ID, Name: rule.Name, Description: rule.Description, Enabled: rule.Enabled, Action: rule.Action,
			Bidirectional: rule.Bidirectional, Protocol: rule.Protocol, Ports: rule.Ports, PortRanges: rule.PortRanges,
			Sources: sideOf(rule.Sources, rule.SourceResource), SourceResource: rule.SourceResource,
			Destinations: sideOf(rule.Destinations, rule.DestinationResource), DestinationResource: rule.DestinationResource,
		})
	}
	return request
}

// sideOf returns the group ids of one side of a rule, which must have either a list, even an empty one, or a resource.
func sideOf(groups []GroupRef, resource *Resource) []string {
	if resource != nil {
		return nil
	}
	ids := make([]string, len(groups))
	for i, group := range groups {
		ids[i] = group.ID
	}
	return ids
}

// Policies lists the policies.
func (c *Client) Policies(ctx context.Context) ([]Policy, error) {
	return read[[]Policy](ctx, c, "policies")
}

// CreatePolicy creates a policy. The server drops unknown groups without an error, so check the answer.
func (c *Client) CreatePolicy(ctx context.Context, request PolicyRequest) (Policy, error) {
	request.PostureChecks = neverNull(request.PostureChecks)
	return write[Policy](ctx, c, http.MethodPost, "policies", request)
}

// UpdatePolicy replaces a policy, and drops unknown groups as CreatePolicy does.
func (c *Client) UpdatePolicy(ctx context.Context, id string, request PolicyRequest) (Policy, error) {
	request.PostureChecks = neverNull(request.PostureChecks)
	return write[Policy](ctx, c, http.MethodPut, item("policies", id), request)
}

// DeletePolicy deletes a policy.
func (c *Client) DeletePolicy(ctx context.Context, id string) error {
	return remove(ctx, c, item("policies", id))
}
