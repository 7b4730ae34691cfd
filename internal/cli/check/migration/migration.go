// Package migration finds the objects of a cluster that Tenure treats differently from Capsule.
package migration

import (
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	netbird "github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/cli/check"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/kube/install"
)

// Differs is the severity of these findings, which are neither refusals nor warnings.
const Differs check.Severity = "differs"

// Row is one row of the table of differences in docs/migrating.md.
type Row struct {
	// ID is part of the JSON output, and does not change.
	ID check.Rule
	// Detectors are none where no object shows the difference.
	Detectors []Detector
}

// Detector reports the fields of one object that a difference concerns.
type Detector func(s *snapshot.Snapshot, object client.Object, report reporter)

type reporter func(path *field.Path, message string)

// Rows are in the order of the table.
var Rows = []Row{
	{"webhooks", []Detector{on(handWrittenWebhooks)}},
	{"object-labels", []Detector{objectLabels}},
	{"validation", []Detector{invalidValues}},
	{"refusals", nil},
	{"updates", nil},
	{"v1beta1", nil},
	{"owners", []Detector{on(ownerMetadata)}},
	{"promotion", []Detector{on(idlePromotion), on(promotionWithoutRoles)}},
	{"membership", []Detector{on(strayNamespace)}},
	{"namespace-metadata", []Detector{on(namespaceMetadata), on(staleNodeSelector)}},
	{"cordon", []Detector{on(cordonedTenant), on(cordonedNamespace)}},
	{"deletion", nil},
	{"class-lists", []Detector{on(classLists)}},
	{"policy-reach", []Detector{on(widerPolicies)}},
	{"rule-reach", []Detector{on(widerRules)}},
	{"templates", []Detector{withdrawnFunctions}},
	{"limits", []Detector{on(sharedLimits), on(quotaOutsideTenants)}},
	{"custom-quotas", []Detector{customQuota}},
	{"pools", []Detector{on(waitingClaim)}},
	{"replication-rights", []Detector{on(authorless)}},
	{"replication-items", []Detector{replicatedItems}},
	{"proxy-views", nil},
	{"proxy-grants", []Detector{on(nodesByMembership), on(globalGrants)}},
	{"proxy-settings", []Detector{on(delegation)}},
	{"proxy-writes", []Detector{grantedWrites}},
	{"proxy-flags", nil},
	{"netbird", []Detector{netBirdObject}},
	{"status", nil},
}

// FurtherKind is what the detectors need beyond a snapshot.
var FurtherKind = &networkingv1.NetworkPolicy{}

// RanCapsule reports whether a cluster has what only Capsule needs: its kind for reservations, or webhooks in the configuration.
func RanCapsule(s *snapshot.Snapshot) bool {
	ledgers := served.ByKind(v1beta2.GroupVersion.WithKind("QuantityLedger").GroupKind())
	return len(handWritten(&s.Configuration().Spec)) > 0 || s.Resources.Has(ledgers)
}

// Differences looks at a snapshot's objects and the further ones, row by row.
func Differences(s *snapshot.Snapshot, further []client.Object) []check.Finding {
	findings, objects := []check.Finding{}, slices.Concat(s.Objects, further)
	for _, row := range Rows {
		for _, detect := range row.Detectors {
			for _, object := range objects {
				detect(s, object, func(path *field.Path, message string) {
					key := snapshot.KeyOf(object)
					finding := check.Finding{Severity: Differs, Rule: row.ID, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Message: message}
					if path != nil {
						finding.Field = path.String()
					}
					findings = append(findings, finding)
				})
			}
		}
	}
	return findings
}

// Lost returns a finding for each stored field that Tenure lacks. Those of NetBird's kinds are safe while NetBird is off.
func Lost(fields []install.LostField) (findings []check.Finding) {
	for _, lost := range fields {
		finding := check.Finding{
			Severity: check.Refused, Rule: check.UnknownField, Kind: lost.Kind, Namespace: lost.Namespace, Name: lost.Name, Field: lost.Field,
			Message: "is stored, but Tenure lacks it, and its CRD would drop it; remove it before you install",
		}
		if lost.Group == netbird.GroupVersion.Group {
			finding.Severity, finding.Message = check.Warning, finding.Message+" with netbird.enabled"
		}
		findings = append(findings, finding)
	}
	return findings
}

// on makes a detector of a function for one type.
func on[T client.Object](detect func(*snapshot.Snapshot, T, reporter)) Detector {
	return func(s *snapshot.Snapshot, object client.Object, report reporter) {
		if typed, is := object.(T); is {
			detect(s, typed, report)
		}
	}
}

var spec = field.NewPath("spec")
