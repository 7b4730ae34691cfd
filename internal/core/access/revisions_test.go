package access_test

import (
	"strconv"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// A revision that moves without need ends a resumed watch in 410, so standing still matters too.
func TestARevisionMovesOnlyForThoseConcerned(t *testing.T) {
	cordoned := oil(entries(entry("a=1")))
	cordoned.Spec.Cordoned = true
	for name, c := range map[string]struct {
		object              metav1.Object
		cluster, namespaced bool
	}{
		"another Tenant":               {object: tenant("gas", owner(subjectOf(bob), entries()))},
		"another Tenant's namespace":   {object: namespace("gas-a", "gas")},
		"a label on a namespace":       {object: namespace("oil-a", "oil", "a=1")},
		"an edit that grants the same": {object: cordoned},
		"a grant to someone else":      {object: setting("oil-a", subjectOf(bob), entries(entry("a=1")))},
		"a further subject":            {object: binding("oil-a", subjectOf(alice), subjectOf(bob))},
		"the same role again":          {object: reader(rule("list", "pods"))},
		"the same configuration again": {object: configuration(group("users"))},
		"a new namespace":              {object: namespace("oil-b", "oil"), namespaced: true},
		"a RoleBinding":                {object: binding("oil-a", group("users")), namespaced: true},
		"a RoleBinding of a neighbour": {object: binding("gas-z", group("users"))},
		"a RoleBinding outside":        {object: binding("plain", group("users"))},
		"a bound role":                 {object: reader(), namespaced: true},
		"a ClusterRoleBinding":         {clusterBinding(group("users")), true, true},
		"a grant":                      {oil(entries(entry("a=2"))), true, true},
		"the configuration":            {configuration(), true, true},
	} {
		model := modelOf(access.Settings{}, oil(entries(entry("a=1"))), tenant("gas"), namespace("oil-a", "oil"), namespace("gas-z", "gas"),
			reader(rule("list", "pods")), binding("oil-a", subjectOf(alice)))
		before := model.Latest()
		set(model, c.object)
		expectEqual(t, name, []bool{c.cluster, c.namespaced}, []bool{model.RevisionOf(alice, false) > before, model.RevisionOf(alice, true) > before})
	}
}

func TestAnAccountsRevisionFollowsItsNamespaceIntoAndOutOfATenant(t *testing.T) {
	model := modelOf(access.Settings{}, namespace("oil-a", "oil"))
	for _, step := range []struct {
		object  metav1.Object
		present bool
	}{
		{tenant("oil"), true}, {namespace("oil-a", ""), true}, {namespace("oil-a", "oil"), true}, {tenant("oil"), false},
	} {
		before := model.Latest()
		apply(model, step.object, step.present)
		for _, caller := range []tenancy.Caller{robot, impersonatedRobot} {
			if model.RevisionOf(caller, false) <= before {
				t.Errorf("%v was not concerned by %T, present %t", caller, step.object, step.present)
			}
		}
	}
}

func groups(count int) []v1beta2.Subject {
	subjects := make([]v1beta2.Subject, count)
	for i := range subjects {
		subjects[i] = group(strconv.Itoa(i))
	}
	return subjects
}

func TestVeryManySubjectsInOneTenantMoveNoViewOfAnother(t *testing.T) {
	model := modelOf(access.Settings{}, oil(entries()), tenant("gas", owner(subjectOf(bob), entries())), namespace("gas-a", "gas"))
	before := model.Latest()
	set(model, binding("gas-a", groups(210_000)...))
	expectEqual(t, "the neighbour's view", false, model.RevisionOf(alice, true) > before)
	expectEqual(t, "its own, of which it is forgotten", true, model.RevisionOf(bob, true) > before)
	expectEqual(t, "the neighbour's rights, likewise", true, model.RightsRevisionOf(alice) > before)
}

func TestTheOlderChangesAreForgottenFirst(t *testing.T) {
	model := modelOf(access.Settings{})
	start := model.Latest()
	set(model, clusterBinding(groups(100_000)...))
	expectEqual(t, "while all are remembered", start, model.RevisionOf(alice, false))
	recent := model.Latest()
	set(model, clusterBinding(append(groups(100_000), subjectOf(bob))...))
	if forgotten := model.RevisionOf(alice, false); forgotten <= start || forgotten >= recent {
		t.Errorf("got the revision %d, want one between %d and %d", forgotten, start, recent)
	}
}
