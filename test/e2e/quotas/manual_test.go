package quotas

import (
	"strings"
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

func TestTheExamplesInTheManualAreAccepted(t *testing.T) {
	t.Parallel()
	manifests := harness.CodeBlocks(harness.DocsPage(t, "budgets.md"), "yaml")
	output, err := cluster.ClusterAdmin.KubectlApply(t, strings.Join(manifests, "---\n"), "--dry-run=server")
	if err != nil || strings.Count(output, " created") != 5 || strings.Contains(output, "not enforced") {
		t.Errorf("%v:\n%s", err, output)
	}
}
