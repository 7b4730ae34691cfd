package up

import (
	"fmt"
	"io"
	"math"

	"github.com/spf13/pflag"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/programs"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/manager"
	"github.com/tenure-project/tenure/internal/proxy"
)

// Options configures a run.
type Options struct {
	install.Identity

	Dir        string
	BinDir     string
	Kubeconfig string
	Empty      bool
	ProxyPort  loopback.Port
	Manager    manager.Features
	Proxy      proxy.Features
	// Command, if any, runs once everything is ready. The run ends when it exits.
	Command []string
}

// Streams are the terminal of a run.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// DefaultOptions returns the options of a run without flags.
func DefaultOptions() Options {
	return Options{
		Identity: install.DefaultIdentity(),
		Dir:      ".tenure",
		Manager:  manager.DefaultOptions().Features,
		Proxy:    proxy.DefaultOptions().Features,
	}
}

// AddFlags binds the options to flags, with the present values as defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Dir, "dir", o.Dir, "the folder for data, logs and kubeconfigs")
	flags.StringVar(&o.BinDir, "bin-dir", o.BinDir,
		"a folder with etcd, kube-apiserver, kube-controller-manager and kubectl (env "+programs.BinDirVariable+")")
	flags.StringVar(&o.Kubeconfig, "kubeconfig", o.Kubeconfig,
		"use the control plane that this file names, which must run on this machine, and start none")
	flags.BoolVar(&o.Empty, "empty", o.Empty, "apply no examples")
	flags.IntVar((*int)(&o.ProxyPort), "proxy-port", int(o.ProxyPort), "the proxy's port on 127.0.0.1 (default a free one)")
	flags.StringVar(&o.Namespace, "namespace", o.Namespace, "Tenure's own namespace")
	flags.StringVar(&o.ServiceAccount, "service-account", o.ServiceAccount,
		`the manager's ServiceAccount; the proxy's has the suffix "-proxy"`)
	o.Manager.AddFlags(flags)
	o.Proxy.AddFlags(flags)
}

func (o *Options) validate() error {
	if o.ProxyPort < 0 || o.ProxyPort > math.MaxUint16 {
		return fmt.Errorf("--proxy-port is %d; it must be from 0 to %d", o.ProxyPort, math.MaxUint16)
	}
	if err := o.Manager.NetBird.Validate(); err != nil {
		return err
	}
	return o.Validate()
}
