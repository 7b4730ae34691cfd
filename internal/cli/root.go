// Package cli defines the commands of the tenure binary, one to a file.
package cli

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/output"
)

const (
	questionGroup    = "questions"
	serverGroup      = "servers"
	maintenanceGroup = "maintenance"
)

// Main runs the command line, and returns the process's exit status.
func Main() int {
	cmd, err := newRoot(filepath.Base(os.Args[0])).ExecuteC()
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status) && error(status) == err: //nolint:errorlint // A wrapped one is a failure that must be shown.
		return status.ExitCode()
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
	root.AddGroup(&cobra.Group{ID: questionGroup, Title: "Ask about access:"}, &cobra.Group{ID: serverGroup, Title: "Run Tenure:"})
	for _, server := range []*cobra.Command{newUpCommand(), newManagerCommand(), newProxyCommand()} {
		server.GroupID, server.RunE = serverGroup, untilSignalled(server.RunE)
		root.AddCommand(server)
	}
	root.AddGroup(&cobra.Group{ID: maintenanceGroup, Title: "Maintain an installation:"})
	root.AddCommand(newDoctorCommand(), newDeactivateCommand())
	root.AddCommand(newAccessCommand(), newWhoCanCommand(), newExplainCommand(), newDiffCommand(), newUsageCommand(), newCheckCommand())
	root.AddCommand(newVersionCommand())
	return root
}

// untilSignalled lets a server shut down gracefully. Other commands have nothing to clean up, so a signal just ends them.
func untilSignalled(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
		// Handling SIGHUP where it is ignored would defeat nohup.
		if !signal.Ignored(syscall.SIGHUP) {
			signals = append(signals, syscall.SIGHUP)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), signals...)
		defer stop()
		cmd.SetContext(ctx)
		return run(cmd, args)
	}
}

// exitStatus is an error that only sets the exit status, and is not printed.
type exitStatus interface {
	error
	ExitCode() int
}

// exitCode is the exitStatus of an answer.
type exitCode int

func (e exitCode) Error() string { return "exit status " + strconv.Itoa(int(e)) }
func (e exitCode) ExitCode() int { return int(e) }
