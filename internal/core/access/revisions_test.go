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
		"a RoleBinding":                {object: binding("oil-b", group("users")), namespaced: true},
		"a bound role":                 {object: reader(), namespaced: true},
		"a ClusterRoleBinding":         {clusterBinding(group("users")), true, true},
		"a grant":                      {oil(entries(entry("a=2"))), true, true},
		"the configuration":            {configuration(), true, true},
	} {
		model := modelOf(access.Settings{}, oil(entries(entry("a=1"))), tenant("gas"), namespace("oil-a", "oil"),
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

func TestForgettingWhoWasTouchedConcernsEveryone(t *testing.T) {
	subjects := make([]v1beta2.Subject, 100_000)
	for i := range subjects {
		subjects[i] = group(strconv.Itoa(i))
	}
	model := modelOf(access.Settings{})
	before := model.Latest()
	set(model, clusterBinding(subjects...))
	expectEqual(t, "while all are remembered", before, model.RevisionOf(alice, false))
	before = model.Latest()
	set(model, binding("oil-a", subjectOf(bob)))
	if model.RevisionOf(alice, false) <= before {
		t.Error("the record grew beyond its bound, or was dropped unnoticed")
	}
}
