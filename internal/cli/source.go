package cli

import (
	"cmp"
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

	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
	"github.com/tenure-project/tenure/internal/proxy"
)

// source holds the flags that say what a question is about: manifests, or else a cluster.
type source struct {
	paths         manifests.Paths
	configuration string
	at            moment
	features      proxy.Features
	flags         *pflag.FlagSet
	kubeconfig    clientcmd.ClientConfig
}

// newSource adds the flags to a command, and puts it in the group of questions. The flags
// --namespace and --as are left to the command, since they are part of the question.
func newSource(cmd *cobra.Command) *source {
	cmd.GroupID = questionGroup
	flags, overrides := cmd.Flags(), &clientcmd.ConfigOverrides{}
	s := &source{features: proxy.DefaultOptions().Features, flags: flags, kubeconfig: bindKubeconfig(flags, overrides)}
	flags.StringArrayVarP(&s.paths.Files, "filename", "f", nil, `a manifest, a folder of them or "-", in place of a cluster; may be repeated`)
	flags.StringArrayVarP(&s.paths.Kustomizations, "kustomize", "k", nil, "a folder with a kustomization, in place of a cluster")
	flags.StringArrayVar(&s.paths.Exclude, "exclude", nil,
		"leave out the files, folders, remote bases and charts that match this pattern, such as 'charts' or '*.enc.yaml'; may be repeated")
	flags.StringVar(&s.configuration, "configuration-name", "", `the active CapsuleConfiguration (default "default", or the only one)`)
	flags.Var(&s.at, "at", "answer for this moment, as 2027-03-01T09:00:00Z, 2027-03-01 or 48h from now, with today's declarations")
	s.features.AddFlags(flags)

	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{}
	auth := &names.AuthOverrideFlags
	auth.Impersonate, auth.ImpersonateUID, auth.ImpersonateGroups = clientcmd.FlagInfo{}, clientcmd.FlagInfo{}, clientcmd.FlagInfo{}
	auth.Username, auth.Password = clientcmd.FlagInfo{}, clientcmd.FlagInfo{}
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(overrides, flags, names)
	return s
}

func (s *source) options() snapshot.Options {
	options := snapshot.Options{ConfigurationName: s.configuration, At: s.at.Time}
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
	if !s.hasManifests() {
		snap, err := s.cluster(cmd, namespace)
		if err != nil || s.at.IsZero() {
			return snap, err
		}
		// The stored RoleBindings are today's.
		return snap.At(s.at.Time), nil
	}
	input, err := s.read(cmd)
	if err := cmp.Or(err, checkValid(input)); err != nil {
		return nil, err
	}
	return s.snapshotOf(input), nil
}

func (s *source) hasManifests() bool { return len(s.paths.Files)+len(s.paths.Kustomizations) > 0 }

// hideManifests is for a command that only a cluster can answer.
func (s *source) hideManifests() {
	for _, name := range []string{"filename", "kustomize", "exclude", "at"} {
		s.flags.Lookup(name).Hidden = true
	}
}

// read returns what the flags name or, if there are any, the files.
func (s *source) read(cmd *cobra.Command, files ...string) (manifests.Input, error) {
	paths := s.paths
	if paths.Stdin = cmd.InOrStdin(); len(files) > 0 {
		paths.Files = files
	}
	return manifests.Read(paths)
}

func (s *source) snapshotOf(input manifests.Input) *snapshot.Snapshot {
	return withSkipped(snapshot.FromManifests(input.Objects(), s.options()), input)
}

func withSkipped(snap *snapshot.Snapshot, input manifests.Input) *snapshot.Snapshot {
	snap.Gaps, snap.Assumptions = append(snap.Gaps, input.Gaps...), append(snap.Assumptions, input.Notes...)
	return snap
}

// describe says where a snapshot came from, for a report that is read elsewhere.
func (s *source) describe(snap *snapshot.Snapshot) string {
	if snap.Live {
		return fmt.Sprintf("the cluster at %s, on %s", snap.Host, time.Now().UTC().Format("2006-01-02 15:04 MST"))
	}
	if snap.HasCluster() {
		return "the cluster, as it would be at " + s.at.String()
	}
	return "the manifests in " + strings.Join(slices.Concat(s.paths.Files, s.paths.Kustomizations), ", ")
}

func (s *source) restConfig() (*rest.Config, error) {
	return loadKubeconfig(s.kubeconfig, "name one with --kubeconfig, or name manifests with -f")
}

func (s *source) cluster(cmd *cobra.Command, namespace string) (*snapshot.Snapshot, error) {
	config, err := s.restConfig()
	if err != nil {
		return nil, err
	}
	if namespace == "" {
		namespace, _, err = s.kubeconfig.Namespace()
		if err != nil {
			return nil, err
		}
	}
	return snapshot.FromCluster(cmd.Context(), config, s.options(), namespace)
}

// checkValid fails on manifests that the API server would reject or that contradict each other, since an answer would be a guess.
func checkValid(input manifests.Input) error {
	var errs []error
	for _, document := range input.Documents {
		errs = append(errs, document.Err())
	}
	return cmp.Or(errors.Join(errs...), input.CheckUnambiguous())
}

// bindKubeconfig adds the flag --kubeconfig. The result reads the file only when it is asked.
func bindKubeconfig(flags *pflag.FlagSet, overrides *clientcmd.ConfigOverrides) clientcmd.ClientConfig {
	loading := clientcmd.NewDefaultClientConfigLoadingRules()
	flags.StringVar(&loading.ExplicitPath, "kubeconfig", "", "the kubeconfig to use")
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, overrides)
}

// loadKubeconfig returns a config without a rate limit or warnings. The advice is for one who has no kubeconfig.
func loadKubeconfig(kubeconfig clientcmd.ClientConfig, advice string) (*rest.Config, error) {
	config, err := kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("there is no kubeconfig; " + advice)
	} else if err != nil {
		return nil, fmt.Errorf("finding the cluster: %w", err)
	}
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	// As for the servers, one object that cannot be decoded must not hide the others.
	config.Wrap(sanitize.Transport)
	return config, nil
}

// bindConnection puts a command in the maintenance group and adds the kubeconfig flags. The result loads the config.
func bindConnection(cmd *cobra.Command) (connect func() (*rest.Config, error)) {
	cmd.GroupID, cmd.Args, cmd.ValidArgsFunction = maintenanceGroup, cobra.NoArgs, cobra.NoFileCompletions
	var overrides clientcmd.ConfigOverrides
	cmd.Flags().StringVar(&overrides.CurrentContext, "context", "", "the kubeconfig's context to use")
	kubeconfig := bindKubeconfig(cmd.Flags(), &overrides)
	return func() (*rest.Config, error) { return loadKubeconfig(kubeconfig, "name one with --kubeconfig") }
}
