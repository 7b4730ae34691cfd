package access_test

import (
	"fmt"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func toRole(binding *rbacv1.RoleBinding) *rbacv1.RoleBinding {
	binding.RoleRef.Kind = "Role"
	return binding
}

func role(namespace string, rules ...rbacv1.PolicyRule) *rbacv1.Role {
	return &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "reader"}, Rules: rules}
}

func TestAllowedIn(t *testing.T) {
	self, lists := subjectOf(robot), rule("list", "pods")
	spelled := func(subject rbacv1.Subject, namespace string) *rbacv1.RoleBinding {
		bound := binding(namespace)
		bound.Subjects = []rbacv1.Subject{subject}
		return bound
	}
	local := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: "robot"}
	request := func(resource, name string) access.Request {
		return access.Request{Verb: access.List, Resource: schema.GroupResource{Resource: resource}, Name: name}
	}
	here := []string{"oil-a"}

	type objects = []metav1.Object
	for name, c := range map[string]struct {
		objects objects
		request access.Request
		want    []string
	}{
		"a RoleBinding":           {objects{reader(lists), binding("oil-a", self), binding("unasked", self)}, listPods, here},
		"a ClusterRoleBinding":    {objects{reader(lists), clusterBinding(self)}, listPods, []string{"oil-a", "oil-b"}},
		"a group":                 {objects{reader(lists), binding("oil-a", group("system:serviceaccounts"))}, listPods, here},
		"someone else":            {objects{reader(lists), clusterBinding(subjectOf(bob))}, listPods, nil},
		"a Role, where it is":     {objects{reader(lists), role("oil-a", lists), toRole(binding("oil-a", self)), toRole(binding("oil-b", self))}, listPods, here},
		"a missing role":          {objects{role("oil-a", lists), binding("oil-a", self)}, listPods, nil},
		"another verb":            {objects{reader(rule("watch", "pods")), binding("oil-a", self)}, listPods, nil},
		"another API group":       {objects{reader(lists), binding("oil-a", self)}, access.Request{Verb: access.List, Resource: schema.GroupResource{Group: "x", Resource: "pods"}}, nil},
		"wildcards":               {objects{reader(rule("*", "*")), binding("oil-a", self)}, listPods, here},
		"names, for a collection": {objects{reader(rule("list", "pods", "web")), binding("oil-a", self)}, listPods, nil},
		"names, for one of them":  {objects{reader(rule("list", "pods", "web")), binding("oil-a", self)}, request("pods", "web"), here},
		"a subresource":           {objects{reader(rule("list", "*/log")), binding("oil-a", self)}, request("pods/log", ""), here},
		"only its parent":         {objects{reader(lists), binding("oil-a", self)}, request("pods/log", ""), nil},
		"a local account":         {objects{reader(lists), spelled(local, "oil-a"), spelled(local, "oil-b")}, listPods, here},
		"an account as a User":    {objects{reader(lists), spelled(rbacv1.Subject{Kind: rbacv1.UserKind, Name: robot.Name}, "oil-a")}, listPods, here},
		"a lookalike account":     {objects{reader(lists), spelled(rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: "oil", Name: "a-robot"}, "oil-a")}, listPods, nil},
	} {
		expectEqual(t, name, c.want, modelOf(access.Settings{}, c.objects...).AllowedIn(robot, c.request, []string{"oil-a", "oil-b"}))
	}
}

func TestAllowedSinceFollowsTheChangeThatGaveTheRight(t *testing.T) {
	model := modelOf(access.Settings{})
	second := clusterBinding(group("users"))
	second.Name = "second"
	for i, step := range []struct {
		what   string
		object metav1.Object
		want   uint64
	}{
		{"a binding without its role", clusterBinding(subjectOf(alice)), 0},
		{"the role", reader(rule("list", "pods")), 2},
		{"the same rules again", reader(rule("list", "pods")), 2},
		{"a further subject", clusterBinding(subjectOf(alice), subjectOf(bob)), 2},
		{"a second, later route", second, 2},
		{"the first route gone", clusterBinding(subjectOf(bob)), 5},
		{"the second one gone", edited(clusterBinding(), func(b **rbacv1.ClusterRoleBinding) { (*b).Name = second.Name }), 0},
		{"a right in one namespace", binding("oil-a", subjectOf(alice)), 0},
	} {
		step.object.SetResourceVersion(fmt.Sprint(i + 1))
		set(model, step.object)
		expectEqual(t, "after "+step.what, step.want, model.AllowedSince(alice, listPods))
	}
}

