// Command bench measures Tenure on a real control plane, each figure beside the API server reached
// directly in the same run. docs/performance.md explains the workload and the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/programs"
)

// bench is one run.
type bench struct {
	tenants, calls int
	scale, hold    bool
	// class measures only the edits of a TenantClass.
	class bool
	// only selects the loads of a noisy Tenant. With it, nothing else is measured.
	only *regexp.Regexp

	dir, binary string
	programs    programs.Set
	report      report
}

func main() {
	var b bench
	flag.IntVar(&b.tenants, "tenants", usualTenants, "the size: Tenants, of 5 namespaces each")
	flag.IntVar(&b.calls, "calls", 500, "calls behind each median; the widest list gets a tenth")
	flag.BoolVar(&b.scale, "scale", false, "also compare with a cluster of the usual size, restart, idle, and hold 2,000 watches")
	flag.BoolVar(&b.hold, "hold", false, "keep the cluster afterwards until interrupted, for profiling")
	flag.BoolVar(&b.class, "class", false, "measure only edits of a TenantClass that all the Tenants have")
	flag.Func("loads", "measure only the loads of a noisy Tenant whose names match; . for all", func(pattern string) (err error) {
		b.only, err = regexp.Compile(pattern)
		return err
	})
	floorDir := flag.String(floorFlag, "", "internal: be the proxy and the webhook that do nothing")
	flag.Parse()
	log.SetFlags(log.Ltime)
	ctrllog.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *floorDir != "" {
		err = serveFloor(ctx, *floorDir, flag.Arg(0))
	} else {
		err = b.run(ctx)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.tenants < wideTenants || b.calls < 10 {
		return fmt.Errorf("-tenants must be at least %d, and -calls at least 10", wideTenants)
	}
	b.programs, err = (programs.Finder{Progress: os.Stderr}).Find(ctx)
	if err != nil {
		return err
	}
	b.dir, err = os.MkdirTemp("", "tenure-bench-")
	if err != nil {
		return err
	}
	b.binary = filepath.Join(b.dir, "tenure")
	// With cgo, that support makes the linker keep all dead code. The image is built without cgo, and so has none.
	if output, err := exec.CommandContext(ctx, "go", "build", "-tags", "kustomize_disable_go_plugin_support", "-o", b.binary,
		"github.com/tenure-project/tenure/cmd/tenure").CombinedOutput(); err != nil {
		return fmt.Errorf("building tenure: %w\n%s", err, output)
	}
	if err := b.measure(ctx); err != nil {
		return errors.Join(err, fmt.Errorf("logs are kept in %s", b.dir))
	}
	return os.RemoveAll(b.dir)
}

func (b *bench) measure(ctx context.Context) error {
	if b.class {
		return b.measureClass(ctx)
	}
	if b.only != nil {
		return b.measureLoads(ctx)
	}
	directly, err := b.timeDirectProvisioning(ctx)
	if err != nil {
		return err
	}
	c, err := b.provisioned(ctx, b.tenants)
	if err != nil {
		return err
	}
	defer c.stop()
	err = b.measureRequests(ctx, c)
	if err == nil {
		err = b.reportProvisioning(c, directly)
	}
	if err == nil && b.scale {
		err = b.measureScale(ctx, c)
	}
	if err == nil {
		err = b.measureLast(ctx, c)
	}
	err = errors.Join(err, b.report.print(os.Stdout))
	if err == nil && b.hold {
		log.Printf("Holding the API server %s and the proxy %s; files are in %s", c.api.url, c.proxy.url, c.dir)
		<-ctx.Done()
	}
	return err
}
