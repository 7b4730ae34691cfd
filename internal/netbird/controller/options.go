package controller

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenure-project/tenure/internal/netbird/management"
)

// Options configures the controllers, which are off until the first four are given.
type Options struct {
	ManagementURL  string
	TokenFile      string
	ProxyTokenFile string
	Namespaces     []string

	ProxyImage, ClientImage string
	ProxyArgs               []string
}

// DefaultOptions returns the options of a manager started without flags.
func DefaultOptions() Options {
	// No image of Tenure is published, and nobody can own this name. The chart passes its own.
	return Options{ProxyImage: "registry.invalid/set-netbird-proxy-image", ClientImage: "ghcr.io/netbirdio/netbird:0.77.1"}
}

// AddFlags binds the options to flags, with the present values as defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.ManagementURL, "netbird-management-url", o.ManagementURL,
		"the NetBird management server; with both token files and --netbird-namespaces, turns on the netbird.io kinds")
	flags.StringVar(&o.TokenFile, "netbird-token-file", o.TokenFile, "a file with a NetBird token that may write; it never leaves the manager")
	flags.StringVar(&o.ProxyTokenFile, "netbird-proxy-token-file", o.ProxyTokenFile,
		"a file with a read-only NetBird token, which is given to each ClusterProxy")
	flags.StringSliceVar(&o.Namespaces, "netbird-namespaces", o.Namespaces,
		"where netbird.io objects are honoured; whoever may write them there controls the NetBird account")
	flags.StringVar(&o.ProxyImage, "netbird-proxy-image", o.ProxyImage, "the Tenure image that a ClusterProxy runs")
	flags.StringVar(&o.ClientImage, "netbird-client-image", o.ClientImage, "the NetBird client image that runs beside it")
	flags.StringArrayVar(&o.ProxyArgs, "netbird-proxy-arg", o.ProxyArgs,
		"a further flag for each ClusterProxy, such as --enable-reflector; repeatable")
}

// Enabled reports whether valid options turn the controllers on.
func (o *Options) Enabled() bool { return o.ManagementURL != "" }

// Validate refuses options that are incomplete or unsafe. It reads the token files.
func (o *Options) Validate() error {
	var absent []string
	required := [][2]string{
		{"--netbird-management-url", o.ManagementURL}, {"--netbird-token-file", o.TokenFile},
		{"--netbird-proxy-token-file", o.ProxyTokenFile}, {"--netbird-namespaces", strings.Join(o.Namespaces, ",")},
	}
	for _, flag := range required {
		if flag[1] == "" {
			absent = append(absent, flag[0])
		}
	}
	if len(absent) == len(required) {
		return nil
	}
	if len(absent) > 0 {
		return fmt.Errorf("NetBird is partly configured: it also needs %s", strings.Join(absent, ", "))
	}
	if err := management.CheckURL(o.ManagementURL); err != nil {
		return fmt.Errorf("--netbird-management-url: %w", err)
	}
	for _, namespace := range o.Namespaces {
		if faults := validation.IsDNS1123Label(namespace); len(faults) > 0 {
			return fmt.Errorf("--netbird-namespaces: %q: %s", namespace, strings.Join(faults, "; "))
		}
	}
	if _, err := o.proxyToken(); err != nil {
		return err
	}
	return o.validateWorkload()
}

func (o *Options) validateWorkload() error {
	for _, arg := range o.ProxyArgs {
		if !strings.HasPrefix(arg, "--") || arg == "--" {
			return fmt.Errorf("--netbird-proxy-arg is %q; it must look like --name or --name=value", arg)
		}
	}
	switch {
	case o.ProxyImage == "" || o.ClientImage == "":
		return errors.New("--netbird-proxy-image and --netbird-client-image must not be empty")
	case strings.Contains(o.ClientImage, "-rootless"), strings.Contains(o.ClientImage, ":rootless"):
		return fmt.Errorf("--netbird-client-image is %q; a rootless client hides the caller's address, which is their identity", o.ClientImage)
	}
	return nil
}

// proxyToken reads the token for proxies, and makes sure that it is not the manager's.
func (o *Options) proxyToken() (string, error) {
	own, err := management.ReadToken(o.TokenFile)
	if err != nil {
		return "", fmt.Errorf("--netbird-token-file: %w", err)
	}
	shared, err := management.ReadToken(o.ProxyTokenFile)
	if err != nil {
		return "", fmt.Errorf("--netbird-proxy-token-file: %w", err)
	}
	if shared == own {
		return "", errors.New("--netbird-proxy-token-file holds the token that may write; " +
			"give it a read-only one, since it is copied to each proxy")
	}
	return shared, nil
}
