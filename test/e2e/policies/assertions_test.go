package policies

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

func must(t *testing.T, err error) {
	t.Helper()
	harness.Must(t, err)
}

func refused(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err := harness.Refused(err, parts...); err != nil {
		t.Error(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if err := harness.Equal(got, want); err != nil {
		t.Error(err)
	}
}

// warned wants the user's warnings since the last look to mention the parts, or to be none.
func warned(t *testing.T, user *harness.User, parts ...string) {
	t.Helper()
	warnings := user.TakeWarnings()
	if len(parts) == 0 {
		equal(t, warnings, nil)
	} else if err := harness.Contains(strings.Join(warnings, "\n"), parts...); err != nil {
		t.Error(err)
	}
}

// awaitValue refreshes the object until read gives the wanted value.
func awaitValue[T any](t *testing.T, object client.Object, read func() T, want T) {
	t.Helper()
	harness.Eventually(t, func() error {
		if err := cluster.Refresh(t, object); err != nil {
			return err
		}
		return harness.Equal(read(), want)
	})
}

func awaitPresent(t *testing.T, object client.Object) {
	t.Helper()
	harness.Eventually(t, func() error { return cluster.Refresh(t, object) })
}

func awaitGone(t *testing.T, object client.Object) {
	t.Helper()
	harness.Eventually(t, func() error {
		if err := cluster.Refresh(t, object); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%T %s is still there, with finalizers %v", object, object.GetName(), object.GetFinalizers())
		}
		return nil
	})
}

// eventsAbout returns Tenure's events about an object, each as "type action reason".
func eventsAbout(t *testing.T, object client.Object) (found []string) {
	t.Helper()
	var events eventsv1.EventList
	must(t, cluster.ClusterAdmin.List(t.Context(), &events,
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
			refused(t, err, refusal)
		}
	}
	return admitted
}
