package filtering

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/tenure-project/tenure/test/harness"
)

// No other test makes these, so their number in the cluster is known.
var revisions = kind{
	group: "apps", version: "v1", resource: "controllerrevisions", name: "ControllerRevision", namespaced: true, required: `{"data":{}}`,
}

// Not parallel: it counts every call that the proxies make.
func TestUpstreamCalls(t *testing.T) {
	few, many := newTeam(t, 3), newTeam(t, manyNamespaces)
	ofFew, ofMany := revisions.create(t, few.namespaces[0], nil), []string{}
	for _, namespace := range many.namespaces[1:5] {
		ofMany = append(ofMany, revisions.create(t, namespace, nil))
	}
	few.owner.awaitView(t, revisions.all(), ofFew)
	many.owner.awaitView(t, revisions.all(), ofMany...)
	listing := func(reader caller, query string) []string {
		return scopesOf(upstreamCalls(t, func() { mustList(t, reader.User, revisions.all()+query) }), "list")
	}
	const count, scan = metav1.NamespaceAll, metav1.NamespaceAll

	t.Run("a repeated read is one call, with no review", func(t *testing.T) {
		for _, target := range []string{revisions.named(ofFew), namespaces.all()} {
			// A cached review may expire at any time, and a change of rights must settle first.
			harness.Eventually(t, func() error {
				calls := upstreamCalls(t, func() { harness.Must(t, get(t, few.owner.User, target).is(http.StatusOK)) })
				return harness.Equal(len(slices.DeleteFunc(calls, func(call auditv1.Event) bool { return call.Verb == "watch" })), 1)
			})
		}
	})
	t.Run("a few namespaces are listed one by one", func(t *testing.T) {
		harness.WantEqual(t, listing(few.owner, ""), few.namespaces)
	})
	t.Run("for many, a small collection is scanned", func(t *testing.T) {
		harness.WantEqual(t, listing(many.owner, ""), []string{count, scan})
	})

	for range 45 * manyNamespaces {
		revisions.create(t, few.namespaces[1], nil)
	}
	t.Run("a large one is not", func(t *testing.T) {
		for _, query := range []string{"", "?limit=500", "?labelSelector=!absent"} {
			harness.WantEqual(t, listing(many.owner, query), append([]string{count}, many.namespaces...))
		}
	})

	t.Run("watches share one upstream", func(t *testing.T) {
		var first, second *stream
		version := mustList(t, many.owner.User, revisions.all()).ResourceVersion
		harness.WantEqual(t, scopesOf(upstreamCalls(t, func() {
			first = openWatch(t, few.owner.User, request{target: revisions.all() + "?watch=true&sendInitialEvents=false" +
				"&resourceVersionMatch=NotOlderThan&timeoutSeconds=300"})
			second = watchFrom(t, many.owner.User, revisions, mustList(t, many.owner.User, revisions.all()).ResourceVersion)
		}), "watch"), []string{scan})
		for _, key := range []string{ofFew, ofMany[0], ofFew} {
			revisions.touch(t, key)
		}
		first.expect(t, watch.Modified, ofFew, ofFew)
		second.expect(t, watch.Modified, ofMany[0])
		// One that resumes from further back misses nothing.
		watchFrom(t, many.owner.User, revisions, version).expect(t, watch.Modified, ofMany[0])
	})
}

// scopesOf returns the namespaces in which ControllerRevisions were read.
func scopesOf(calls []auditv1.Event, verb string) (namespaces []string) {
	for _, call := range calls {
		if call.Verb == verb && call.ObjectRef != nil && call.ObjectRef.Resource == revisions.resource {
			namespaces = append(namespaces, call.ObjectRef.Namespace)
		}
	}
	return sorted(namespaces...)
}

// upstreamCalls returns what the proxies asked of the API server during an action.
func upstreamCalls(t *testing.T, action func()) []auditv1.Event {
	t.Helper()
	start := time.Now()
	action()
	end := time.Now()
	// The log is written after each answer, so a later request shows that it has caught up.
	marker := namespaces.named(harness.UniqueName("marker"))
	get(t, cluster.Administrator, marker)
	var log []auditv1.Event
	harness.Eventually(t, func() error {
		log = cluster.AuditLog(t)
		if !slices.ContainsFunc(log, func(call auditv1.Event) bool { return call.RequestURI == marker }) {
			return fmt.Errorf("%s is not in the audit log", marker)
		}
		return nil
	})
	// A watch is logged when it starts and when it ends.
	seen := map[string]bool{}
	return slices.DeleteFunc(log, func(call auditv1.Event) bool {
		received := call.RequestReceivedTimestamp.Time
		identity := call.RequestURI + received.String()
		repeated := seen[identity]
		seen[identity] = true
		return repeated || call.User.Username != harness.ProxyUsername || received.Before(start) || received.After(end)
	})
}
