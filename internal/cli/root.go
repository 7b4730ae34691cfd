// Package cli defines the commands of the tenure binary.
package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/output"
)

const (
	memberGroup      = "members"
	questionGroup    = "questions"
	serverGroup      = "servers"
	maintenanceGroup = "maintenance"
)

// Main runs the command line, and returns the process's exit status.
func Main() int {
	// A question allocates much and is soon over. The servers set their own.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
	cmd, err := newRoot(filepath.Base(os.Args[0])).ExecuteC()
	if status, is := err.(output.ExitStatus); is || err == nil { //nolint:errorlint // A wrapped one is a failure that must be shown.
		return int(status)
	}
	for line := range strings.Lines(err.Error()) {
		cmd.PrintErrln(strings.TrimRight("tenure: "+output.Safe(strings.TrimSpace(line)), " "))
	}
	// For the other commands, status 1 is an answer such as "not allowed", so their errors exit with 2.
	if cmd.GroupID == serverGroup {
		return 1
	}
	return 2
}

func newRoot(program string) *cobra.Command {
	root := &cobra.Command{
		Use:           "tenure",
		Short:         "Let many teams share one Kubernetes cluster",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if strings.HasPrefix(program, "kubectl-tenure") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl tenure"}
	}
	root.AddGroup(&cobra.Group{ID: memberGroup, Title: "Work in a Tenant:"})
	root.AddCommand(newKubeconfigCommand(), newStatusCommand(), newRequestCommand())
	root.AddGroup(&cobra.Group{ID: questionGroup, Title: "Ask about access:"}, &cobra.Group{ID: serverGroup, Title: "Run Tenure:"})
	for _, server := range []*cobra.Command{newUpCommand(), newManagerCommand(), newProxyCommand()} {
		server.GroupID, server.RunE = serverGroup, untilSignalled(server.RunE)
		root.AddCommand(server)
	}
	root.AddGroup(&cobra.Group{ID: maintenanceGroup, Title: "Maintain an installation:"})
	root.AddCommand(newDoctorCommand(), newPreflightCommand(), newDeactivateCommand())
	root.AddCommand(newAccessCommand(), newWhoCanCommand(), newExplainCommand(), newDiffCommand(), newUsageCommand(), newCheckCommand())
	root.AddCommand(newSpecCommand(), newVersionCommand())
	return root
}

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
		return printAnswer(cmd, format, answer, caveats{}, func() string {
			return fmt.Sprintf("tenure %s (%s, %s)\n", answer.Version, answer.Go, answer.Platform)
		})
	}
	return cmd
}
