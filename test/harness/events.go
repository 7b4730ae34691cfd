package harness

import (
	"fmt"
	"slices"
	"testing"

	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// EventsAbout returns Tenure's events about objects that have the object's name, from every namespace.
func (c *Cluster) EventsAbout(t *testing.T, object client.Object) []eventsv1.Event {
	t.Helper()
	var events eventsv1.EventList
	Must(t, c.ClusterAdmin.List(t.Context(), &events,
		client.MatchingFields{"regarding.name": object.GetName(), "reportingController": "controller.projectcapsule.dev"}))
	return events.Items
}

// AwaitEvent waits for an event about the object, given as "type action reason", and returns it.
func (c *Cluster) AwaitEvent(t *testing.T, object client.Object, want string) (found eventsv1.Event) {
	t.Helper()
	Eventually(t, func() error {
		events := c.EventsAbout(t, object)
		var seen []string
		for _, event := range events {
			seen = append(seen, event.Type+" "+event.Action+" "+event.Reason)
		}
		i := slices.Index(seen, want)
		if i < 0 {
			return fmt.Errorf("the events about %s are %q, without %q", object.GetName(), seen, want)
		}
		found = events[i]
		return nil
	})
	return found
}
