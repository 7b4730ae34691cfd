package query

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
)

// Spelled is a question as it is typed.
type Spelled struct {
	// Target is TYPE, TYPE/NAME, TYPE/SUBRESOURCE, TYPE/NAME/SUBRESOURCE or the path of a URL.
	Verb, Target, Name, Subresource string
	Namespace, Tenant               string
}

// Parse finds the question that is meant.
func (w Spelled) Parse(s *snapshot.Snapshot) (q Question, err error) {
	w.Verb = strings.ToLower(w.Verb)
	if strings.HasPrefix(w.Target, "/") {
		if w, err = w.fromURL(); err != nil || strings.HasPrefix(w.Target, "/") {
			return Question{Verb: w.Verb, Path: w.Target}, err
		}
	}
	q = Question{Verb: w.Verb, Name: w.Name, Subresource: w.Subresource, Namespace: w.Namespace, Tenant: w.Tenant}
	parts := strings.Split(w.Target, "/")
	switch rest := parts[1:]; {
	case len(rest) == 0:
	case slices.Contains(rest, ""):
		return q, fmt.Errorf("%q has an empty part", w.Target)
	case len(rest) == 2 && q.Name+q.Subresource == "":
		q.Name, q.Subresource = rest[0], rest[1]
	case len(rest) == 1 && q.Subresource == "" && (q.Name != "" || slices.Contains(subresources, rest[0])):
		q.Subresource = rest[0]
	case len(rest) == 1 && q.Name == "":
		q.Name = rest[0]
	default:
		return q, fmt.Errorf("%q gives a name or a subresource twice; write TYPE/NAME --subresource SUBRESOURCE", w.Target)
	}
	if !slices.Contains(Verbs, q.Verb) && !s.NamesVerb(q.Verb) {
		return q, noVerb(q.Verb, parts[0])
	}
	q.Resource, err = s.ResourceFor(q.Verb, parts[0], q.Namespace+q.Tenant != "")
	return q, err
}

// fromURL spells the path of a resource in the usual way, and leaves any other as it is.
func (w Spelled) fromURL() (Spelled, error) {
	address, err := url.Parse(w.Target)
	if err != nil {
		return w, err
	} else if w.Name+w.Subresource != "" {
		return w, errors.New("a path has the name and the subresource in it")
	}
	method := cmp.Or(map[string]string{"create": http.MethodPost, "update": http.MethodPut}[w.Verb], strings.ToUpper(w.Verb))
	parser := request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	info, err := parser.NewRequestInfo(&http.Request{Method: method, URL: address})
	if err != nil || !info.IsResourceRequest {
		w.Target = address.Path
		return w, err
	}
	w.Verb, w.Target, w.Name, w.Subresource = cmp.Or(info.Verb, w.Verb), info.Resource, info.Name, info.Subresource
	if info.APIGroup != "" {
		w.Target += "." + info.APIVersion + "." + info.APIGroup
	}
	if info.Namespace != "" && info.Resource != access.Namespaces.Resource {
		w.Namespace, w.Tenant = info.Namespace, ""
	}
	return w, nil
}

// meantBy has the request behind each word that people take for a verb. TYPE stands for their resource.
var meantBy = map[string]string{
	"exec": "create pods/exec", "cp": "create pods/exec", "attach": "create pods/attach", "logs": "get pods/log", "log": "get pods/log",
	"port-forward": "create pods/portforward", "portforward": "create pods/portforward", "debug": "patch pods/ephemeralcontainers",
	"evict": "create pods/eviction", "drain": "create pods/eviction", "cordon": "patch nodes", "top": "list pods.metrics.k8s.io",
	"scale": "patch TYPE/scale", "describe": "get TYPE", "read": "get TYPE", "view": "get TYPE", "edit": "patch TYPE", "apply": "patch TYPE",
	"write": "patch TYPE", "label": "patch TYPE", "annotate": "patch TYPE", "restart": "patch TYPE", "rollout": "patch TYPE",
	"replace": "update TYPE", "put": "update TYPE", "post": "create TYPE", "run": "create pods", "remove": "delete TYPE",
}

func noVerb(word, resource string) error {
	if meant, known := meantBy[word]; known {
		return fmt.Errorf("%q is no verb of Kubernetes; ask about `%s`", word, strings.Replace(meant, "TYPE", resource, 1))
	}
	return fmt.Errorf("%q is no verb of Kubernetes, and no role names it; the verbs are %s", word, strings.Join(Verbs, ", "))
}
