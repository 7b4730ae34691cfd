package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/process"
	"github.com/tenure-project/tenure/internal/kube/await"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/pki"
)

const (
	ownNamespace = "tenure-system"
	stopGrace    = 30 * time.Second
	// For this long after a CRD is installed, the API server holds each create of its kind for 2 seconds.
	newKindPeriod = 5 * time.Second
)

// cluster is a control plane with Tenure's kinds, and perhaps with Tenure.
type cluster struct {
	dir       string
	tenants   int
	plane     *sandbox.ControlPlane
	installer *install.Installer
	// secret starts every token.
	secret string

	api, proxy, floor            *server
	managerProcess, proxyProcess *service
	stops                        []func()

	provisioning time.Duration
	writes       float64
	memory       *memorySampler
}

// service is a process that can be restarted.
type service struct {
	commandLine []string
	log         string
	probe       loopback.Port

	command *exec.Cmd
	process *process.Process
}

func (b *bench) startCluster(ctx context.Context, tenants int) (_ *cluster, err error) {
	c := &cluster{tenants: tenants}
	defer func() {
		if err != nil {
			c.stop()
		}
	}()
	c.dir, err = os.MkdirTemp(b.dir, "cluster-")
	if err != nil {
		return nil, err
	}
	if err := c.writeTokens(c.path("tokens.csv")); err != nil {
		return nil, err
	}
	c.plane, err = sandbox.Start(ctx, sandbox.Options{
		Dir: c.path("control-plane"), Programs: b.programs, Disposable: true,
		APIServerArgs: []string{"--token-auth-file=" + c.path("tokens.csv")},
		Prepare: func(ctx context.Context, admin *rest.Config) (err error) {
			c.installer, err = install.New(admin, install.Identity{Namespace: ownNamespace, ServiceAccount: "tenure"})
			if err != nil {
				return err
			}
			return c.installer.Install(ctx)
		},
	})
	if err != nil {
		return nil, err
	}
	c.stops = append(c.stops, c.plane.Stop)
	c.api, err = c.newServer(c.plane.Admin.Host)
	if err != nil {
		return nil, err
	}
	time.Sleep(newKindPeriod)
	return c, sandbox.WriteKubeconfig(c.path("admin.kubeconfig"), c.plane.Admin)
}

// startTenure runs one manager and one proxy under the shipped roles, with no flags but addresses.
func (c *cluster) startTenure(ctx context.Context, binary string) error {
	managerConfig, managerErr := c.installer.AccountConfig(ctx, c.installer.Manager())
	proxyConfig, proxyErr := c.installer.AccountConfig(ctx, c.installer.Proxy())
	certificate, certificateErr := c.plane.CA.IssueServer(loopback.Host)
	if err := errors.Join(managerErr, proxyErr, certificateErr); err != nil {
		return err
	}
	var webhookPort, proxyPort loopback.Port
	serving := pki.Files(c.path("serving"))
	err := errors.Join(
		sandbox.WriteKubeconfig(c.path("manager.kubeconfig"), managerConfig), sandbox.WriteKubeconfig(c.path("proxy.kubeconfig"), proxyConfig),
		serving.Save(certificate), loopback.Assign(&webhookPort, &proxyPort),
	)
	if err != nil {
		return err
	}

	c.managerProcess, err = c.startService(ctx, binary, "manager", "--enable-leader-election",
		"--webhook-host", loopback.Host, "--webhook-port", webhookPort.String(), "--webhook-url", webhookPort.HTTPS())
	if err != nil {
		return err
	}
	if err := await.Success(ctx, "the configuration", func(ctx context.Context) error {
		return c.installer.CheckActive(ctx, "default")
	}); err != nil {
		return err
	}
	c.proxyProcess, err = c.startService(ctx, binary, "proxy",
		"--listening-host", loopback.Host, "--listening-port", proxyPort.String(), "--ssl-cert-path", serving.Cert(), "--ssl-key-path",
		serving.Key())
	if err != nil {
		return err
	}
	c.sampleMemory()
	c.proxy, err = c.newServer(proxyPort.HTTPS())
	return err
}

func (c *cluster) startService(ctx context.Context, binary, role string, flags ...string) (*service, error) {
	s := &service{log: c.path(role + ".log")}
	var metrics loopback.Port
	if err := loopback.Assign(&s.probe, &metrics); err != nil {
		return nil, err
	}
	s.commandLine = append([]string{
		binary, role, "--kubeconfig", c.path(role + ".kubeconfig"), "--namespace", ownNamespace,
		"--probe-addr", s.probe.Address(), "--metrics-addr", metrics.Address(),
	}, flags...)
	if err := s.launch(); err != nil {
		return nil, err
	}
	c.stops = append(c.stops, func() { s.process.Kill() })
	return s, s.awaitReady(ctx)
}

// timeRestart stops both servers, and returns how long they take to be ready again.
func (c *cluster) timeRestart(ctx context.Context) (time.Duration, error) {
	c.managerProcess.process.Stop(stopGrace)
	c.proxyProcess.process.Stop(stopGrace)
	began := time.Now()
	if err := errors.Join(c.managerProcess.launch(), c.proxyProcess.launch()); err != nil {
		return 0, err
	}
	c.sampleMemory()
	err := errors.Join(c.managerProcess.awaitReady(ctx), c.proxyProcess.awaitReady(ctx))
	return time.Since(began), err
}

func (s *service) launch() (err error) {
	s.command = exec.Command(s.commandLine[0], s.commandLine[1:]...)
	limit := memoryLimits[slices.Index([]string{"manager", "proxy"}, s.commandLine[1])]
	s.command.Env = append(os.Environ(), fmt.Sprintf("GOMEMLIMIT=%.0fMiB", limit))
	s.process, err = process.Start(s.command, s.log)
	return err
}

func (s *service) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	child := s.process
	go func() { cancel(child.ExitReport()) }()
	return await.Success(ctx, "the process that logs to "+s.log, s.probe.CheckReady)
}

func (c *cluster) stop() {
	for _, stop := range slices.Backward(c.stops) {
		stop()
	}
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }
