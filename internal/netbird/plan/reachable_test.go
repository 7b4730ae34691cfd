package plan

import (
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/netbird/management"
)

func TestReachable(t *testing.T) {
	type (
		rule     = management.Rule
		policies = []management.Policy
	)
	all, dev, proxy, other := []management.GroupRef{{ID: "0", Name: "All"}}, []management.GroupRef{{ID: "1"}}, []management.GroupRef{{ID: "2"}}, []management.GroupRef{{ID: "3"}}
	policy := func(from, to []management.GroupRef, changes ...func(*rule)) (p management.Policy) {
		p.Name, p.Enabled = "p", true
		p.Rules = []rule{{Enabled: true, Action: "accept", Protocol: "tcp", Sources: from, Destinations: to}}
		for _, change := range changes {
			change(&p.Rules[0])
		}
		return p
	}
	ports := func(ports ...string) func(*rule) { return func(r *rule) { r.Ports = ports } }
	span := func(start, end int32) func(*rule) {
		return func(r *rule) { r.PortRanges = []management.PortRange{{Start: start, End: end}} }
	}
	drop := func(r *rule) { r.Action = "drop" }
	everyone, disabled := policy(all, all, func(r *rule) { r.Protocol = "all" }), policy(dev, proxy)
	everyone.Name, disabled.Enabled = "Default", false

	const admitted, refused = "True Admitted", "False NoPolicy"
	for name, c := range map[string]struct {
		policies      policies
		want, message string
	}{
		"no policy":             {nil, refused, `"proxy" in destinationGroups`},
		"every port":            {policies{policy(dev, proxy)}, admitted, `by "p"`},
		"the port":              {policies{policy(dev, proxy, ports("80", "443"))}, admitted, ""},
		"another port":          {policies{policy(dev, proxy, ports("4430"))}, refused, ""},
		"a range of it":         {policies{policy(dev, proxy, span(443, 443))}, admitted, ""},
		"a range above":         {policies{policy(dev, proxy, span(444, 500))}, refused, ""},
		"udp":                   {policies{policy(dev, proxy, func(r *rule) { r.Protocol = "udp" })}, refused, ""},
		"disabled":              {policies{disabled}, refused, ""},
		"its rule disabled":     {policies{policy(dev, proxy, func(r *rule) { r.Enabled = false })}, refused, ""},
		"to another group":      {policies{policy(dev, other)}, refused, ""},
		"to All":                {policies{policy(dev, all)}, admitted, ""},
		"from nobody":           {policies{policy(nil, proxy)}, refused, ""},
		"from one peer":         {policies{policy(nil, proxy, func(r *rule) { r.SourceResource = &management.Resource{ID: "x", Type: "peer"} })}, admitted, ""},
		"the wrong way":         {policies{policy(proxy, dev)}, refused, ""},
		"both ways":             {policies{policy(proxy, dev, func(r *rule) { r.Bidirectional = true })}, admitted, ""},
		"only a drop":           {policies{policy(dev, proxy, drop)}, refused, ""},
		"its callers dropped":   {policies{policy(dev, proxy), policy(dev, proxy, drop)}, refused, "action drop"},
		"everyone dropped":      {policies{policy(dev, proxy), everyone, policy(all, proxy, drop)}, refused, "action drop"},
		"others dropped":        {policies{policy(dev, proxy), policy(other, proxy, drop)}, admitted, ""},
		"only all-to-all":       {policies{everyone}, "True OnlyAllToAll", `all-to-all policy "Default"`},
		"all-to-all as well":    {policies{everyone, policy(dev, proxy)}, admitted, `all-to-all policy "Default"`},
		"everyone, as declared": {policies{policy(all, proxy)}, admitted, ""},
	} {
		got := Reachable([]string{"2"}, groups.Remote, c.policies)
		if string(got.Status)+" "+got.Reason != c.want || !strings.Contains(got.Message, c.message) {
			t.Errorf("%s: got %+v, want %s with %q", name, got, c.want, c.message)
		}
	}
	if got := Reachable(nil, groups.Remote, nil); !strings.Contains(got.Message, "Put a Group in spec.groups") {
		t.Errorf("without groups: %s", got.Message)
	}
	equal(t, "no warning", AllToAllWarning(policies{policy(dev, all), policy(all, all, drop)}), "")
}
