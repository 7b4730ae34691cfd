package overlay_test

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tenure-project/tenure/internal/netbird/plan"
	"github.com/tenure-project/tenure/test/harness"
)

func TestAStoppingPodDeregistersOnceItsPortIsClosed(t *testing.T) {
	t.Parallel()
	pod, bin := newEnd(t, "", "192.0.2.1", proxyAddress), t.TempDir()
	calls := filepath.Join(bin, "calls")
	harness.Must(t, os.WriteFile(calls, nil, 0o600))
	harness.Must(t, os.WriteFile(filepath.Join(bin, "netbird"), []byte("#!/bin/sh\necho \"$@\" >> "+calls+"\n"), 0o700))
	called := func(want string) func() error {
		return func() error {
			got, err := os.ReadFile(calls)
			harness.Must(t, err)
			return harness.Equal(string(got), want)
		}
	}
	port := pod.listen(t, netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), 443).String())
	hook := exec.CommandContext(t.Context(), "sh", "-c", plan.LeaveScript(443))
	hook.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
	pod.start(t, hook)
	harness.Consistently(t, called(""))
	harness.Must(t, port.Close())
	harness.Must(t, hook.Wait())
	harness.Must(t, called("deregister\n")())
}
