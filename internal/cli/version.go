package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/output"
)

type versionAnswer struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// version is the release, or for a build from a checkout what Go derives from the commit.
func version() string {
	build, _ := debug.ReadBuildInfo()
	return cmp.Or(cmp.Or(build, &debug.BuildInfo{}).Main.Version, "(devel)")
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	format := newOutput(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		answer := versionAnswer{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		if format.value == "json" {
			return output.JSON(cmd.OutOrStdout(), answer)
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "tenure %s (%s, %s)\n", answer.Version, answer.Go, answer.Platform)
		return err
	}
	return cmd
}
