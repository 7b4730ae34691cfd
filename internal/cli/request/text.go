package request

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func timestamp(at *metav1.Time) string {
	if at == nil {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}

// Table lists requests.
func Table(requests []tenure.AccessRequest) string {
	if len(requests) == 0 {
		return "No request concerns you.\n"
	}
	table := output.Table{Header: []string{"name", "requester", "namespace", "roles", "for", "state", "expires"}}
	for _, r := range requests {
		expires := r.Status.ExpiresAt
		if r.Status.Ended != nil {
			expires = nil
		}
		table.Add(r.Name, r.Status.Requested.By, r.Spec.Namespace, strings.Join(r.Status.ClusterRoles, ", "),
			cmp.Or(r.Spec.ApprovedDuration, &r.Spec.Duration).Duration.String(), string(r.Status.State), timestamp(expires))
	}
	return table.Text()
}

// Outcome is one line on where a request stands.
func Outcome(r *tenure.AccessRequest) string {
	text := fmt.Sprintf("The request %s is %s", r.Name, r.Status.State)
	switch status := r.Status; {
	case status.Ended != nil && status.Message != "":
		text += ": " + status.Message
	case status.Ended != nil:
	case status.Approved != nil:
		text += fmt.Sprintf(": %s holds %s in %s through the proxy, until %s", status.Requested.By, strings.Join(status.ClusterRoles, ", "),
			r.Spec.Namespace, timestamp(status.ExpiresAt))
	default:
		text += ", and lapses at " + timestamp(status.LapsesAt) + " unless it is approved"
	}
	return output.Safe(text) + ".\n"
}

// Describe tells an approver who asks, why, and what the request opens.
func Describe(r *tenure.AccessRequest) string {
	var text strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-11s%s\n", label, output.Safe(fmt.Sprintf(format, args...)))
	}
	text.WriteString(Outcome(r) + "\n")
	line("Requested:", "by %s at %s, for %s", r.Status.Requested.By, timestamp(&r.Status.Requested.At), r.Spec.Duration.Duration)
	line("Reason:", "%s", r.Spec.Reason)
	line("Policy:", "%s", r.Spec.Policy)
	line("Where:", "the namespace %s of the Tenant %s", r.Spec.Namespace, r.Status.Tenant)
	if act := r.Status.Approved; act != nil {
		line("Approved:", "by %s at %s, for %s", cmp.Or(act.By, "the policy itself"), timestamp(&act.At), r.Status.ExpiresAt.Sub(act.At.Time))
	}
	if act := r.Status.Ended; act != nil {
		line("Ended:", "%s", strings.TrimSuffix("at "+timestamp(&act.At)+", by "+act.By, ", by "))
	}
	line("Roles:", "%s", strings.Join(r.Status.ClusterRoles, ", "))
	if opened := opens(temporary.Lent(r.Status.Rules)); len(opened.Rows) > 0 {
		text.WriteString("\n" + opened.Text())
	} else {
		line("", "which allowed nothing when the request was made")
	}
	return text.String() + "\nNo request lets anyone " + temporary.Withheld + ".\n"
}

// opens has one row for each resource.
func opens(rules []rbacv1.PolicyRule) output.Table {
	verbs := tenancy.Relation[string, string]{}
	for _, rule := range rules {
		target := schema.GroupResource{Group: rule.APIGroups[0], Resource: rule.Resources[0]}.String()
		if len(rule.ResourceNames) > 0 {
			target += " named " + rule.ResourceNames[0]
		}
		verbs.Add(target, rule.Verbs[0])
	}
	table := output.Table{Header: []string{"it opens", "verbs"}}
	for _, target := range slices.Sorted(maps.Keys(verbs)) {
		table.Add(target, strings.Join(sets.List(verbs[target]), ", "))
	}
	return table
}
