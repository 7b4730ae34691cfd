// Package up tests `tenure up` as a user runs it. The tests take turns, since each has a control plane.
package up

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/kube/scheme"
	"github.com/tenure-project/tenure/test/harness"
)

var binary string

func TestMain(m *testing.M) { harness.RunWithBinary(m, &binary) }

// session is one `tenure up` in the background.
type session struct {
	dir        string
	command    *exec.Cmd
	outputPath string
	done       chan struct{}
}

// start returns once the folder has its ready file.
func start(t *testing.T, dir string, args ...string) *session {
	t.Helper()
	s := launch(t, dir, args...)
	harness.Eventually(t, func() error {
		select {
		case <-s.done:
			t.Fatalf("it ended early:\n%s", s.output(t))
		default:
		}
		_, err := os.Stat(filepath.Join(dir, "ready"))
		return err
	})
	return s
}

func launch(t *testing.T, dir string, args ...string) *session {
	t.Helper()
	s := &session{dir: dir, command: upCommand(dir, args...), outputPath: filepath.Join(t.TempDir(), "output"), done: make(chan struct{})}
	output, err := os.Create(s.outputPath)
	harness.Must(t, err)
	defer output.Close()
	s.command.Stdout, s.command.Stderr = output, output
	// Like a shell, so that interrupt can signal the whole group as a terminal does.
	s.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	harness.Must(t, s.command.Start())
	go func() {
		defer close(s.done)
		_ = s.command.Wait()
	}()
	t.Cleanup(func() {
		_ = s.command.Process.Signal(syscall.SIGTERM)
		<-s.done
	})
	return s
}

func upCommand(dir string, args ...string) *exec.Cmd {
	return exec.Command(binary, append([]string{"up", "--dir", dir}, args...)...)
}

func (s *session) output(t *testing.T) string {
	t.Helper()
	content, err := os.ReadFile(s.outputPath)
	harness.Must(t, err)
	return string(content)
}

// interrupt presses Ctrl-C, and returns the exit status.
func (s *session) interrupt(t *testing.T) int {
	t.Helper()
	harness.Must(t, syscall.Kill(-s.command.Process.Pid, syscall.SIGINT))
	return s.wait(t)
}

// wait returns the exit status, having checked that nothing is left behind.
func (s *session) wait(t *testing.T) int {
	t.Helper()
	select {
	case <-s.done:
	case <-time.After(time.Minute):
		t.Fatalf("it is still running:\n%s", s.output(t))
	}
	wantStopped(t, s.dir)
	return s.command.ProcessState.ExitCode()
}

func wantStopped(t *testing.T, dir string) {
	t.Helper()
	harness.Must(t, harness.Equal(processesOf(t, dir), nil))
	if _, err := os.Stat(filepath.Join(dir, "ready")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the ready file remains: %v", err)
	}
}

// processesOf returns the IDs of the programs whose arguments name a file in the folder, by program.
func processesOf(t *testing.T, dir string) map[string]int {
	t.Helper()
	table, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,args=").Output()
	harness.Must(t, err)
	found := map[string]int{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); strings.Contains(line, dir+"/") {
			found[filepath.Base(fields[1])], err = strconv.Atoi(fields[0])
			harness.Must(t, err)
		}
	}
	return found
}

func configOf(t *testing.T, dir, user string) *rest.Config {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(dir, user+".kubeconfig"))
	harness.Must(t, err)
	return config
}

func clientFor(t *testing.T, config *rest.Config) client.Client {
	t.Helper()
	c, err := client.New(config, client.Options{Scheme: scheme.New()})
	harness.Must(t, err)
	return c
}
