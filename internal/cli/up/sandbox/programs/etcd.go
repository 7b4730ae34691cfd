package programs

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// oldestEtcd is the first release whose progress notifications the API server trusts for streaming lists.
var oldestEtcd = version.MustParseGeneric("3.5.13")

func usableEtcdVersion(ctx context.Context, path string) (string, error) {
	output, err := exec.CommandContext(ctx, path, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("asking for its version: %w", err)
	}
	firstLine, _, _ := strings.Cut(string(output), "\n")
	found, err := version.ParseGeneric(strings.TrimPrefix(firstLine, "etcd Version:"))
	if err != nil {
		return "", fmt.Errorf("reading its version: %w", err)
	}
	if found.LessThan(oldestEtcd) {
		return "", fmt.Errorf("version %s is older than %s", found, oldestEtcd)
	}
	return found.String(), nil
}
