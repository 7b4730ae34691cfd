// Package check finds what a cluster would refuse in a set of objects, and what it would accept
// although it is probably not meant.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
)

// Report is the result of a check.
type Report struct {
	// Objects counts those that were looked at.
	Objects  int `json:"objects"`
	Refused  int `json:"refused"`
	Warnings int `json:"warnings"`
	// Findings are in the order of the objects, and within one by line.
	Findings []Finding `json:"findings"`
	// Notes and Accepted are not counted.
	Notes    []Finding `json:"notes,omitempty"`
	Accepted []Finding `json:"accepted,omitempty"`
}

// Add sorts findings into the lists, and counts them.
func (r *Report) Add(findings ...Finding) {
	for _, finding := range findings {
		switch {
		case finding.Reason != "":
			r.Accepted = append(r.Accepted, finding)
		case finding.Severity == Note:
			r.Notes = append(r.Notes, finding)
		case finding.Severity == Refused:
			r.Refused, r.Findings = r.Refused+1, append(r.Findings, finding)
		default:
			r.Warnings, r.Findings = r.Warnings+1, append(r.Findings, finding)
		}
	}
}

// All returns the findings of every list.
func (r *Report) All() []Finding { return slices.Concat(r.Findings, r.Notes, r.Accepted) }

// Manifests checks documents, in a snapshot in which they have been applied.
func Manifests(documents []manifests.Document, s *snapshot.Snapshot, target Target) Report {
	c := &checker{
		Snapshot: s, documents: documents, target: target, ledgers: map[ledgerKey]quota.Ledger{}, now: time.Now(), contents: s.Contents(),
	}
	return c.report()
}

// Cluster checks the objects of Tenure's own kinds that a cluster holds.
func Cluster(s *snapshot.Snapshot) Report {
	c := &checker{Snapshot: s, stored: true}
	for _, object := range slices.Concat(s.OwnObjects(), clusterProxies(s)) {
		document := manifests.Document{Object: object}
		if problem := sanitize.Problem(object); problem != "" {
			field, detail, _ := strings.Cut(strings.TrimPrefix(problem, "["), ": ")
			document.Problems = []manifests.Problem{{Field: field, Detail: strings.TrimSuffix(detail, "]")}}
		}
		c.documents = append(c.documents, document)
	}
	return c.report()
}

type checker struct {
	*snapshot.Snapshot
	documents []manifests.Document
	// stored says that the documents are a cluster's objects. Otherwise they are manifests, and each gets a dry run.
	stored bool
	// definitions has the positions of each object among the documents. The last one counts.
	definitions map[snapshot.Key][]int
	// userGroups are those whose members are tenant users.
	userGroups []string

	target Target
	// ledgers have the reservations of the dry runs that were admitted so far.
	ledgers  map[ledgerKey]quota.Ledger
	now      time.Time
	contents map[string][]snapshot.Content
}

func (c *checker) report() Report {
	c.definitions, c.userGroups = map[snapshot.Key][]int{}, userGroups(c.Snapshot)
	for i, document := range c.documents {
		key := c.PlaceOf(document.Object)
		c.definitions[key] = append(c.definitions[key], i)
	}
	report := Report{Objects: len(c.documents), Findings: []Finding{}}
	for i, document := range c.documents {
		key, findings := c.PlaceOf(document.Object), c.examine(i)
		for j, finding := range findings {
			finding.File, finding.Line = document.Locate(cmp.Or(finding.pointer, finding.Field))
			findings[j] = finding.about(key, document.Object)
		}
		slices.SortStableFunc(findings, func(a, b Finding) int { return a.Line - b.Line })
		report.Add(findings...)
	}
	return report
}

func (c *checker) examine(position int) []Finding {
	document := c.documents[position]
	object, key := document.Object, c.PlaceOf(document.Object)
	findings := slices.Concat(c.unlikely(object, key.Namespace), c.unusableProxy(object, key.Namespace), c.unfulfilled(object))

	places := c.definitions[key]
	if earlier, _ := slices.BinarySearch(places, position); earlier > 0 && key.Name != "" {
		switch replaced := c.documents[places[earlier-1]]; {
		case replaced.Differs(document):
			findings = append(findings, warning(Duplicate, "", fmt.Sprintf("is defined differently at %s:%d, and the one applied last counts; "+
				"check only the folder that you apply, or leave one out with --exclude", replaced.File, replaced.Line)))
		case replaced.Root == document.Root:
			findings = append(findings, warning(Duplicate, "", fmt.Sprintf("is also defined at %s:%d", replaced.File, replaced.Line)))
		}
	}
	// The model holds only the definition that counts, and a cluster would store only one.
	counts := position == places[len(places)-1] || key.Name == ""
	if kind := model.KindOf(object); !c.stored && counts {
		findings = append(c.dryRun(document), findings...)
	} else if kind != nil && kind.Check != nil {
		findings = append(declarationFindings(kind.Check(object, c.Environment())), findings...)
	}
	if counts {
		findings = append(findings, c.ineffectiveGrants(key, findings)...)
	}
	return withSchemaFindings(document.Problems, findings)
}

// withSchemaFindings adds the schema's findings, and drops the others that merely follow from them.
func withSchemaFindings(problems []manifests.Problem, others []Finding) []Finding {
	var findings []Finding
	invalid, holdsInvalid := map[string]bool{}, map[string]bool{}
	for _, problem := range problems {
		if problem.Unknown {
			findings = append(findings, refusal(UnknownField, problem.Field, problem.Detail))
			continue
		}
		findings = append(findings, refusal(Schema, problem.Field, problem.Detail))
		invalid[problem.Field] = true
		for _, path := range enclosing(problem.Field) {
			holdsInvalid[path] = true
		}
	}
	return append(findings, slices.DeleteFunc(others, func(finding Finding) bool {
		return holdsInvalid[finding.Field] || slices.ContainsFunc(enclosing(finding.Field), func(path string) bool { return invalid[path] })
	})...)
}

// enclosing returns a path and those of the fields around it.
func enclosing(path string) []string {
	var paths []string
	for ; path != ""; path = path[:max(strings.LastIndexAny(path, ".["), 0)] {
		paths = append(paths, path)
	}
	return paths
}
