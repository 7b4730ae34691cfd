package member

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/self"
)

const maxRefusals = 10

// Refusal is a write that admission denied.
type Refusal struct {
	Time      time.Time `json:"time"`
	Namespace string    `json:"namespace"`
	Object    string    `json:"object"`
	Reason    string    `json:"reason"`
	Message   string    `json:"message"`
}

// Refusals returns the latest in the report's namespaces, newest first. It finds none where the caller may not list events.
func (c *Client) Refusals(ctx context.Context, report *self.Report) ([]Refusal, error) {
	refusals, namespaces := []Refusal{}, namespacesOf(report, "")
	if len(namespaces) == 0 {
		return refusals, nil
	}
	var events corev1.EventList
	err := c.List(ctx, &events, client.HasLabels{v1beta2.TenantObjectLabel}, client.MatchingFields{"type": corev1.EventTypeWarning})
	if err != nil {
		return refusals, fmt.Errorf("listing events: %w", err)
	}
	for i := range events.Items {
		if event := &events.Items[i]; event.Action == "ValidationDenied" && slices.Contains(namespaces, event.Namespace) {
			refusals = append(refusals, Refusal{
				Time: event.EventTime.UTC(), Namespace: event.Namespace, Object: event.InvolvedObject.Kind + "/" + event.InvolvedObject.Name,
				Reason: event.Reason, Message: event.Message,
			})
		}
	}
	slices.SortStableFunc(refusals, func(a, b Refusal) int { return b.Time.Compare(a.Time) })
	return refusals[:min(len(refusals), maxRefusals)], nil
}

// namespacesOf returns those of one Tenant, or of all if the name is empty.
func namespacesOf(report *self.Report, name string) (names []string) {
	for _, tenant := range report.Tenants {
		for _, namespace := range tenant.Namespaces {
			if name == "" || name == tenant.Name {
				names = append(names, namespace.Name)
			}
		}
	}
	return names
}
