package routing_test

import (
	"context"
	"encoding/json"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/namespace"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/object"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/cel/environment"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/manager/routing"
)

// server picks the webhooks for a request with the API server's own code.
type server struct {
	mutating, validating []webhook.WebhookAccessor
	namespaces           namespace.Matcher
}

var (
	compiler = cel.NewConditionCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	// conditions are kept by their text, since compiling takes most of the time.
	conditions = map[string]matchconditions.Matcher{}
)

func newServer(t *rapid.T, r routing.Routing, only *corev1.Namespace) *server {
	store := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	must(t, store.Add(only))
	s := &server{namespaces: namespace.Matcher{NamespaceLister: listers.NewNamespaceLister(store)}}
	address := registration.WebhookClientConfig{URL: new("")}
	for _, hook := range r.MutatingWebhooks(address) {
		s.mutating = append(s.mutating, webhook.NewMutatingWebhookAccessor(hook.Name, "", &hook))
	}
	for _, hook := range r.ValidatingWebhooks(address) {
		s.validating = append(s.validating, webhook.NewValidatingWebhookAccessor(hook.Name, "", &hook))
	}
	return s
}

// called returns the one webhook that gets a request, or nil. It fails if there are two.
func (s *server) called(t *rapid.T, hooks []webhook.WebhookAccessor, r *admit.Request) (called webhook.WebhookAccessor) {
	attributes := attributesOf(t, r)
	for _, hook := range hooks {
		if !s.matches(t, hook, attributes) {
			continue
		}
		if called != nil {
			t.Fatalf("%s meets both %s and %s", describe(r), called.GetName(), hook.GetName())
		}
		called = hook
	}
	return called
}

func (s *server) matches(t *rapid.T, hook webhook.WebhookAccessor, attributes *admission.VersionedAttributes) bool {
	byRule := false
	for _, rule := range hook.GetRules() {
		byRule = byRule || (&rules.Matcher{Rule: rule, Attr: attributes}).Matches()
	}
	byNamespace, namespaceErr := s.namespaces.MatchNamespaceSelector(hook, attributes)
	byObject, objectErr := (&object.Matcher{}).MatchObjectSelector(hook, attributes)
	if namespaceErr != nil || objectErr != nil {
		t.Fatalf("%s: %v, %v", hook.GetName(), namespaceErr, objectErr)
	}
	if !byRule || !byNamespace || !byObject {
		return false
	}
	text := hook.GetMatchConditions()[0].Expression
	if conditions[text] == nil {
		conditions[text] = hook.GetCompiledMatcher(compiler)
	}
	result := conditions[text].Match(context.Background(), attributes, nil, nil)
	must(t, result.Error)
	return result.Matches
}

func attributesOf(t *rapid.T, r *admit.Request) *admission.VersionedAttributes {
	decode := func(raw []byte) runtime.Object {
		if len(raw) == 0 {
			return nil
		}
		decoded := &unstructured.Unstructured{}
		must(t, json.Unmarshal(raw, decoded))
		return decoded
	}
	operation := admission.Update
	if r.Old == nil {
		operation = admission.Create
	} else if r.New == nil {
		operation = admission.Delete
	}
	record := admission.NewAttributesRecord(decode(r.NewJSON), decode(r.OldJSON), r.Kind, r.Namespace, r.Object().Name,
		r.Resource.WithVersion(r.Version), r.Subresource, operation, nil, false,
		&user.DefaultInfo{Name: r.User.Username, Groups: r.User.Groups})
	attributes, err := admission.NewVersionedAttributes(record, r.Kind, nil)
	must(t, err)
	return attributes
}