func TestReflection(t *testing.T) {
	objects := []metav1.Object{
		tenant("oil"), namespace("labelled", "oil"), namespace("unlabelled", "oil"), namespace("useless", "oil"), namespace("plain", ""),
		reader(rule("list", "pods")), role("useless", rule("list", "pods", "web")), clusterBinding(subjectOf(bob)),
		reflected(binding("labelled", subjectOf(bob))), binding("unlabelled", group("team"), subjectOf(stranger)),
		reflected(toRole(binding("useless", subjectOf(bob)))), reflected(binding("plain", subjectOf(bob))),
	}
	all := []metav1.ObjectMeta{object("labelled"), object("unlabelled"), object("useless"), object("plain"), object("unbound")}

	on := modelOf(access.Settings{Reflection: true}, objects...)
	expectEqual(t, "namespaces", []string{"labelled", "unlabelled", "useless", "plain"}, listed(on, bob, namespaces, all...))
	expectEqual(t, "other objects of those names", nil, listed(on, bob, nodes, all...))
	expectEqual(t, "an outsider's namespaces", nil, listed(on, stranger, namespaces, all...))
	expectEqual(t, "candidates for pods", []string{"labelled"}, on.Candidates(bob, pods))
	expectEqual(t, "candidates for secrets", nil, on.Candidates(bob, schema.GroupResource{Resource: "secrets"}))

	off := modelOf(access.Settings{}, objects...)
	expectEqual(t, "namespaces, switched off", nil, listed(off, bob, namespaces, all...))
	expectEqual(t, "candidates, switched off", nil, off.Candidates(bob, pods))
}

func TestAwaitedRightsWaitForTheNamespaceAndItsBindings(t *testing.T) {
	health := rbacv1.PolicyRule{Verbs: []string{"get"}, NonResourceURLs: []string{"/healthz"}}
	model := modelOf(access.Settings{}, reader(health, rule("get", "pods", "web")), namespace("plain", ""))
	expect := func(when string, caller tenancy.Caller, namespace string, wantBound bool, want ...access.Request) {
		t.Helper()
		samples, bound := model.AwaitedRights(caller, namespace)
		expectEqual(t, when+": bound", wantBound, bound)
		expectEqual(t, when+": samples", want, samples)
	}
	expect("in a plain namespace", alice, "plain", true)
	expect("before the namespace", alice, "oil-a", false)
	set(model, namespace("oil-a", "oil"))
	expect("before the Tenant", alice, "oil-a", false)
	set(model, oil(entries()))
	expect("before the binding", alice, "oil-a", false)
	expect("for someone who gets none", bob, "oil-a", true)
	for _, wanted := range model.RoleBindings(model.Tenant("oil")) {
		wanted.Namespace = "oil-a"
		set(model, wanted)
	}
	expect("with the binding", alice, "oil-a", true, access.Request{Verb: access.Get, Resource: pods, Name: "web"})
}

func TestAwaitedRightsWaitForTheBindingsOfRules(t *testing.T) {
	web := map[string]string{"tier": "web"}
	ruled := tenant("oil")
	ruled.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{
		AdditionalMetadataList: []v1beta2.SelectedMetadata{{Metadata: v1beta2.Metadata{Labels: web}}},
	}
	ruled.Spec.Rules = []v1beta2.Rule{{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: web},
		Permissions: &v1beta2.RulePermissions{Bindings: []v1beta2.AdditionalRoleBinding{
			{ClusterRoleName: "reader", Subjects: []rbacv1.Subject{tenancy.RBACSubject(subjectOf(bob))}},
		}},
	}}
	member := namespace("oil-a", "oil")
	model := modelOf(access.Settings{}, reader(rule("get", "pods")), ruled, member)
	expect := func(when string, caller tenancy.Caller, wantBound bool, want ...access.Request) {
		t.Helper()
		samples, bound := model.AwaitedRights(caller, "oil-a")
		expectEqual(t, when+": bound", wantBound, bound)
		expectEqual(t, when+": samples", want, samples)
	}
	expect("before the label that the rule selects by", bob, false)
	expect("for someone whom no rule names", alice, true)
	member = member.DeepCopy()
	model.Tenant("oil").ApplyMetadata(&member.ObjectMeta, nil)
	set(model, member)
	expect("before the binding", bob, false)
	for _, wanted := range model.RoleBindingsIn(model.Tenant("oil"), "oil-a") {
		wanted.Namespace = "oil-a"
		set(model, wanted)
	}
	expect("with the binding", bob, true, access.Request{Verb: access.Get, Resource: pods})
}
