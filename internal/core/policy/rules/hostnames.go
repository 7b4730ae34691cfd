package rules

import (
	"fmt"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

var hostnames = &ruleField{
	noun: "hostname", reason: "ForbiddenIngressHostname",
	kinds:   slices.Concat(policy.KindsOf[*networkingv1.Ingress](), policy.KindsOf[*policy.Routing]()),
	entries: hostnameEntries, validate: validateHostnames,
	covers: func(enforce *v1beta2.Enforcement, kind string) bool {
		return slices.Contains(enforce.Ingress.Types, kind)
	},
}

func hostnameEntries(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry {
	ingress := enforce.Ingress
	path = path.Child("ingress")
	switch {
	case ingress == nil:
		return nil
	case len(ingress.Types) == 0 && len(ingress.Hostnames) > 0:
		c.Problems = append(c.Problems, field.Required(path.Child("types"), "name the kinds whose hostnames are meant"))
	case len(ingress.Types) > 0 && len(ingress.Hostnames) == 0:
		c.Problems = append(c.Problems, field.Required(path.Child("hostnames"), "give the matchers for these types"))
	}
	return matcherListEntries(c, path.Child("hostnames"), ingress.Hostnames, enforce.Action)
}

func validateHostnames(request *policy.Request, eval evaluator) {
	var values []policy.Value
	switch object := request.New.(type) {
	case *networkingv1.Ingress:
		values = ingressHostnames(object)
	case *policy.Routing:
		values = routingHostnames(request.Kind.Kind, object)
	}
	eval = eval.on(request.Kind.Kind)
	for _, value := range values {
		value.Text = strings.TrimSpace(value.Text)
		if value.Text == "" {
			eval.missing(value.Field)
		}
		if decided := eval.decide(value); decided.deciding != nil && !decided.denied {
			eval.outcome.AllowedHostnames = append(eval.outcome.AllowedHostnames, value.Text)
		}
	}
	ingress, is := request.New.(*networkingv1.Ingress)
	if is && len(ingress.Spec.Rules)+len(ingress.Spec.TLS) > 0 && gainsDefaultBackend(request) {
		eval.unreadable(policy.Value{Field: "spec.defaultBackend"}, "would answer for any host, so give the backend a rule")
	}
}

func gainsDefaultBackend(request *policy.Request) bool {
	has := func(object metav1.Object) bool {
		ingress, is := object.(*networkingv1.Ingress)
		return is && ingress.Spec.DefaultBackend != nil
	}
	return has(request.New) && !has(request.Old)
}

// orMissing gives an empty value to a list that should have had one.
func orMissing(values []policy.Value, path string) []policy.Value {
	if len(values) == 0 {
		return []policy.Value{{Field: path}}
	}
	return values
}

func listedHostnames(path string, texts []string) []policy.Value {
	return orMissing(policy.ValuesOf(path, texts), path)
}

func ingressHostnames(ingress *networkingv1.Ingress) []policy.Value {
	values := policy.HostsOf(ingress)
	for i, tls := range ingress.Spec.TLS {
		values = append(values, listedHostnames(fmt.Sprintf("spec.tls[%d].hosts", i), tls.Hosts)...)
	}
	return orMissing(values, "spec.rules")
}

func routingHostnames(kind string, object *policy.Routing) []policy.Value {
	switch kind {
	case "Route":
		return []policy.Value{{Field: "spec.host", Text: object.Spec.Host}}
	case "Gateway", "ListenerSet":
		var values []policy.Value
		for i, listener := range object.Spec.Listeners {
			values = append(values, policy.Value{Field: fmt.Sprintf("spec.listeners[%d].hostname", i), Text: listener.Hostname})
		}
		return orMissing(values, "spec.listeners")
	}
	return listedHostnames("spec.hostnames", object.Spec.Hostnames)
}
