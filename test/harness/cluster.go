// Package harness runs Tenure as it is deployed, for end-to-end tests: the real binary, in several
// replicas under the shipped ServiceAccounts, on a real control plane.
//
//	var cluster harness.Cluster
//
//	func TestMain(m *testing.M) { cluster.Run(m, harness.Options{}) }
package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/programs"
	"github.com/tenure-project/tenure/internal/kube/await"
	"github.com/tenure-project/tenure/internal/kube/install"
)

// What the cluster is installed with.
const (
	Namespace         = "tenure-system"
	ServiceAccount    = "tenure"
	ManagerUsername   = "system:serviceaccount:" + Namespace + ":" + ServiceAccount
	ProxyUsername     = ManagerUsername + "-proxy"
	ConfigurationName = "default"
	// UsersGroup makes its members tenant users.
	UsersGroup = "projectcapsule.dev"
)

const replicaCount = 2

// Options configures the cluster of one test package.
type Options struct {
	WithoutProxies bool
	APIServerArgs  []string
	// LoneManager runs one manager without an election, which takes over at once when it is restarted.
	LoneManager bool
	NetBird     *NetBird
}

// Cluster is shared by the tests of a package.
type Cluster struct {
	ControlPlane *sandbox.ControlPlane
	// ClusterAdmin may do anything by RBAC, and is an outsider to Tenure.
	ClusterAdmin *User
	// Administrator may do anything by RBAC too, and is among the configuration's administrators.
	Administrator *User
	// Managers take turns at webhook calls.
	Managers []*Replica
	Proxies  []*Replica

	dir       string
	binary    string
	programs  programs.Set
	installer *install.Installer
	scraper   string
	audit     auditTrail
	stops     []func()
}

// Run starts the cluster, runs the tests, and exits. Call it from TestMain.
func (c *Cluster) Run(m *testing.M, options Options) {
	c.run(m, func(ctx context.Context) error { return c.start(ctx, options) })
}

func (c *Cluster) run(m *testing.M, start func(context.Context) error) {
	quietClients()
	runInFolder(func(dir string) (int, error) {
		c.dir = dir
		defer func() {
			for _, stop := range slices.Backward(c.stops) {
				stop()
			}
		}()
		if err := start(context.Background()); err != nil {
			return 1, err
		}
		return m.Run(), nil
	})
}

// startControlPlane also builds the binary, and makes the two administrators. The API server has the stock admission plugins.
func (c *Cluster) startControlPlane(ctx context.Context, args []string, prepare func(context.Context, *rest.Config) error) (err error) {
	c.programs, err = (programs.Finder{Progress: os.Stderr}).Find(ctx)
	if err != nil {
		return err
	}
	c.binary, err = buildBinary(c.dir)
	if err != nil {
		return err
	}
	auditArgs, err := c.auditArgs()
	if err != nil {
		return err
	}
	c.ControlPlane, err = sandbox.Start(ctx, sandbox.Options{
		Dir: c.path("control-plane"), Programs: c.programs, Disposable: true, Hosts: []string{apiServiceIP},
		APIServerArgs: append(auditArgs, args...), Prepare: prepare,
	})
	if err != nil {
		return err
	}
	c.stops = append(c.stops, c.ControlPlane.Stop)
	c.ClusterAdmin, err = c.certificateUser("cluster-admin", "system:masters")
	if err != nil {
		return err
	}
	c.Administrator, err = c.certificateUser("administrator", "system:masters")
	return err
}

func (c *Cluster) start(ctx context.Context, options Options) error {
	installTenure := func(ctx context.Context, admin *rest.Config) (err error) {
		c.installer, err = install.New(admin, install.Identity{Namespace: Namespace, ServiceAccount: ServiceAccount})
		if err != nil {
			return err
		}
		return c.installer.Install(ctx)
	}
	if err := c.startControlPlane(ctx, options.APIServerArgs, installTenure); err != nil {
		return err
	}
	if err := errors.Join(c.configure(ctx), c.addScraper(ctx)); err != nil {
		return err
	}
	if err := c.startManagers(ctx, options); err != nil {
		return err
	}
	if !options.WithoutProxies {
		if err := c.startProxies(ctx); err != nil {
			return err
		}
	}
	for _, replica := range slices.Concat(c.Managers, c.Proxies) {
		if err := replica.awaitReady(ctx); err != nil {
			return err
		}
	}
	return await.Success(ctx, "the configuration", func(ctx context.Context) error {
		return c.installer.CheckActive(ctx, ConfigurationName)
	})
}

func (c *Cluster) configure(ctx context.Context) error {
	configuration := &v1beta2.CapsuleConfiguration{ObjectMeta: Named(ConfigurationName)}
	configuration.Spec.Users = []v1beta2.Subject{Group(UsersGroup)}
	configuration.Spec.Administrators = []v1beta2.Subject{c.Administrator.Subject}
	return c.ClusterAdmin.Create(ctx, configuration)
}

// Configure changes the configuration until the test ends, and waits for it to be in force.
// The test must not run in parallel with others that the change could disturb.
func (c *Cluster) Configure(t *testing.T, change func(*v1beta2.CapsuleConfigurationSpec)) {
	t.Helper()
	configuration := &v1beta2.CapsuleConfiguration{ObjectMeta: Named(ConfigurationName)}
	apply := func(change func(*v1beta2.CapsuleConfigurationSpec)) {
		// The test's own context has ended by the time of its clean-up.
		ctx := context.WithoutCancel(t.Context())
		Must(t, c.ClusterAdmin.Get(ctx, client.ObjectKeyFromObject(configuration), configuration))
		Must(t, c.ClusterAdmin.patch(ctx, configuration, func() { change(&configuration.Spec) }))
		Eventually(t, func() error { return c.installer.CheckActive(ctx, ConfigurationName) })
	}
	apply(func(spec *v1beta2.CapsuleConfigurationSpec) {
		before := spec.DeepCopy()
		t.Cleanup(func() { apply(func(spec *v1beta2.CapsuleConfigurationSpec) { *spec = *before }) })
		change(spec)
	})
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

// runInFolder exits with the status of run. The folder is kept if that is not zero, for its logs.
func runInFolder(run func(dir string) (int, error)) {
	status := 1
	dir, err := os.MkdirTemp("", "tenure-test-")
	if err == nil {
		status, err = run(dir)
	}
	if status == 0 {
		err = errors.Join(err, os.RemoveAll(dir))
	} else {
		fmt.Fprintln(os.Stderr, "Logs are kept in", dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}
