package scenario

import (
	"errors"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

var kinds = scheme.New()

// Questions returns requests of every shape about the scenario's objects, spelled for Ask.
func (s *Scenario) Questions() (questions []string) {
	ask := func(place string, requests ...string) {
		for _, request := range requests {
			questions = append(questions, strings.TrimSpace(request+" "+place))
		}
	}
	for _, namespace := range s.names(namespaces...) {
		ask("-n "+namespace, "get secrets db", "get configmaps one", "get configmaps two", "list configmaps", "list configmaps one", "watch secrets",
			"create configmaps three", "update configmaps one", "patch configmaps two", "delete configmaps one", "deletecollection secrets",
			"patch deployments/scale web")
		ask(namespace, "get namespaces", "patch namespaces", "delete namespaces")
	}
	for _, tenant := range s.names(tenants...) {
		ask("--tenant "+tenant, "get secrets db", "patch configmaps one", "get namespaces", "create namespaces "+tenant+"-new", "create namespaces "+s.Name("free"))
		ask(tenant, "get tenants", "delete tenants")
	}
	for _, class := range append(s.names(classes...), s.Name("absent")) {
		ask(class, "get storageclasses", "list storageclasses", "delete storageclasses")
	}
	for _, node := range s.names(nodes...) {
		ask(node, "get nodes", "watch nodes")
	}
	ask("", "list namespaces", "watch namespaces", "list tenants", "list storageclasses", "list nodes",
		"list secrets", "watch configmaps", "list configmaps one", "create namespaces "+s.Name("gas-new"))
	return questions
}

// Ask reads "VERB RESOURCE[/SUBRESOURCE] [NAME] [-n NAMESPACE | --tenant TENANT]".
func Ask(tb testing.TB, w *snapshot.Snapshot, spelled string) query.Question {
	tb.Helper()
	var q query.Question
	spelled, q.Namespace, _ = strings.Cut(spelled, " -n ")
	spelled, q.Tenant, _ = strings.Cut(spelled, " --tenant ")
	q.Verb, spelled, _ = strings.Cut(spelled, " ")
	spelled, q.Name, _ = strings.Cut(spelled, " ")
	spelled, q.Subresource, _ = strings.Cut(spelled, "/")
	var err error
	if q.Resource, err = w.ResourceFor(q.Verb, spelled, q.Namespace != ""); err == nil {
		q, err = q.WithObject(tb.Context(), w)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return q
}

// All returns the configuration, followed by the other objects.
func (s *Scenario) All() []client.Object {
	return append([]client.Object{s.Configuration}, s.Objects...)
}

// Manifests spells objects as YAML.
func Manifests(tb testing.TB, objects ...client.Object) string {
	tb.Helper()
	var text strings.Builder
	for _, object := range objects {
		kind, unknown := apiutil.GVKForObject(object, kinds)
		typed := object.DeepCopyObject()
		typed.GetObjectKind().SetGroupVersionKind(kind)
		encoded, err := yaml.Marshal(typed)
		if err = errors.Join(unknown, err); err != nil {
			tb.Fatal(err)
		}
		text.WriteString("---\n" + string(encoded))
	}
	return text.String()
}

// Read returns the objects of valid manifests, as the commands read them.
func Read(tb testing.TB, text string) (objects []client.Object) {
	tb.Helper()
	documents, err := manifests.Read([]string{"-"}, strings.NewReader(text))
	for _, document := range documents {
		objects, err = append(objects, document.Object), errors.Join(err, document.Err())
	}
	if err != nil {
		tb.Fatal(err)
	}
	return objects
}
