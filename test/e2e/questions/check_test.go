package questions_test

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/check"
	"github.com/tenure-project/tenure/test/harness"
	"github.com/tenure-project/tenure/test/scenario"
)

// dryRun is the API server's answer to creating an object.
type dryRun struct {
	denial   error
	warnings []string
}

func createDryRun(t *testing.T, user *harness.User, object client.Object) dryRun {
	t.Helper()
	user.TakeWarnings()
	err := user.Create(t.Context(), clone(object), client.DryRunAll)
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) {
		t.Fatalf("%s: %v", scenario.Describe(object), err)
	}
	return dryRun{err, user.TakeWarnings()}
}

// runCheck returns the findings about each object that predict admission. The others are advice that only check gives.
func runCheck(t *testing.T, objects []client.Object, flags ...string) map[string][]check.Finding {
	t.Helper()
	args := append([]string{"check", "-f", "-", "-o", "json"}, flags...)
	output, status := run(t, cluster.ClusterAdmin, scenario.Manifests(t, objects...), args...)
	var answer check.Report
	if err := json.Unmarshal([]byte(output), &answer); err != nil || status != min(answer.Refused, 1) {
		t.Fatalf("tenure check %s: status %d: %v\n%s", flags, status, err, output)
	}
	findings := map[string][]check.Finding{}
	for _, finding := range answer.All() {
		if finding.Severity == check.Refused || finding.Rule == check.Admission || finding.Rule == check.TenantRules {
			key := path.Join(finding.Kind, finding.Namespace, finding.Name)
			findings[key] = append(findings[key], finding)
		}
	}
	return findings
}

func isRefusal(finding check.Finding) bool { return finding.Severity == check.Refused }

// states reports whether a finding is a warning of the API server, whose text starts with the field.
func states(finding check.Finding, warning string) bool {
	return strings.Contains(finding.Message, strings.TrimLeft(strings.TrimPrefix(warning, finding.Field), ": "))
}

// compare returns how check's findings differ from the dry run. With mayAdd, check may warn of more under tenant-rules.
func (d dryRun) compare(findings []check.Finding, mayAdd bool) (faults []string) {
	if slices.ContainsFunc(findings, isRefusal) != (d.denial != nil) {
		return []string{fmt.Sprintf("the dry run gives %v, and check finds %+v", d.denial, findings)}
	}
	if d.denial != nil {
		if strings.Contains(d.denial.Error(), v1beta2.AuthorAnnotation) {
			faults = append(faults, fmt.Sprintf("a rule denies Tenure's own annotation: %v", d.denial))
		}
		return faults
	}
	for _, warning := range d.warnings {
		if !slices.ContainsFunc(findings, func(finding check.Finding) bool { return states(finding, warning) }) {
			faults = append(faults, fmt.Sprintf("check lacks the warning %q", warning))
		}
	}
	for _, finding := range findings {
		given := slices.ContainsFunc(d.warnings, func(warning string) bool { return states(finding, warning) })
		if !given && (!mayAdd || finding.Rule != check.TenantRules) {
			faults = append(faults, fmt.Sprintf("the dry run lacks the warning %q", finding.Description()))
		}
	}
	return faults
}

// checkComparison collects the disagreements between check and dry runs.
type checkComparison struct {
	*fixture
	t      *testing.T
	owner  *harness.User
	faults []string
	// verdicts counts the dry runs by their outcome.
	verdicts map[string]int
}

// compareCheck compares check -f with server-side dry runs.
func (f *fixture) compareCheck(t *testing.T) []string {
	t.Helper()
	c := &checkComparison{fixture: f, t: t, owner: login(t, f.Owner), verdicts: map[string]int{}}
	c.compareOwnKinds()
	tenants := scenario.OfType[*v1beta2.Tenant](f.Objects)
	for _, tenantInFiles := range []bool{true, false} {
		candidates := map[string][]client.Object{}
		all := f.All()
		for _, tenant := range tenants {
			candidates[tenant.Name] = f.Candidates(tenant)
			all = append(all, candidates[tenant.Name]...)
		}
		findings := runCheck(t, all)
		for _, tenant := range tenants {
			c.compareInTenant(tenant, candidates[tenant.Name], findings, tenantInFiles)
		}
	}
	t.Logf("dry runs: %v", c.verdicts)
	if len(c.verdicts) < 3 {
		c.faults = append(c.faults, fmt.Sprintf("want dry runs that are denied, admitted and warned, got %v", c.verdicts))
	}
	return c.faults
}

func (c *checkComparison) record(command string, object client.Object, actual dryRun, faults []string) {
	switch {
	case actual.denial != nil:
		c.verdicts["denied"]++
	case len(actual.warnings) > 0:
		c.verdicts["warned"]++
	default:
		c.verdicts["admitted"]++
	}
	for _, fault := range faults {
		c.faults = append(c.faults, fmt.Sprintf("%s, %s: %s", command, scenario.Describe(object), fault))
	}
}

func (c *checkComparison) compareOwnKinds() {
	candidates := c.ClusterCandidates()
	findings := runCheck(c.t, append(c.All(), candidates...))
	for _, object := range c.All() {
		if found := findings[scenario.Describe(object)]; slices.ContainsFunc(found, isRefusal) {
			c.faults = append(c.faults, fmt.Sprintf("check refuses %s, which the cluster admitted: %+v", scenario.Describe(object), found))
		}
	}
	for _, object := range candidates {
		actual := createDryRun(c.t, cluster.Administrator, object)
		c.record("check", object, actual, actual.compare(findings[scenario.Describe(object)], false))
	}
}

// compareInTenant compares plain check, whose findings are given, with an administrator's dry runs, and check --tenant with an owner's.
func (c *checkComparison) compareInTenant(
	tenant *v1beta2.Tenant, candidates []client.Object, plain map[string][]check.Finding, inFiles bool,
) {
	var input []client.Object
	command := "check --tenant, with the Tenant in the cluster"
	if inFiles {
		command, input = "check --tenant, with the Tenant in the files", []client.Object{c.Configuration, tenant}
		for _, namespace := range c.Members(tenant.Name) {
			input = append(input, namespace)
		}
	}
	targeted := runCheck(c.t, append(input, candidates...), "--tenant", tenant.Name)

	// check warns of what a rule audits, while admission only records an event.
	audits := slices.ContainsFunc(tenant.Spec.Rules, func(rule v1beta2.Rule) bool {
		return rule.Enforce != nil && rule.Enforce.Action == v1beta2.RuleActionAudit
	})
	for _, object := range candidates {
		key := scenario.Describe(object)
		byAdministrator, byOwner := createDryRun(c.t, cluster.Administrator, object), createDryRun(c.t, c.owner, object)
		c.record(command, object, byOwner, byOwner.compare(targeted[key], audits))

		// Without --tenant, check also warns of what happens only to an owner.
		faults := byAdministrator.compare(plain[key], audits || byOwner.denial != nil || len(byOwner.warnings) > 0)
		if byOwner.denial != nil && len(plain[key]) == 0 {
			faults = append(faults, fmt.Sprintf("check does not warn that an owner gets %v", byOwner.denial))
		}
		c.record("check", object, byAdministrator, faults)
	}
}
