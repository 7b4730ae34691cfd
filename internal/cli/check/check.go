// Package check finds what a cluster would refuse in a set of objects, and what it would accept
// although it is probably not meant.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota"
)

// Report is the result of a check.
type Report struct {
	// Objects counts those that were looked at.
	Objects  int `json:"objects"`
	Refused  int `json:"refused"`
	Warnings int `json:"warnings"`
	// Findings are in the order of the objects, and within one by line.
	Findings []Finding `json:"findings"`
}

// Target says where documents are applied.
type Target struct {
	// Tenant, if set, gets every namespaced object, from one of its owners. Namespace is for those that name none.
	Tenant, Namespace string
}

// ObjectsOf returns the objects of documents, whatever their problems.
func ObjectsOf(documents []manifests.Document) []client.Object {
	objects := make([]client.Object, len(documents))
	for i, document := range documents {
		objects[i] = document.Object
	}
	return objects
}

// Manifests checks documents, in a world in which they have been applied.
func Manifests(documents []manifests.Document, w *snapshot.Snapshot, target Target) Report {
	c := newChecker(w, documents, false)
	c.dryRun = &dryRun{Snapshot: w, target: target, ledgers: map[ledgerKey]quota.Ledger{}, now: time.Now(), declared: c.definitions}
	return c.report()
}

// Cluster checks the objects of Tenure's own kinds that a cluster holds.
func Cluster(w *snapshot.Snapshot) Report {
	var documents []manifests.Document
	for _, object := range w.OwnObjects() {
		documents = append(documents, manifests.Document{Object: object})
	}
	return newChecker(w, documents, true).report()
}

type checker struct {
	world     *snapshot.Snapshot
	documents []manifests.Document
	live      bool
	// definitions has the positions of each object among the documents. The last one counts.
	definitions map[snapshot.Key][]int
	roles       roleIndex
	userGroups  []string
	dryRun      *dryRun
}

func newChecker(w *snapshot.Snapshot, documents []manifests.Document, live bool) *checker {
	c := &checker{
		world: w, documents: documents, live: live, definitions: map[snapshot.Key][]int{},
		roles: indexRoles(w, live), userGroups: userGroups(w),
	}
	for i, document := range documents {
		key := w.PlaceOf(document.Object)
		c.definitions[key] = append(c.definitions[key], i)
	}
	return c
}

func (c *checker) report() Report {
	report := Report{Objects: len(c.documents), Findings: []Finding{}}
	for i, document := range c.documents {
		key, findings := c.world.PlaceOf(document.Object), c.examine(i)
		for j := range findings {
			finding := &findings[j]
			finding.File, finding.Line = document.File, cmp.Or(finding.Line, document.LineOf(finding.Field))
			finding.Kind, finding.Namespace, finding.Name = key.Kind, key.Namespace, key.Name
			if finding.Severity == Refused {
				report.Refused++
			} else {
				report.Warnings++
			}
		}
		slices.SortStableFunc(findings, func(a, b Finding) int { return a.Line - b.Line })
		report.Findings = append(report.Findings, findings...)
	}
	return report
}

func (c *checker) examine(position int) []Finding {
	document := c.documents[position]
	object, key := document.Object, c.world.PlaceOf(document.Object)
	findings := slices.Concat(unanchoredPatterns(object), c.outsideOwners(object), c.roles.unknown(object, key.Namespace))

	places := c.definitions[key]
	if earlier, _ := slices.BinarySearch(places, position); earlier > 0 && key.Name != "" {
		replaced := c.documents[places[earlier-1]]
		findings = append(findings, warning(Duplicate, "", fmt.Sprintf("is also defined at %s:%d; the one applied last counts", replaced.File, replaced.Line)))
	}
	// The model holds only the definition that counts, and a cluster would store only one.
	counts := position == places[len(places)-1] || key.Name == ""
	if kind := model.KindOf(object); !c.live && counts {
		findings = append(c.dryRun.create(document), findings...)
	} else if kind != nil && kind.Check != nil {
		findings = append(declarationFindings(document, kind.Check(object, c.world.Environment())), findings...)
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
