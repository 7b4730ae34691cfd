package cli_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// ordinaryTeam is written without a class, as most repositories that come from Capsule are.
const ordinaryTeam = `---
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata: {name: team-%[1]d}
spec:
  owners: [{kind: Group, name: team-%[1]d-owners}]
  additionalRoleBindings: [{clusterRoleName: view, subjects: [{kind: Group, name: team-%[1]d-viewers}]}]
  containerRegistries: {allowed: [registry.example]}
  resourceQuotas: {items: [{hard: {requests.cpu: %[2]d}}]}
  limitRanges: {items: [{limits: [{type: Container, defaultRequest: {cpu: 100m}}]}]}
  networkPolicies: {items: [{podSelector: {}, ingress: [{from: [{podSelector: {}}]}]}]}
  rules:
  - namespaceSelector: {matchLabels: {env: prod}}
    enforce: {action: deny, services: {types: [NodePort]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team-%[1]d-prod, labels: {capsule.clastix.io/tenant: team-%[1]d, env: prod}}}
`

func writeRepository(t *testing.T, folder string, cpu int) {
	t.Helper()
	var teams strings.Builder
	for i := range 30 {
		fmt.Fprintf(&teams, ordinaryTeam, i, cpu)
	}
	for name, text := range map[string]string{"teams.yaml": teams.String(), "kustomization.yaml": "resources: [teams.yaml]"} {
		if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheExampleWorkflow(t *testing.T) {
	var workflow struct {
		Env  map[string]string
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	text, err := os.ReadFile("../../examples/ci/tenure.yml")
	if err := errors.Join(err, yaml.Unmarshal(text, &workflow)); err != nil {
		t.Fatal(err)
	}
	for cpu, want := range map[int]struct{ failed, summary, annotation string }{
		8:   {"", "No change", ""},
		4:   {"", "Budgets: tighter | `30 Tenants", "::notice file=clusters/production/teams.yaml,line=9,"},
		800: {"Diff", "goes from 8 to 800", "::warning file=clusters/production/teams.yaml,line=9,"},
	} {
		checkout, folder := t.TempDir(), workflow.Env["FOLDER"]
		writeRepository(t, filepath.Join(checkout, ".base", folder), 8)
		writeRepository(t, filepath.Join(checkout, folder), cpu)
		failed, log := "", ""
		for _, step := range workflow.Jobs["gate"].Steps {
			if step.Run == "" || step.Name == "Install" || failed != "" {
				continue
			}
			command := exec.CommandContext(t.Context(), "sh", "-ec", step.Run)
			command.Dir, command.Env = checkout, append(os.Environ(), "FOLDER="+folder, "GITHUB_STEP_SUMMARY=summary.md")
			output, err := command.CombinedOutput()
			if log += string(output); err != nil {
				failed = step.Name
			}
		}
		summary, _ := os.ReadFile(filepath.Join(checkout, "summary.md"))
		if failed != want.failed || !strings.Contains(string(summary), want.summary) || !strings.Contains(log, want.annotation) {
			t.Errorf("with %d CPUs, want %+v, but the step %q failed:\n%s\n%s", cpu, want, failed, log, summary)
		}
	}
}
