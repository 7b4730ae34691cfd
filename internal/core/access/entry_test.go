package access_test

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
)

var open = object("open", "a=1")

func TestGroupPatterns(t *testing.T) {
	const webhooks = "admissionregistration.k8s.io"
	all := []string{"v1", "v2", "kyverno.io/v1", "kyverno.io/v2", "policies.kyverno.io/v1", webhooks + "/v1", webhooks + "/v1beta1", "a.k8s.io.example/v1"}
	for pattern, want := range map[string][]string{
		"*":              all,
		"*/*":            all,
		"":               {"v1", "v2"},
		"/v1":            {"v1"},
		"v1":             nil,
		"kyverno.io":     {"kyverno.io/v1", "kyverno.io/v2"},
		"kyverno.io/*":   {"kyverno.io/v1", "kyverno.io/v2"},
		"kyverno":        nil,
		"kyverno.i.":     nil,
		webhooks + "/v1": {webhooks + "/v1"},
		"*.k8s.io":       {webhooks + "/v1", webhooks + "/v1beta1"},
		"*/v2":           {"v2", "kyverno.io/v2"},
	} {
		declared := entry("a=1")
		declared.APIGroups = []string{"unused", pattern}
		model := modelOf(access.Settings{}, oil(entries(declared)))
		got := slices.DeleteFunc(slices.Clone(all), func(apiVersion string) bool {
			return listed(model, alice, schema.FromAPIVersionAndKind(apiVersion, "").GroupVersion().WithResource("things"), open) == nil
		})
		expectEqual(t, "the pattern "+pattern, want, got)
	}
}

func TestResourcePatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, resource string
		opens             bool
	}{
		{"nodes", "nodes", true}, {"*", "nodes", true},
		{"Node", "nodes", false}, {"no", "nodes", false}, {"node*", "nodes", false},
		{"*", "nodes/proxy", false}, {"nodes/proxy", "nodes/proxy", false},
	} {
		declared := entry("a=1")
		declared.Resources = []string{c.pattern}
		shown := listed(modelOf(access.Settings{}, oil(entries(declared))), alice, nodes.GroupVersion().WithResource(c.resource), open)
		expectEqual(t, c.pattern+" opens "+c.resource, c.opens, shown != nil)
	}
}

func TestOperations(t *testing.T) {
	reads := []string{access.Get, access.List, access.Watch}
	for operations, want := range map[string][]string{
		"": reads, "List": reads, "Get List": reads, "Get": {access.Get}, "Update Delete": nil, "Update Get": {access.Get},
	} {
		declared := entry("a=1")
		for operation := range strings.FieldsSeq(operations) {
			declared.Operations = append(declared.Operations, v1beta2.ClusterResourceOperation(operation))
		}
		model := modelOf(access.Settings{}, oil(entries(declared)))
		got := slices.DeleteFunc(slices.Clone(reads), func(verb string) bool {
			view, _ := model.ClusterView(alice, policies, verb)
			return !view.Shows(&open)
		})
		expectEqual(t, "the operations "+operations, want, got)
	}
}

func TestAWriteIsNeverFilteredOrShownAnything(t *testing.T) {
	model := modelOf(access.Settings{Reflection: true}, oil(entries(entry("a=1"))), binding("open", subjectOf(alice)))
	for _, verb := range []string{"create", "update", "patch", "delete", "deletecollection", "*", ""} {
		for _, resource := range []schema.GroupVersionResource{namespaces, policies} {
			if view, filtered := model.ClusterView(alice, resource, verb); filtered || !view.Empty() {
				t.Errorf("%q on %s is filtered (%t) or has grants %q", verb, resource.Resource, filtered, view.Origins())
			}
		}
	}
}

func term(key string, operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
}

func TestSelectors(t *testing.T) {
	objects := []metav1.ObjectMeta{object("one", "a=1"), object("two", "a=2"), object("bare"), object("other", "b=1")}
	for name, c := range map[string]struct {
		selector *metav1.LabelSelector
		want     []string
	}{
		"missing":           {},
		"empty":             {selector: &metav1.LabelSelector{}},
		"an invalid key":    {selector: term("a b", metav1.LabelSelectorOpDoesNotExist)},
		"an invalid label":  {selector: entry("a=1,b").Selector},
		"NotIn of nothing":  {selector: term("a", metav1.LabelSelectorOpNotIn)},
		"a strange operand": {selector: term("a", "Near", "1")},
		"In":                {term("a", metav1.LabelSelectorOpIn, "1", "2"), []string{"one", "two"}},
		"NotIn":             {term("a", metav1.LabelSelectorOpNotIn, "1"), []string{"two", "bare"}},
		"Exists":            {term("a", metav1.LabelSelectorOpExists), []string{"one", "two"}},
		"always true":       {term("unused", metav1.LabelSelectorOpDoesNotExist), []string{"one", "two", "bare"}},
	} {
		declared := entry()
		declared.Selector = c.selector
		// The second entry shows that a faulty one leaves others alone.
		model := modelOf(access.Settings{}, oil(entries(declared, entry("b=1"))))
		expectEqual(t, name, append(c.want, "other"), listed(model, alice, policies, objects...))
	}
}

func TestGrantsAreATrueUnion(t *testing.T) {
	objects := []metav1.ObjectMeta{
		object("ones", "a=1", "b=1"), object("twos", "a=2", "b=2"), object("mixed", "a=1", "b=2"), object("half", "a=1"), object("third", "c=3"),
		{Namespace: "oil-a", Name: "namespaced", Labels: labelsOf("c=3")}, object("", "c=3"),
	}
	first, second, third := entry("a=1", "b=1"), entry("a=2", "b=2"), entry("c=3")
	for name, sources := range map[string][]metav1.Object{
		"of one owner":             {oil(entries(first, second, third))},
		"of a name and of a group": {oil(entries(first)), global(group("users"), second, third)},
		"of two Tenants":           {oil(entries(first)), tenant("gas", owner(group("users"), entries(second, third)))},
		"of a repeated subject":    {tenant("oil"), namespace("oil-a", "oil"), setting("oil-a", subjectOf(alice), entries(first), entries(second, third))},
	} {
		model := modelOf(access.Settings{Unconfined: true}, sources...)
		expectEqual(t, name, []string{"ones", "twos", "third"}, listed(model, alice, policies, objects...))
		expectEqual(t, name+", for someone else", nil, listed(model, stranger, policies, objects...))
	}
}

func TestSubjectsMatchByKindAndExactName(t *testing.T) {
	for subject, want := range map[v1beta2.Subject]bool{
		subjectOf(robot):                            true,
		group("system:serviceaccounts:oil-a"):       true,
		{Kind: v1beta2.UserOwner, Name: robot.Name}: false,
		group(robot.Name):                           false,
		group("System:ServiceAccounts"):             false,
		{Kind: v1beta2.ServiceAccountOwner, Name: "system:serviceaccount:oil:a-robot"}: false,
	} {
		shown := listed(modelOf(access.Settings{}, global(subject, entry("a=1"))), robot, policies, open)
		expectEqual(t, subject.String(), want, shown != nil)
	}
}
