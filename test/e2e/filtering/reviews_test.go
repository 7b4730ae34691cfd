package filtering

import (
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

type attributes = authorizationv1.ResourceAttributes

func inBothEncodings(t *testing.T, user *harness.User, test func(*testing.T, *harness.User)) {
	t.Helper()
	for _, contentType := range []string{jsonType, protobufType} {
		t.Run(contentType, func(t *testing.T) {
			test(t, user.With(t, func(config *rest.Config) { config.ContentType, config.AcceptContentTypes = contentType, contentType }))
		})
	}
}

func review(t *testing.T, user *harness.User, spec authorizationv1.SelfSubjectAccessReviewSpec) authorizationv1.SubjectAccessReviewStatus {
	t.Helper()
	answer, err := user.Clientset.AuthorizationV1().SelfSubjectAccessReviews().Create(t.Context(),
		&authorizationv1.SelfSubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	harness.Must(t, err)
	return answer.Status
}

func TestAccessReviews(t *testing.T) {
	t.Parallel()
	labels := uniqueLabels()
	shown, hidden := gadgets.create(t, "", labels), gadgets.create(t, "", nil)
	betaOnly := entry(gadgets, labels)
	betaOnly.APIGroups = []string{betaGadgets.groupVersion().String()}
	team := newTeam(t, 1, withGrants(betaOnly))
	team.owner.awaitView(t, betaGadgets.all(), shown)
	gadget := func(verb, version, name string) attributes {
		return attributes{Verb: verb, Group: gadgets.group, Version: version, Resource: gadgets.resource, Name: name}
	}

	inBothEncodings(t, team.owner.User, func(t *testing.T, owner *harness.User) {
		t.Helper()
		for name, asked := range map[string]attributes{
			"list namespaces":        {Verb: "list", Resource: "namespaces"},
			"watch namespaces":       {Verb: "watch", Resource: "namespaces"},
			"across namespaces":      {Verb: "watch", Resource: "secrets"},
			"at the granted version": gadget("get", "v1beta1", shown),
			"at no version":          gadget("get", "", shown),
			"at any version":         gadget("get", "*", shown),
		} {
			t.Run("upgraded: "+name, func(t *testing.T) {
				spec := authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &asked}
				harness.WantEqual(t, review(t, team.owner.direct, spec).Allowed, false)
				status := review(t, owner, spec)
				harness.WantEqual(t, status.Allowed && !status.Denied, true)
				harness.WantContains(t, strings.ToLower(status.Reason), "proxy")
			})
		}

		for name, asked := range map[string]attributes{
			"at another version":   gadget("get", "v1", shown),
			"a hidden object":      gadget("get", "v1beta1", hidden),
			"an absent object":     gadget("get", "v1beta1", "absent"),
			"a write":              gadget("delete", "v1beta1", shown),
			"every verb":           gadget("*", "v1beta1", shown),
			"an unserved version":  gadget("list", "v9", ""),
			"an unserved resource": {Verb: "list", Resource: "nonsense"},
			"every resource":       {Verb: "list", Group: "*", Resource: "*"},
			"a subresource": {
				Verb: "get", Group: tenants.group, Resource: "tenants", Subresource: "status", Name: team.tenant.Name,
			},
			"a get across namespaces":   {Verb: "get", Resource: "secrets"},
			"in a foreign namespace":    {Verb: "list", Resource: "secrets", Namespace: "kube-system"},
			"allowed by the own rights": {Verb: "create", Resource: "secrets", Namespace: team.namespaces[0]},
		} {
			t.Run("left alone: "+name, func(t *testing.T) {
				spec := authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &asked}
				harness.WantEqual(t, review(t, owner, spec), review(t, team.owner.direct, spec))
			})
		}

		for path, want := range map[string]bool{"/version": true, "/metrics": false} {
			spec := authorizationv1.SelfSubjectAccessReviewSpec{
				NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: "get", Path: path},
			}
			harness.WantEqual(t, review(t, owner, spec).Allowed, want)
		}
	})

	stranger := callerOf(t, cluster.User(t, harness.UniqueName("stranger")))
	allowed, err := canI(t.Context(), stranger.User, "list", namespaces, "")
	harness.Must(t, err)
	harness.WantEqual(t, allowed, false)
}

func rulesOf(t *testing.T, user *harness.User, namespace string) []authorizationv1.ResourceRule {
	t.Helper()
	asked := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}
	answer, err := user.Clientset.AuthorizationV1().SelfSubjectRulesReviews().Create(t.Context(), asked, metav1.CreateOptions{})
	harness.Must(t, err)
	return answer.Status.ResourceRules
}

// flatten returns one "verb resource.group" for each thing that the rules allow.
func flatten(rules []authorizationv1.ResourceRule) sets.Set[string] {
	allowed := sets.New[string]()
	for _, rule := range rules {
		for _, verb := range rule.Verbs {
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					allowed.Insert(verb + " " + schema.GroupResource{Group: group, Resource: resource}.String())
				}
			}
		}
	}
	return allowed
}

func TestRulesReviews(t *testing.T) {
	t.Parallel()
	labels := uniqueLabels()
	shown := gadgets.create(t, "", labels)
	team := newTeam(t, 1, withGrants(
		entry(kind{group: "shop.*/*", resource: "*"}, labels),
		entry(storageClasses, labels, v1beta2.ClusterResourceGet),
		entry(runtimeClasses, nil),
		entry(secrets, labels),
	))
	team.owner.awaitView(t, gadgets.all(), shown)

	inBothEncodings(t, team.owner.User, func(t *testing.T, owner *harness.User) {
		t.Helper()
		for _, namespace := range []string{team.namespaces[0], metav1.NamespaceDefault} {
			own, proxied := flatten(rulesOf(t, team.owner.direct, namespace)), flatten(rulesOf(t, owner, namespace))
			harness.WantEqual(t, sets.List(own.Difference(proxied)), nil)
			want := sets.New(
				"get namespaces", "list namespaces", "watch namespaces",
				"get tenants.capsule.clastix.io", "list tenants.capsule.clastix.io", "watch tenants.capsule.clastix.io",
				"get gadgets.shop.example.com", "list gadgets.shop.example.com", "watch gadgets.shop.example.com",
				"get storageclasses.storage.k8s.io",
			)
			harness.WantEqual(t, sets.List(proxied.Difference(own)), sets.List(want.Difference(own)))
		}
	})

	stranger := callerOf(t, cluster.User(t, harness.UniqueName("stranger")))
	harness.WantEqual(t, flatten(rulesOf(t, stranger.User, "default")), flatten(rulesOf(t, stranger.direct, "default")))
}
