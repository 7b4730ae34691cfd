// Package process runs child programs that log to a file and do not outlive their parent.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	tailLines   = 15
	tailColumns = 400
)

// Process is a running or ended child.
type Process struct {
	command *exec.Cmd
	logPath string
	done    chan struct{}
	// stopped is set once Stop or Kill has been called.
	stopped atomic.Bool
}

// Start runs the command with its output appended to a log file. The child has a process group of
// its own, so that Ctrl-C reaches only the parent, which then stops its children in order.
func Start(command *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	command.SysProcAttr = childAttributes()

	p := &Process{command: command, logPath: logPath, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := command.Start()
		started <- err
		if err == nil {
			_ = command.Wait() // The outcome is read from ProcessState.
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", p.name(), err)
	}
	return p, nil
}

// Done is closed when the child has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Succeeded waits for the child to end, and reports whether its status was zero.
func (p *Process) Succeeded() bool {
	<-p.done
	return p.command.ProcessState.Success()
}

// ExitReport waits for the child to end, and describes that with the tail of its log.
func (p *Process) ExitReport() error {
	<-p.done
	return fmt.Errorf("%s ended (%s). %s", p.name(), p.command.ProcessState, LogTail(p.logPath))
}

// AwaitCrash waits for the child to end, and returns its ExitReport unless Stop or Kill ended it.
func (p *Process) AwaitCrash() error {
	<-p.done
	if p.stopped.Load() {
		return nil
	}
	return p.ExitReport()
}

// Stop asks the child to end, kills its group after the grace period, and waits.
func (p *Process) Stop(grace time.Duration) {
	p.signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(grace):
		p.Kill()
	}
}

// Kill ends the child's group at once, and waits.
func (p *Process) Kill() {
	p.signal(syscall.SIGKILL)
	<-p.done
}

func (p *Process) signal(signal syscall.Signal) {
	p.stopped.Store(true)
	select {
	case <-p.done: // Its ID may belong to someone else by now.
	default:
		_ = syscall.Kill(-p.command.Process.Pid, signal)
	}
}

func (p *Process) name() string { return filepath.Base(p.command.Path) }

// LogTail quotes the last lines of a log file, for an error message.
func LogTail(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		return fmt.Sprintf("Its log is unreadable: %v", err)
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	var tail strings.Builder
	fmt.Fprintf(&tail, "The end of %s:", path)
	for _, line := range lines[max(0, len(lines)-tailLines):] {
		fmt.Fprintf(&tail, "\n  %.*s", tailColumns, line)
	}
	return tail.String()
}
