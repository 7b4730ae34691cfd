package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"

	"github.com/tenure-project/tenure/internal/cli/kubeconfig"
	"github.com/tenure-project/tenure/internal/cli/member"
	"github.com/tenure-project/tenure/internal/cli/output"
)

const kubeconfigTimeout = 30 * time.Second

type kubeconfigOptions struct {
	loader    clientcmd.ClientConfig
	overrides clientcmd.ConfigOverrides

	server, authorityFile string
	name                  string
	use                   bool
	account, file         string
	lifetime              time.Duration
}

func newKubeconfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kubeconfig",
		Short: "Add a context that goes through the proxy",
		Long: `Add a context for the proxy to your kubeconfig, with the credential that you already use, and switch
to it. The proxy's address and certificate authority come from the cluster. Nothing is saved unless the
proxy accepts you, and your other entries stay as they are. Run it again to update the address.

With --service-account, write a separate kubeconfig with a new token of that ServiceAccount instead.`,
		Example: `  tenure kubeconfig
  tenure kubeconfig --service-account shop-dev/ci --duration 1h --file ci.kubeconfig`,
		GroupID: memberGroup, Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	o, flags := &kubeconfigOptions{}, cmd.Flags()
	o.loader = bindKubeconfig(flags, &o.overrides)
	flags.StringVar(&o.overrides.CurrentContext, "context", "", "the kubeconfig's context whose credential to use")
	flags.StringVar(&o.server, "server", "", "the proxy's https URL (default the one that the cluster publishes)")
	flags.StringVar(&o.authorityFile, "certificate-authority", "", "a file with the proxy's CA (default the one that the cluster publishes)")
	flags.StringVar(&o.name, "name", "", `the new context's name (default the present one's, with "-tenure")`)
	flags.BoolVar(&o.use, "use", true, "make the new context the current one")
	flags.StringVar(&o.account, "service-account", "", "write a kubeconfig for this NAMESPACE/NAME")
	flags.StringVar(&o.file, "file", "", "the new file for a ServiceAccount's kubeconfig (default standard output)")
	flags.DurationVar(&o.lifetime, "duration", 24*time.Hour, "how long a ServiceAccount's token lasts")
	cmd.MarkFlagsMutuallyExclusive("service-account", "name")
	cmd.MarkFlagsMutuallyExclusive("service-account", "use")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case flags.Changed("service-account"):
			return o.writeForAccount(cmd)
		case flags.Changed("file") || flags.Changed("duration"):
			return errors.New("--file and --duration need --service-account")
		}
		return o.addContext(cmd)
	}
	return cmd
}

func (o *kubeconfigOptions) findProxy(cmd *cobra.Command) (proxy kubeconfig.Proxy, config *rest.Config, c *member.Client, err error) {
	proxy.Server = o.server
	if o.authorityFile != "" {
		certificates, err := cert.CertsFromFile(o.authorityFile)
		if err == nil {
			proxy.Authority, err = cert.EncodeCertificates(certificates...)
		}
		if err != nil {
			return proxy, nil, nil, fmt.Errorf("reading --certificate-authority: %w", err)
		}
	}
	if config, err = loadKubeconfig(o.loader, "sign in to the cluster first, or name one with --kubeconfig"); err != nil {
		return proxy, nil, nil, err
	}
	config.Timeout = kubeconfigTimeout
	if c, err = member.New(config); err == nil {
		proxy, err = kubeconfig.Find(cmd.Context(), c, proxy)
	}
	return proxy, config, c, err
}

func (o *kubeconfigOptions) addContext(cmd *cobra.Command) error {
	proxy, config, _, err := o.findProxy(cmd)
	if err != nil {
		return err
	}
	merged, err := o.loader.RawConfig()
	if err != nil {
		return err
	}
	context, err := kubeconfig.NewContext(&merged, cmp.Or(o.overrides.CurrentContext, merged.CurrentContext), o.name)
	if err != nil {
		return err
	}
	through, err := member.New(proxy.Config(config))
	if err != nil {
		return err
	}
	report, err := through.Self(cmd.Context())
	if errors.Is(err, member.ErrNoProxy) {
		return fmt.Errorf("nothing was saved, since %s is not a Tenure proxy", proxy.Server)
	} else if err != nil {
		return fmt.Errorf("nothing was saved, since the proxy at %s could not be used: %w", proxy.Server, err)
	}
	if err := context.Save(proxy); err != nil {
		return err
	}
	say := func(format string, args ...any) {
		fmt.Fprintln(cmd.OutOrStdout(), output.Safe(fmt.Sprintf(format, args...)))
	}
	say("The context %q in %s goes through the proxy at %s, as %s.", context.Name, context.File, proxy.Server, report.User)
	if !o.use || merged.CurrentContext == context.Name {
		return nil
	}
	if err := context.Use(o.loader.ConfigAccess().GetLoadingPrecedence()); err != nil {
		return err
	}
	say("It is now the current context, in place of %q.", merged.CurrentContext)
	return nil
}

func (o *kubeconfigOptions) writeForAccount(cmd *cobra.Command) error {
	account, err := kubeconfig.ParseAccount(o.account)
	if err != nil {
		return err
	}
	proxy, _, c, err := o.findProxy(cmd)
	if err != nil {
		return err
	}
	content, expires, err := proxy.ForAccount(cmd.Context(), c, account, o.lifetime)
	if err != nil {
		return err
	}
	if o.file == "" {
		_, err = cmd.OutOrStdout().Write(content)
	} else {
		err = writeNewFile(o.file, content)
	}
	if err == nil {
		cmd.PrintErrf("The token of %s expires at %s.\n", o.account, expires.UTC().Format(time.RFC3339))
	}
	return err
}

// writeNewFile refuses a file that exists, which could be someone's only kubeconfig.
func writeNewFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
