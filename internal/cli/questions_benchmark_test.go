package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The group platform has a grant of its own in every Tenant, which is what would make a comparison of pairs show.
const benchmarkTeam = `apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata: {name: team-%[1]d}
spec:
  owners:
  - kind: User
    name: user-%[1]d
    clusterResources:
    - apiGroups: [storage.k8s.io]
      resources: [storageclasses]
      selector: {matchLabels: {audience: team-%[1]d, tier: %[2]s}}
  - kind: Group
    name: platform
    clusterResources:
    - apiGroups: [""]
      resources: [nodes]
      selector: {matchLabels: {pool: team-%[1]d-%[2]s}}
  permissions:
    matchOwners: [{matchLabels: {team: team-%[1]d}}]
  additionalRoleBindings:
  - clusterRoleName: %[3]s
    subjects: [{kind: Group, name: auditors}]
---
apiVersion: capsule.clastix.io/v1beta2
kind: TenantOwner
metadata: {name: team-%[1]d, labels: {team: team-%[1]d}}
spec: {kind: Group, name: group-%[1]d}
---
apiVersion: v1
kind: Namespace
metadata: {name: team-%[1]d-production, labels: {capsule.clastix.io/tenant: team-%[1]d}}
---
apiVersion: v1
kind: Namespace
metadata: {name: team-%[1]d-staging, labels: {capsule.clastix.io/tenant: team-%[1]d}}
`

// writeTeams writes a file for each Tenant. In every changeEvery-th, if that is not 0, a role and two grants differ.
func writeTeams(b *testing.B, count, changeEvery int) (folder string) {
	b.Helper()
	folder = b.TempDir()
	for i := range count {
		manifests := fmt.Sprintf(benchmarkTeam, i, "slow", "view")
		if changeEvery > 0 && i%changeEvery == 0 {
			manifests = fmt.Sprintf(benchmarkTeam, i, "fast", "edit")
		}
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprint("team-", i, ".yaml")), []byte(manifests), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	return folder
}

// measure runs the command as a process, so that starting and reading count, and also reports its CPU time.
func measure(b *testing.B, want string, args ...string) {
	b.Helper()
	var cpu time.Duration
	for b.Loop() {
		command := exec.CommandContext(b.Context(), "tenure", args...)
		output, err := command.CombinedOutput()
		if !bytes.Contains(output, []byte(want)) {
			b.Fatalf("tenure %s: %v: want %q in %.500s", strings.Join(args, " "), err, want, output)
		}
		cpu += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	}
	b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
}

func BenchmarkQuestions(b *testing.B) {
	for _, count := range []int{250, 500, 1000, 2000} {
		old, last := writeTeams(b, count, 0), fmt.Sprint("group-", count-1)
		b.Run(fmt.Sprint("access/", count), func(b *testing.B) { measure(b, last, "access", "-f", old) })
		b.Run(fmt.Sprint("html/", count), func(b *testing.B) { measure(b, last, "access", "-f", old, "-o", "html") })
		for _, every := range []int{10, 1} {
			b.Run(fmt.Sprintf("diff-1-in-%d/%d", every, count), func(b *testing.B) {
				measure(b, fmt.Sprintf("%[1]d added, %[1]d removed", 3*count/every), "diff", old, writeTeams(b, count, every))
			})
		}
	}
}
