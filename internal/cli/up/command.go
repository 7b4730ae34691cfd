package up

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tenure-project/tenure/internal/cli/output"
)

const (
	commandGrace = 5 * time.Second
	// signalStatusBase plus a signal's number is how shells report death by that signal.
	signalStatusBase = 128
)

func (r *run) runCommand(ctx context.Context) error {
	program := r.Command[0]
	environment := append(os.Environ(), "KUBECONFIG="+r.folder.kubeconfig("admin"))
	if r.kubectl != "" {
		environment = append(environment, "PATH="+filepath.Dir(r.kubectl)+string(os.PathListSeparator)+os.Getenv("PATH"))
		// The program itself is looked up on the PATH of this process.
		if program == "kubectl" {
			program = r.kubectl
		}
	}
	command := exec.CommandContext(ctx, program, r.Command[1:]...)
	command.Env = environment
	command.Stdin, command.Stdout, command.Stderr = r.streams.In, r.streams.Out, r.streams.Err
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = commandGrace

	err := command.Run()
	if command.ProcessState == nil {
		return fmt.Errorf("running the command: %w", err)
	}
	if status, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return output.ExitStatus(signalStatusBase + int(status.Signal()))
	}
	if code := command.ProcessState.ExitCode(); code != 0 {
		return output.ExitStatus(code)
	}
	return nil
}
