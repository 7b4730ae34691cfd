package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure-project/tenure/internal/cli/up"
	"github.com/tenure-project/tenure/internal/kube/logging"
	"github.com/tenure-project/tenure/internal/manager"
	"github.com/tenure-project/tenure/internal/proxy"
)

// A server's heap is mostly caches, so Go's default of letting it double costs more memory than it saves time.
const serverGCPercent = 50

func newManagerCommand() *cobra.Command {
	options := manager.DefaultOptions()
	cmd := newServerCommand("manager", "Run the controllers and the admission webhooks", manager.Run, &options)
	options.AddFlags(cmd.Flags())
	return cmd
}

func newProxyCommand() *cobra.Command {
	options := proxy.DefaultOptions()
	cmd := newServerCommand("proxy", "Run the API proxy, which shows each tenant its share of the cluster", proxy.Run, &options)
	options.AddFlags(cmd.Flags())
	return cmd
}

// newServerCommand has the flags that the manager and the proxy share. It calls run with a logger and a connection.
func newServerCommand[T any](name, short string, run func(context.Context, *rest.Config, T) error, options *T) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	flags, loading := cmd.Flags(), clientcmd.NewDefaultClientConfigLoadingRules()
	flags.StringVar(&loading.ExplicitPath, "kubeconfig", "",
		"the kubeconfig to use (default: KUBECONFIG, ~/.kube/config, then the in-cluster settings)")
	qps := flags.Float32("client-connection-qps", 0, "limit Tenure's own API calls a second (default no limit)")
	burst := flags.Int("client-connection-burst", 0, "the burst above --client-connection-qps (default 10)")
	var logs logging.Options
	logs.AddFlags(flags)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(serverGCPercent)
		}
		logger := logging.Install(cmd.ErrOrStderr(), logs)
		config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, nil).ClientConfig()
		if err != nil {
			return fmt.Errorf("finding the API server: %w", err)
		}
		config.QPS, config.Burst = *qps, *burst
		return run(logr.NewContext(cmd.Context(), logger), config, *options)
	}
	return cmd
}

func newUpCommand() *cobra.Command {
	options := up.DefaultOptions()
	command := &cobra.Command{
		Use:   "up [flags] [-- COMMAND...]",
		Short: "Run Tenure on a real control plane on this machine",
		Long: `Start etcd, kube-apiserver and kube-controller-manager on loopback, run the manager and the
proxy against them, apply two example Tenants, and show what each owner sees. Ctrl-C stops
everything. The data stays in --dir for the next start.

A COMMAND runs once all is ready, with KUBECONFIG set to the cluster's administrator and kubectl
on PATH. Tenure then stops, and exits with the command's status.`,
		Example: `  tenure up
  tenure up --empty --dir /tmp/demo --proxy-port 9001
  tenure up -- kubectl get tenants`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return fmt.Errorf("unexpected argument %q: a command to run goes after --", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Command = args
			return up.Run(cmd.Context(), options, up.Streams{In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr()})
		},
	}
	options.AddFlags(command.Flags())
	return command
}

// untilSignalled lets a server shut down gracefully. Other commands have nothing to clean up, so a signal just ends them.
func untilSignalled(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
		// Handling SIGHUP where it is ignored would defeat nohup.
		if !signal.Ignored(syscall.SIGHUP) {
			signals = append(signals, syscall.SIGHUP)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), signals...)
		defer stop()
		cmd.SetContext(ctx)
		return run(cmd, args)
	}
}
