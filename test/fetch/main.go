// Command fetch gets the control plane's programs ahead of the tests, whose time limit a build from
// source would exceed, and prints their paths.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/programs"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	set, err := programs.Finder{Progress: os.Stderr}.Find(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("%s\n%s\n%s\n%s\n", set.Etcd, set.APIServer, set.ControllerManager, set.Kubectl)
}
