// Package doctor examines an installation. Gather reads the facts from a cluster, and Validate, which is
// pure, says what is wrong with them and how to mend it.
package doctor

import (
	"fmt"
	"slices"
)

// Severity says how a finding bears on the installation's health.
type Severity string

// The severities.
const (
	Healthy Severity = "ok"
	Warning Severity = "warning"
	Problem Severity = "problem"
	// Unchecked is for what could not be read, and so may be either.
	Unchecked Severity = "unchecked"
)

// Rule names what made a finding. The names are part of the JSON output, and do not change.
type Rule string

// Finding is one result of a check.
type Finding struct {
	Severity Severity `json:"severity"`
	Check    string   `json:"check"`
	// Rule is absent from a healthy finding.
	Rule    Rule   `json:"rule,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"mend,omitempty"`
}

// Report is the findings of all checks. Each check has at least one, and is healthy only if it has no other.
type Report struct {
	Problems  int       `json:"problems"`
	Warnings  int       `json:"warnings"`
	Unchecked int       `json:"unchecked"`
	Findings  []Finding `json:"findings"`
}

// The rules that belong to no one check.
const (
	NotInstalled Rule = "not-installed"
	Unreadable   Rule = "unreadable"
)

// check notes its findings, and returns what to say if it has none.
type check struct {
	name string
	run  func(*examination) (healthy string)
}

// Validate runs the checks.
func Validate(facts *Facts) (report Report) {
	checks := []check{
		{"crds", checkCRDs}, {"workloads", checkWorkloads}, {"configuration", checkConfiguration}, {"webhooks", checkWebhooks},
		{"certificates", checkCertificates}, {"rbac", checkRBAC}, {"rivals", checkRivals},
	}
	if facts.absent() {
		checks = []check{{"installation", reportAbsence}, {"rivals", checkRivals}}
	}
	for _, check := range checks {
		e := &examination{Facts: facts, check: check.name}
		if healthy := check.run(e); len(e.findings) == 0 {
			e.note(Healthy, "", healthy, "")
		}
		report.Findings = append(report.Findings, e.findings...)
	}
	for _, finding := range report.Findings {
		switch finding.Severity {
		case Problem:
			report.Problems++
		case Warning:
			report.Warnings++
		case Unchecked:
			report.Unchecked++
		}
	}
	return report
}

func reportAbsence(e *examination) string {
	e.note(Problem, NotInstalled, "Tenure is not installed: the cluster has neither its CRDs nor its webhooks", "Install the chart, or choose another cluster with --context")
	return ""
}

// examination is one check at work.
type examination struct {
	*Facts
	check    string
	findings []Finding
}

func (e *examination) note(severity Severity, rule Rule, message, mend string) {
	if finding := (Finding{severity, e.check, rule, message, mend}); !slices.Contains(e.findings, finding) {
		e.findings = append(e.findings, finding)
	}
}

// known returns a fact, or notes that it could not be read.
func known[T any](e *examination, what string, fact Fact[T]) (T, bool) {
	if fact.Err != nil {
		e.note(Unchecked, Unreadable, fmt.Sprintf("Could not %s: %v", what, fact.Err), "Run this again as a cluster administrator")
	}
	return fact.Value, fact.Err == nil
}

// reinstall says how to put back what the installation should have.
func (e *examination) reinstall() string {
	if e.outside() {
		return "Start `tenure up` again"
	}
	return fmt.Sprintf("Run `helm upgrade --install` with the chart of this version and your values, in the namespace %s", e.Identity.Namespace)
}

// readLog says where the manager gives its reasons.
func (e *examination) readLog() string {
	if e.outside() {
		return "See that the manager runs, and read its log; that of `tenure up` is tenure.log in its folder"
	}
	if e.removed() {
		return "No manager is installed. " + e.reinstall()
	}
	return fmt.Sprintf("See that the manager runs, and read its log: kubectl -n %s logs -l app.kubernetes.io/component=manager --prefix", e.Identity.Namespace)
}
