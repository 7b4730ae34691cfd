package cli

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure-project/tenure/internal/kube/logging"
)

// A server's heap is mostly caches, so Go's default of letting it double costs more memory than it saves time.
const serverGCPercent = 50

// serverFlags are the flags that the manager and the proxy share.
type serverFlags struct {
	kubeconfig string
	qps        float32
	burst      int
	logs       logging.Options
}

// bind adds the flags to a command, and makes the command call run with a logger and a connection.
func (f *serverFlags) bind(cmd *cobra.Command, run func(context.Context, *rest.Config) error) {
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "",
		"the kubeconfig to use (default: KUBECONFIG, ~/.kube/config, then the in-cluster settings)")
	flags.Float32Var(&f.qps, "client-connection-qps", 0, "limit Tenure's own API calls a second (default no limit)")
	flags.IntVar(&f.burst, "client-connection-burst", 0, "the burst above --client-connection-qps (default 10)")
	f.logs.AddFlags(flags)

	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(serverGCPercent)
		}
		logger := logging.Install(cmd.ErrOrStderr(), f.logs)
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.ExplicitPath = f.kubeconfig
		config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
		if err != nil {
			return fmt.Errorf("finding the API server: %w", err)
		}
		config.QPS, config.Burst = f.qps, f.burst
		return run(logr.NewContext(cmd.Context(), logger), config)
	}
}
