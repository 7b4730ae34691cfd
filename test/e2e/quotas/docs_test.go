package quotas

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

func TestTheExamplesInTheManualAreAccepted(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../docs/budgets.md")
	harness.Must(t, err)
	var manifests []string
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		manifests = append(manifests, block[1])
	}
	output, err := cluster.ClusterAdmin.KubectlApply(t, strings.Join(manifests, "---\n"), "--dry-run=server")
	if err != nil || strings.Count(output, " created") != 5 || strings.Contains(output, "not enforced") {
		t.Errorf("%v:\n%s", err, output)
	}
}
