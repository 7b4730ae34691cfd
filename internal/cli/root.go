// Package cli defines the commands of the tenure binary, one to a file.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Main runs the command line, and returns the process's exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	root := &cobra.Command{
		Use:           "tenure",
		Short:         "Let many teams share one Kubernetes cluster",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newUpCommand(), newManagerCommand(), newProxyCommand())

	err := root.ExecuteContext(ctx)
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status) && error(status) == err: //nolint:errorlint // A wrapped one is a failure that must be shown.
		return status.ExitCode()
	}
	root.PrintErrln("tenure:", err)
	return 1
}

// exitStatus is an error that only sets the exit status; whatever there was to say has been said.
type exitStatus interface {
	error
	ExitCode() int
}
