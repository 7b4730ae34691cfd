package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/proxy"
)

// source holds the flags that say what a question is about: manifests, or else a cluster.
type source struct {
	files         []string
	configuration string
	features      proxy.Features
	flags         *pflag.FlagSet
	loading       *clientcmd.ClientConfigLoadingRules
	overrides     clientcmd.ConfigOverrides
}

// newSource adds the flags to a command, and puts it in the group of questions. The flags
// --namespace and --as are left to the command, since they are part of the question.
func newSource(cmd *cobra.Command) *source {
	s := &source{features: proxy.DefaultOptions().Features, loading: clientcmd.NewDefaultClientConfigLoadingRules()}
	cmd.GroupID = questionGroup
	flags := cmd.Flags()
	s.flags = flags
	flags.StringArrayVarP(&s.files, "filename", "f", nil, `a manifest, a folder of them or "-", in place of a cluster; may be repeated`)
	flags.StringVar(&s.configuration, "configuration-name", "", `the active CapsuleConfiguration (default "default", or the only one)`)
	flags.StringVar(&s.loading.ExplicitPath, "kubeconfig", "", "the kubeconfig to use")
	s.features.AddFlags(flags)

	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{}
	auth := &names.AuthOverrideFlags
	auth.Impersonate, auth.ImpersonateUID, auth.ImpersonateGroups = clientcmd.FlagInfo{}, clientcmd.FlagInfo{}, clientcmd.FlagInfo{}
	auth.Username, auth.Password = clientcmd.FlagInfo{}, clientcmd.FlagInfo{}
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&s.overrides, flags, names)
	return s
}

func (s *source) options() snapshot.Options {
	options := snapshot.Options{ConfigurationName: s.configuration}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(proxyFlags)), s.flags.Changed) {
		return options
	}
	options.Override = func(recorded *access.Settings) {
		for flag, override := range proxyFlags {
			if s.flags.Changed(flag) {
				override(recorded, s.features)
			}
		}
	}
	return options
}

// proxyFlags say what each flag of the proxy changes in the settings that a cluster records.
var proxyFlags = map[string]func(*access.Settings, proxy.Features){
	"feature-gates":             func(s *access.Settings, f proxy.Features) { s.Mode = f.Settings().Mode },
	"enable-reflector":          func(s *access.Settings, f proxy.Features) { s.Reflection = f.Settings().Reflection },
	"disable-caching":           func(s *access.Settings, f proxy.Features) { s.Reflection = s.Reflection && !f.DisableCaching },
	"unconfined-proxy-settings": func(s *access.Settings, f proxy.Features) { s.Unconfined = f.UnconfinedSettings },
	"ignored-username":          func(s *access.Settings, f proxy.Features) { s.IgnoredUsers = f.IgnoredUsers },
	"ignored-user-group":        func(s *access.Settings, f proxy.Features) { s.IgnoredGroups = f.IgnoredGroups },
}

// load returns a snapshot of the manifests, or else of the cluster. namespace is the one that the question is about, or "".
func (s *source) load(cmd *cobra.Command, namespace string) (*snapshot.Snapshot, error) {
	if len(s.files) == 0 {
		return s.cluster(cmd, namespace)
	}
	objects, err := readObjects(cmd, s.files...)
	if err != nil {
		return nil, err
	}
	return snapshot.FromManifests(objects, s.options()), nil
}

// describe says where a snapshot came from, for a report that is read elsewhere.
func (s *source) describe(w *snapshot.Snapshot) string {
	if w.Live() {
		return fmt.Sprintf("the cluster at %s, on %s", w.Host(), time.Now().UTC().Format("2006-01-02 15:04 MST"))
	}
	return "the manifests in " + strings.Join(s.files, ", ")
}

func (s *source) connect() (clientcmd.ClientConfig, *rest.Config, error) {
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(s.loading, &s.overrides)
	config, err := kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, nil, errors.New("there is no kubeconfig; name one with --kubeconfig, or name manifests with -f")
	} else if err != nil {
		return nil, nil, fmt.Errorf("finding the cluster: %w", err)
	}
	return kubeconfig, config, nil
}

func (s *source) cluster(cmd *cobra.Command, namespace string) (*snapshot.Snapshot, error) {
	kubeconfig, config, err := s.connect()
	if err != nil {
		return nil, err
	}
	if namespace == "" {
		namespace, _, err = kubeconfig.Namespace()
		if err != nil {
			return nil, err
		}
	}
	return snapshot.FromCluster(cmd.Context(), config, s.options(), namespace)
}

// readObjects fails on manifests that the API server would reject, since an answer about them would be a guess.
func readObjects(cmd *cobra.Command, paths ...string) ([]client.Object, error) {
	documents, err := manifests.Read(paths, cmd.InOrStdin())
	objects, errs := make([]client.Object, len(documents)), []error{err}
	for i, document := range documents {
		objects[i], errs = document.Object, append(errs, document.Err())
	}
	return objects, errors.Join(errs...)
}

// caveats go with every answer that a program reads.
type caveats struct {
	// Partial says that something could not be read, and Gaps what.
	Partial     bool     `json:"partial"`
	Gaps        []string `json:"gaps,omitempty"`
	Assumptions []string `json:"assumptions,omitempty"`
}

func caveatsOf(snapshots ...*snapshot.Snapshot) (c caveats) {
	for _, w := range snapshots {
		c.Gaps, c.Assumptions = append(c.Gaps, w.Gaps...), append(c.Assumptions, w.Assumptions...)
	}
	c.Gaps = slices.Compact(slices.Sorted(slices.Values(c.Gaps)))
	c.Assumptions = slices.Compact(slices.Sorted(slices.Values(c.Assumptions)))
	c.Partial = len(c.Gaps) > 0
	return c
}

// warn prints the caveats to standard error.
func (c caveats) warn(cmd *cobra.Command) {
	if c.Partial {
		cmd.PrintErrln(output.Paint(cmd.ErrOrStderr(), output.Yellow, "This answer is partial: "+strings.Join(c.Gaps, "; ")))
	}
	for _, assumption := range c.Assumptions {
		cmd.PrintErrln("Note:", output.Safe(assumption))
	}
}
