package tenancy_test

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	psa "k8s.io/pod-security-admission/api"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func TestTheLevelFollowsTheTenant(t *testing.T) {
	for name, c := range map[string]struct {
		// Levels are spelled "asked/enforced".
		asked, cluster v1beta2.PodSecurityLevel
		before, want   string
	}{
		"raised":                        {"restricted", "privileged", "baseline/baseline", "restricted/restricted"},
		"lowered":                       {"privileged", "privileged", "baseline/baseline", "privileged/privileged"},
		"a tightened one stays":         {"privileged", "privileged", "baseline/restricted", "privileged/restricted"},
		"a loosened one is set back":    {"", "privileged", "baseline/privileged", "baseline/baseline"},
		"a removed one too":             {"", "privileged", "baseline/", "baseline/baseline"},
		"the cluster's default rises":   {"", "restricted", "baseline/baseline", "restricted/restricted"},
		"or is not known":               {"restricted", "", "baseline/baseline", "baseline/baseline"},
		"a namespace that waits":        {"", "privileged", "/privileged", "/privileged"},
		"until there is spec.isolation": {"baseline", "privileged", "/privileged", "baseline/baseline"},
	} {
		model, oil := tenancy.NewModel(""), tenant("oil")
		model.SetConfiguration(&v1beta2.CapsuleConfiguration{Status: v1beta2.CapsuleConfigurationStatus{DefaultPodSecurity: c.cluster}})
		if c.asked != "" {
			oil.Spec.Isolation = &v1beta2.Isolation{PodSecurity: c.asked}
		}
		model.SetTenant(oil)
		asked, enforced, _ := strings.Cut(c.before, "/")
		member := labelled(memberOf("oil-a", "oil"), v1beta2.IsolatedLabel+"="+asked, psa.EnforceLevelLabel+"="+enforced)
		model.ApplyIsolation(model.Tenant("oil"), member)
		expectEqual(t, name, c.want, member.Labels[v1beta2.IsolatedLabel]+"/"+member.Labels[psa.EnforceLevelLabel])
	}
}

func TestAHoldLastsFromWhenTheNamespaceIsGone(t *testing.T) {
	start, hold := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), tenancy.Hold{Lease: &coordinationv1.Lease{}}
	heldFrom := func(minutes int) (tenants []string) {
		for _, name := range []string{"gas", "oil"} {
			if hold.WhyHeld(tenancy.CompileTenant(tenant(name)), start.Add(time.Duration(minutes)*time.Minute)) != "" {
				tenants = append(tenants, name)
			}
		}
		return tenants
	}
	first, second := memberOf("web", "oil"), memberOf("web", "gas")
	first.UID, second.UID = "first", "second"

	hold.Begin(first, start)
	hold.Follow(first, start.Add(time.Hour))
	expectEqual(t, "while it terminates", []string{"gas"}, heldFrom(60))
	hold.Follow(nil, start.Add(time.Hour))
	hold.Follow(nil, start.Add(70*time.Minute))
	expectEqual(t, "14 minutes later", []string{"gas"}, heldFrom(74))
	expectEqual(t, "15 minutes later", nil, heldFrom(75))

	expired := tenancy.Hold{Lease: hold.DeepCopy()}
	for range 2 {
		hold.Begin(second, start.Add(65*time.Minute))
		expectEqual(t, "after two had the name", []string{"gas", "oil"}, heldFrom(65))
	}
	hold = expired
	hold.Begin(second, start.Add(75*time.Minute))
	expectEqual(t, "after the first was forgotten", []string{"oil"}, heldFrom(75))
}
