package policies

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

func awaitPresent(t *testing.T, object client.Object) {
	t.Helper()
	harness.Eventually(t, func() error { return cluster.Refresh(t, object) })
}

// eventsAbout returns Tenure's events about an object, each as "type action reason".
func eventsAbout(t *testing.T, object client.Object) (found []string) {
	t.Helper()
	var events eventsv1.EventList
	harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &events,
		client.MatchingFields{"regarding.name": object.GetName(), "reportingController": "controller.projectcapsule.dev"}))
	for _, event := range events.Items {
		found = append(found, event.Type+" "+event.Action+" "+event.Reason)
	}
	return found
}

func awaitEvent(t *testing.T, object client.Object, want string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if found := eventsAbout(t, object); !slices.Contains(found, want) {
			return fmt.Errorf("the events about %s are %q, without %q", object.GetName(), found, want)
		}
		return nil
	})
}

// race sends requests all at once, which the replicas share, and returns how many were admitted.
func race(t *testing.T, count int, request func(i int) error, refusal string) (admitted int) {
	t.Helper()
	results := make([]error, count)
	start := make(chan struct{})
	var senders sync.WaitGroup
	for i := range results {
		senders.Go(func() {
			<-start
			results[i] = request(i)
		})
	}
	close(start)
	senders.Wait()
	for _, err := range results {
		if err == nil {
			admitted++
		} else {
			harness.WantDenied(t, err, refusal)
		}
	}
	return admitted
}
