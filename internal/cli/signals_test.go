package cli

import (
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/cobra"
)

func TestAHangUpStopsAServerUnlessItIsIgnored(t *testing.T) {
	serve := func(run func(*cobra.Command) error) {
		cmd := &cobra.Command{}
		cmd.SetContext(t.Context())
		if err := untilSignalled(func(cmd *cobra.Command, _ []string) error { return run(cmd) })(cmd, nil); err != nil {
			t.Fatal(err)
		}
	}
	// The tests themselves may run under nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		serve(func(cmd *cobra.Command) error {
			err := syscall.Kill(syscall.Getpid(), syscall.SIGHUP)
			select {
			case <-cmd.Context().Done():
			case <-time.After(time.Minute):
				t.Error("the server went on")
			}
			return err
		})
	}
	signal.Ignore(syscall.SIGHUP)
	serve(func(*cobra.Command) error {
		if !signal.Ignored(syscall.SIGHUP) {
			t.Error("the server listens for a signal that nohup has switched off")
		}
		return nil
	})
}
