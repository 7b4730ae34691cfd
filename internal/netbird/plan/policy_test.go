package plan

import (
	"testing"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

func declaredPolicy() *v1alpha1.Policy {
	return &v1alpha1.Policy{ObjectMeta: object, Spec: v1alpha1.PolicySpec{
		Name: "in", Description: "Why.", Action: "accept", Protocol: "tcp", Ports: []int32{443, 80},
		SourceGroups: references{{Name: "dev"}, {ID: "3"}}, DestinationGroups: references{local("made")},
	}}
}

func storedPolicy() management.Policy {
	policy := management.Policy{ID: "p"}
	policy.Name, policy.Description, policy.Enabled = "in", "Why. [tenure:uid]", true
	policy.Rules = []management.Rule{{
		ID: "r", Name: "in", Enabled: true, Action: "accept", Protocol: "tcp", Ports: []string{"80", "443"},
		Sources: []management.GroupRef{{ID: "3"}, {ID: "1"}}, Destinations: []management.GroupRef{{ID: "2"}},
	}}
	return policy
}

func TestWhatCountsAsDrift(t *testing.T) {
	desired, err := DesiredPolicy(declaredPolicy(), groups)
	fails(t, "resolving", err, "")
	update, differs := PolicyUpdate(desired, storedPolicy())
	equal(t, "another order", differs, false)
	equal(t, "the rule's id", update.Rules[0].ID, "r")
	fails(t, "stored as sent", CheckStored(desired, storedPolicy()), "")

	for name, edit := range map[string]func(*management.Policy, *management.Rule){
		"name":           func(p *management.Policy, _ *management.Rule) { p.Name = "x" },
		"description":    func(p *management.Policy, _ *management.Rule) { p.Description = "Why." },
		"disabled":       func(p *management.Policy, _ *management.Rule) { p.Enabled = false },
		"a further rule": func(p *management.Policy, r *management.Rule) { p.Rules = append(p.Rules, *r) },
		"no rule":        func(p *management.Policy, _ *management.Rule) { p.Rules = nil },
		"rule disabled":  func(_ *management.Policy, r *management.Rule) { r.Enabled = false },
		"action":         func(_ *management.Policy, r *management.Rule) { r.Action = "drop" },
		"protocol":       func(_ *management.Policy, r *management.Rule) { r.Protocol = "udp" },
		"both ways":      func(_ *management.Policy, r *management.Rule) { r.Bidirectional = true },
		"every port":     func(_ *management.Policy, r *management.Rule) { r.Ports = nil },
		"a range": func(_ *management.Policy, r *management.Rule) {
			r.PortRanges = []management.PortRange{{Start: 1, End: 2}}
		},
		"a dropped group": func(_ *management.Policy, r *management.Rule) { r.Sources = r.Sources[:1] },
		"a resource":      func(_ *management.Policy, r *management.Rule) { r.DestinationResource = &management.Resource{ID: "x"} },
	} {
		remote := storedPolicy()
		edit(&remote, &remote.Rules[0])
		update, differs := PolicyUpdate(desired, remote)
		equal(t, name, differs, true)
		equal(t, name, len(update.Rules), 1)
		fails(t, name, CheckStored(desired, remote), "Dependency")
	}
}

func TestAPostureCheckIsKept(t *testing.T) {
	desired, err := DesiredPolicy(declaredPolicy(), groups)
	fails(t, "resolving", err, "")
	remote := storedPolicy()
	remote.PostureChecks = []string{"managed-device"}
	_, differs := PolicyUpdate(desired, remote)
	equal(t, "drift", differs, false)
	desired.Name = "renamed"
	update, _ := PolicyUpdate(desired, remote)
	equal(t, "after an edit", update.PostureChecks, remote.PostureChecks)
}

func TestOwnPolicies(t *testing.T) {
	remote := []management.Policy{storedPolicy(), storedPolicy(), storedPolicy(), storedPolicy()}
	remote[1].ID, remote[2].ID, remote[3].ID = "copy", "unmarked", "another's"
	remote[2].Description, remote[3].Description = "", "[tenure:uid2]"
	for recorded, want := range map[string][]string{"": {"p", "copy"}, "gone": {"p", "copy"}, "copy": {"copy", "p"}, "unmarked": {"unmarked", "p", "copy"}} {
		own, duplicates := OwnPolicies(&v1alpha1.Policy{ObjectMeta: object, Status: v1alpha1.PolicyStatus{PolicyID: recorded}}, remote)
		equal(t, recorded, append([]string{own.ID}, duplicates...), want)
	}
	own, _ := OwnPolicies(declaredPolicy(), remote[2:])
	equal(t, "a namesake", own, nil)
}

func TestSwitchOff(t *testing.T) {
	on, off, remote, disabled := declaredPolicy(), declaredPolicy(), storedPolicy(), storedPolicy()
	off.Spec.Enabled, disabled.Enabled, disabled.Rules[0].Enabled = new(false), false, false
	update, wanted := SwitchOff(off, &remote)
	equal(t, "wanted", wanted, true)
	equal(t, "the update", update, disabled.Request())

	for name, c := range map[string]struct {
		policy *v1alpha1.Policy
		remote *management.Policy
	}{"still enabled": {on, &remote}, "off already": {off, &disabled}, "never made": {off, nil}} {
		_, wanted := SwitchOff(c.policy, c.remote)
		equal(t, name, wanted, false)
	}
}
