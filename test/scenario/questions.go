package scenario

import (
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
)

// Questions returns requests of every shape about the scenario's objects, in the form that Ask reads.
func (s *Scenario) Questions() (questions []string) {
	ask := func(place string, requests ...string) {
		for _, request := range requests {
			questions = append(questions, strings.TrimSpace(request+" "+place))
		}
	}
	for _, namespace := range s.names(namespaces...) {
		ask("-n "+namespace, "get secrets db", "get configmaps one", "get configmaps two", "list configmaps", "list configmaps one",
			"watch secrets", "create configmaps three", "update configmaps one", "patch configmaps two", "delete configmaps one",
			"deletecollection secrets", "patch deployments/scale web", "create pods web", "create services web")
		ask(namespace, "get namespaces", "patch namespaces", "delete namespaces")
	}
	for _, tenant := range s.names(tenants...) {
		ask("--tenant "+tenant, "get secrets db", "patch configmaps one", "get namespaces",
			"create namespaces "+tenant+"-new", "create namespaces "+s.Name("free"))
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
func Ask(tb testing.TB, snap *snapshot.Snapshot, text string) query.Question {
	tb.Helper()
	var spelled query.Spelled
	text, spelled.Namespace, _ = strings.Cut(text, " -n ")
	text, spelled.Tenant, _ = strings.Cut(text, " --tenant ")
	spelled.Verb, text, _ = strings.Cut(text, " ")
	spelled.Target, spelled.Name, _ = strings.Cut(text, " ")
	q, err := spelled.Parse(snap)
	if err != nil {
		tb.Fatal(err)
	}
	return q.WithObject(snap)
}
