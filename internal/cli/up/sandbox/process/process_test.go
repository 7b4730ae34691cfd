package process_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/process"
)

func startScript(t *testing.T, script string) (child *process.Process, logPath string) {
	t.Helper()
	logPath = filepath.Join(t.TempDir(), "log")
	child, err := process.Start(exec.Command("sh", "-c", script), logPath)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(child.Kill)
	return child, logPath
}

func TestExitReportHasStatusAndOnlyTheTail(t *testing.T) {
	child, _ := startScript(t, "echo first words; seq 100; echo last words >&2; exit 3")
	report := child.ExitReport().Error()
	if !strings.Contains(report, "exit status 3") || !strings.Contains(report, "last words") || strings.Contains(report, "first words") {
		t.Errorf("report is:\n%s", report)
	}
}

func TestStopKillsAChildThatIgnoresTheRequest(t *testing.T) {
	child, logPath := startScript(t, "trap '' TERM; echo trapped; sleep 600")
	for !strings.Contains(process.LogTail(logPath), "trapped") {
		time.Sleep(10 * time.Millisecond)
	}
	child.Stop(50 * time.Millisecond)
	if report := child.ExitReport().Error(); !strings.Contains(report, "killed") {
		t.Errorf("report is:\n%s", report)
	}
}

func TestStartNamesAMissingProgram(t *testing.T) {
	dir := t.TempDir()
	_, err := process.Start(exec.Command(filepath.Join(dir, "absent")), filepath.Join(dir, "log"))
	if err == nil || !strings.Contains(err.Error(), "starting absent") {
		t.Errorf("got %v", err)
	}
}
