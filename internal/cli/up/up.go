// Package up runs the whole of Tenure on one machine: a control plane, the manager and the proxy.
package up

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/programs"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/logging"
)

const deactivationTimeout = 15 * time.Second

// run is one `tenure up`, from start to exit.
type run struct {
	Options

	streams Streams
	// report receives the messages of `up` itself.
	report io.Writer
	// fail ends the run when a component has stopped.
	fail context.CancelCauseFunc
	// undo has a step for everything started so far. The steps run last to first.
	undo []func() error

	folder    *folder
	kubectl   string
	admin     *rest.Config
	installer *install.Installer
	// users holds each example user's config for the proxy, by name.
	users map[string]*rest.Config
}

// Run returns when the context ends, the command exits or a part fails, with everything stopped.
func Run(ctx context.Context, options Options, streams Streams) error {
	r := &run{Options: options, streams: streams, report: streams.Out}
	if len(options.Command) > 0 {
		r.report = streams.Err
	}
	runCtx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r.fail = fail

	err := r.serve(runCtx)
	_, commandFailed := errors.AsType[output.ExitStatus](err)
	switch {
	case ctx.Err() == nil && runCtx.Err() != nil:
		err = context.Cause(runCtx)
	case ctx.Err() == nil || commandFailed:
	case len(options.Command) > 0 && err != nil:
		err = errors.New("interrupted before the command could finish")
	default:
		err = nil
	}
	return r.stop(err)
}

func (r *run) serve(ctx context.Context) error {
	existing, err := r.prepare()
	if err != nil {
		return err
	}
	logOutput, err := os.OpenFile(r.folder.path(logFile), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	// The log stays open: the process-wide loggers hold it until exit.
	ctx = logr.NewContext(ctx, logging.Install(logOutput, logging.Options{}))
	// HTTP servers report failed handshakes through the standard logger.
	log.SetOutput(logOutput)

	if existing != nil {
		err = r.useControlPlane(ctx, existing)
	} else {
		err = r.startControlPlane(ctx)
	}
	if err != nil {
		return err
	}
	// The proxy comes after the examples, so that its first answers already reflect them.
	for _, step := range []func(context.Context) error{
		r.install, r.startManager, r.applyExamples, r.startProxy, r.issueTeamCredentials, r.showViews,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	r.undo = append(r.undo, r.folder.markNotReady)
	if len(r.Command) == 0 {
		r.suggestCommands()
	}
	if err := r.folder.markReady(); err != nil {
		return err
	}
	if len(r.Command) > 0 {
		return r.runCommand(ctx)
	}
	<-ctx.Done()
	fmt.Fprintln(r.report, "Stopping.")
	return nil
}

// prepare validates the options before anything slow starts, and locks the folder. It returns the --kubeconfig, if any.
func (r *run) prepare() (existing *clientcmdapi.Config, err error) {
	if err := r.validate(); err != nil {
		return nil, err
	}
	if r.Kubeconfig != "" {
		r.admin, existing, err = loadExistingCluster(r.Kubeconfig)
		if err != nil {
			return nil, fmt.Errorf("--kubeconfig %s: %w", r.Kubeconfig, err)
		}
	}
	r.folder, err = openFolder(r.Dir)
	if err != nil {
		return nil, err
	}
	r.undo = append(r.undo, r.folder.close)

	if r.ProxyPort != 0 {
		listener, _, err := r.ProxyPort.Listen()
		if err != nil {
			return nil, fmt.Errorf("--proxy-port: %w", err)
		}
		return existing, listener.Close()
	}
	return existing, nil
}

func (r *run) startControlPlane(ctx context.Context) error {
	found, err := programs.Finder{BinDir: r.BinDir, Progress: r.streams.Err}.Find(ctx)
	if err != nil {
		return err
	}
	r.kubectl = found.Kubectl

	fmt.Fprintln(r.report, "Starting etcd, kube-apiserver and kube-controller-manager...")
	controlPlane, err := sandbox.Start(ctx, sandbox.Options{
		Dir: r.folder.path("control-plane"), Programs: found, OnCrash: r.fail,
		// Hardened clusters run these, so Tenure must work with them.
		APIServerArgs: []string{"--enable-admission-plugins=PodNodeSelector,OwnerReferencesPermissionEnforcement"},
	})
	if err != nil {
		return err
	}
	r.undo = append(r.undo, func() error {
		controlPlane.Stop()
		return nil
	})
	r.admin = controlPlane.Admin
	return sandbox.WriteKubeconfig(r.folder.kubeconfig("admin"), r.admin)
}

func (r *run) useControlPlane(ctx context.Context, existing *clientcmdapi.Config) error {
	found, err := programs.Finder{BinDir: r.BinDir}.Installed(ctx)
	if err != nil {
		return err
	}
	r.kubectl = found.Kubectl
	fmt.Fprintf(r.report, "Using the control plane at %s.\n", r.admin.Host)
	return clientcmd.WriteToFile(*existing, r.folder.kubeconfig("admin"))
}

func (r *run) install(ctx context.Context) (err error) {
	fmt.Fprintln(r.report, "Installing Tenure...")
	r.installer, err = install.New(r.admin, r.Identity)
	if err != nil {
		return err
	}
	if r.Kubeconfig != "" {
		if err := checkVacant(ctx, r.installer.Client); err != nil {
			return fmt.Errorf("--kubeconfig %s: %w; `tenure up` would replace its webhooks and its roles", r.Kubeconfig, err)
		}
	}
	// A run that was killed leaves webhooks that point at a dead port.
	if err := r.installer.Deactivate(ctx); err != nil {
		return fmt.Errorf("preparing the cluster at %s: %w", r.admin.Host, err)
	}
	r.undo = append(r.undo, func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deactivationTimeout)
		defer cancel()
		if err := r.installer.Deactivate(ctx); err != nil {
			return fmt.Errorf("left for the next start to clean up: %w", err)
		}
		return nil
	})
	return r.installer.Install(ctx)
}

// stop undoes everything. It returns the reason for stopping, or else what went wrong on the way.
func (r *run) stop(reason error) error {
	var errs error
	for _, step := range slices.Backward(r.undo) {
		errs = errors.Join(errs, step())
	}
	if reason == nil {
		return errs
	}
	if errs != nil {
		fmt.Fprintf(r.streams.Err, "While stopping: %v\n", errs)
	}
	return reason
}
