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
}

// Add appends findings, and counts them.
func (r *Report) Add(findings ...Finding) {
	for _, finding := range findings {
		if finding.Severity == Refused {
			r.Refused++
		} else {
			r.Warnings++
		}
	}
	r.Findings = append(r.Findings, findings...)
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

// Manifests checks documents, in a snapshot in which they have been applied.
func Manifests(documents []manifests.Document, s *snapshot.Snapshot, target Target) Report {
	return (&checker{Snapshot: s, documents: documents, target: target, ledgers: map[ledgerKey]quota.Ledger{}, now: time.Now()}).report()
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
	ledgers map[ledgerKey]quota.Ledger
	now     time.Time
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
		for j := range findings {
			finding := &findings[j]
			finding.File, finding.Line = document.File, cmp.Or(finding.Line, document.LineOf(finding.Field))
			finding.Kind, finding.Namespace, finding.Name = key.Kind, key.Namespace, key.Name
		}
		slices.SortStableFunc(findings, func(a, b Finding) int { return a.Line - b.Line })
		report.Add(findings...)
	}
	return report
}

func (c *checker) examine(position int) []Finding {
	document := c.documents[position]
	object, key := document.Object, c.PlaceOf(document.Object)
	findings := slices.Concat(unanchoredPatterns(object), c.outsideOwners(object), c.unknownRoles(object, key.Namespace),
		c.unusableProxy(object, key.Namespace))

	places := c.definitions[key]
	if earlier, _ := slices.BinarySearch(places, position); earlier > 0 && key.Name != "" {
		replaced := c.documents[places[earlier-1]]
		message := fmt.Sprintf("is also defined at %s:%d; the one applied last counts", replaced.File, replaced.Line)
		findings = append(findings, warning(Duplicate, "", message))
	}
	// The model holds only the definition that counts, and a cluster would store only one.
	counts := position == places[len(places)-1] || key.Name == ""
	if kind := model.KindOf(object); !c.stored && counts {
		findings = append(c.dryRun(document), findings...)
	} else if kind != nil && kind.Check != nil {
		findings = append(declarationFindings(document, kind.Check(object, c.Environment())), findings...)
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

// Severity says whether a finding stops the object from being applied.
type Severity string

// The severities.
const (
	Refused Severity = "refused"
	Warning Severity = "warning"
)

// Rule names what made a finding. The names are part of the JSON output, and do not change.
type Rule string

// The rules.
const (
	Schema            Rule = "schema"
	UnknownField      Rule = "unknown-field"
	Admission         Rule = "admission"
	TenantRules       Rule = "tenant-rules"
	UnknownTenant     Rule = "unknown-tenant"
	IneffectiveGrant  Rule = "ineffective-grant"
	UnanchoredPattern Rule = "unanchored-pattern"
	OutsideOwner      Rule = "outside-owner"
	UnconfirmedOwner  Rule = "unconfirmed-owner"
	UnknownRole       Rule = "unknown-role"
	UnusableProxy     Rule = "unusable-proxy"
	Duplicate         Rule = "duplicate"
)

// Finding is one thing that is wrong with an object.
type Finding struct {
	Severity Severity `json:"severity"`
	Rule     Rule     `json:"rule"`
	// File and Line are absent for an object of a cluster.
	File      string `json:"file,omitempty"`
	Line      int    `json:"line,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Field     string `json:"field,omitempty"`
	Message   string `json:"message"`
	// detail is the Message of a violation, without who denies it.
	detail string
}

// Place returns "file:line", or "" for an object of a cluster.
func (f Finding) Place() string {
	if f.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}

// Description names the object, the field and what is wrong.
func (f Finding) Description() string {
	object := strings.TrimSpace(f.Kind + " " + strings.TrimPrefix(f.Namespace+"/"+f.Name, "/"))
	if f.Field == "" {
		return object + ": " + f.Message
	}
	return object + ": " + f.Field + ": " + f.Message
}

func refusal(rule Rule, field, message string) Finding {
	return Finding{Severity: Refused, Rule: rule, Field: field, Message: message}
}

func warning(rule Rule, field, message string) Finding {
	return Finding{Severity: Warning, Rule: rule, Field: field, Message: message}
}
