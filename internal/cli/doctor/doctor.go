// Package doctor examines an installation. Gather reads the facts from a cluster, and Diagnose, which is
// pure, says what is wrong with them and how to fix it.
package doctor

import (
	"fmt"
	"slices"
)

// Severity says how serious a finding is.
type Severity string

// The severities.
const (
	Healthy Severity = "ok"
	Warning Severity = "warning"
	Problem Severity = "problem"
	// Unchecked is for what could not be read, so that its health is unknown.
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

// The rules, grouped by check. The first two belong to no one check.
const (
	NotInstalled Rule = "not-installed"
	Unreadable   Rule = "unreadable"

	CRDMissing   Rule = "crd-missing"
	CRDNotServed Rule = "crd-not-served"
	CRDOutdated  Rule = "crd-outdated"
	CRDDiffers   Rule = "crd-differs"

	NoReplica             Rule = "no-replica"
	FewReplicas           Rule = "few-replicas"
	ConfigurationMissing  Rule = "configuration-missing"
	ConfigurationNotReady Rule = "configuration-not-ready"

	WebhooksMissing     Rule = "webhooks-missing"
	WebhooksSilent      Rule = "webhooks-silent"
	WebhooksIneffective Rule = "webhooks-ineffective"
	UnguardedBinding    Rule = "unguarded-binding"
	BindingMissing      Rule = "binding-missing"
	ConversionAstray    Rule = "conversion-astray"

	CertificateMissing   Rule = "certificate-missing"
	CertificateExpired   Rule = "certificate-expired"
	CertificateExpiring  Rule = "certificate-expiring"
	CertificateUntrusted Rule = "certificate-untrusted"
	AuthorityExpiring    Rule = "authority-expiring"

	AccountMissing Rule = "account-missing"
	RightsMissing  Rule = "rights-missing"
	RightsExcess   Rule = "rights-excess"

	ReplicatorRights Rule = "replicator-rights"

	RivalRunning  Rule = "rival-running"
	RivalWebhooks Rule = "rival-webhooks"
	RivalLeader   Rule = "rival-leader"
)

// check records its findings, and returns the message to show if it has none.
type check struct {
	name string
	run  func(*checker) (healthy string)
}

// Diagnose runs the checks.
func Diagnose(facts *Facts) (report Report) {
	checks := []check{
		{"crds", checkCRDs}, {"workloads", checkWorkloads}, {"configuration", checkConfiguration}, {"webhooks", checkWebhooks},
		{"certificates", checkCertificates}, {"rbac", checkRBAC}, {"replications", checkReplications}, {"rivals", checkRivals},
	}
	switch {
	case facts.hidden():
		checks = []check{{"installation", reportHidden}}
	case facts.beforeMigration():
		checks = []check{{"installation", reportCapsule}}
	case facts.notInstalled():
		checks = []check{{"installation", reportAbsence}, {"rivals", checkRivals}}
	}
	for _, check := range checks {
		e := &checker{Facts: facts, check: check.name}
		healthy := check.run(e)
		if len(e.findings) == 0 {
			e.report(Healthy, "", healthy, "")
		}
		report.Findings = append(report.Findings, e.findings...)
	}
	counts := map[Severity]int{}
	for _, finding := range report.Findings {
		counts[finding.Severity]++
	}
	report.Problems, report.Warnings, report.Unchecked = counts[Problem], counts[Warning], counts[Unchecked]
	return report
}

func reportHidden(e *checker) string {
	e.report(Unchecked, Unreadable, "You may not read the installation, so nothing was checked",
		"Run this again as a cluster administrator. For your own Tenants, run `tenure status`")
	return ""
}

func reportAbsence(e *checker) string {
	e.report(Problem, NotInstalled, "Tenure is not installed: the cluster has neither its CRDs nor its webhooks",
		"Install the chart, or choose another cluster with --context")
	return ""
}

func reportCapsule(e *checker) string {
	e.report(Problem, NotInstalled, "Tenure is not installed, and Capsule runs this cluster",
		"Follow docs/migrating.md from its first step. Leave Capsule running until then, since writes in Tenants need one of the two")
	return ""
}

// checker collects the findings of one check.
type checker struct {
	*Facts
	check    string
	findings []Finding
}

func (e *checker) report(severity Severity, rule Rule, message, fix string) {
	if finding := (Finding{severity, e.check, rule, message, fix}); !slices.Contains(e.findings, finding) {
		e.findings = append(e.findings, finding)
	}
}

// known returns a fact, or records that it could not be read.
func known[T any](e *checker, what string, fact Fact[T]) (T, bool) {
	if fact.Err != nil {
		e.report(Unchecked, Unreadable, fmt.Sprintf("Could not %s: %v", what, fact.Err), "Run this again as a cluster administrator")
	}
	return fact.Value, fact.Err == nil
}

// reinstall says how to restore the missing parts of the installation.
func (e *checker) reinstall() string {
	if e.runsOutsideCluster() {
		return "Start `tenure up` again"
	}
	return fmt.Sprintf("Run `helm upgrade --install` with the chart of this version and your values, in the namespace %s",
		e.Identity.Namespace)
}

// readLog says how to read the manager's log.
func (e *checker) readLog() string {
	if e.runsOutsideCluster() {
		return "Check that the manager runs, and read its log; that of `tenure up` is tenure.log in its folder"
	}
	if e.uninstalled() {
		return "No manager is installed. " + e.reinstall()
	}
	return fmt.Sprintf("Check that the manager runs, and read its log: kubectl -n %s logs -l %s=manager --prefix",
		e.Identity.Namespace, componentLabel)
}
