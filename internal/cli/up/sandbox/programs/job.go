package programs

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/process"
)

const progressInterval = 20 * time.Second

// job fetches or builds one cache entry.
type job struct {
	workDir   string
	outputDir string
	progress  io.Writer
}

// run runs one step to its end, and prints progress while a long one runs.
func (j job) run(ctx context.Context, step string, command *exec.Cmd) error {
	fmt.Fprintf(j.progress, "%s...\n", step)
	command.Dir = j.workDir
	child, err := process.Start(command, filepath.Join(j.workDir, "log"))
	if err != nil {
		return err
	}
	defer child.Stop(time.Second)

	started := time.Now()
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
			fmt.Fprintf(j.progress, "  still running after %s\n", time.Since(started).Round(time.Second))
		case <-child.Done():
			if !child.Succeeded() {
				return child.ExitReport()
			}
			return nil
		}
	}
}
