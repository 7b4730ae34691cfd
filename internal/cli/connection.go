package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// bindConnection puts a command in the maintenance group and adds the kubeconfig flags. The result loads the config.
func bindConnection(cmd *cobra.Command) (connect func() (*rest.Config, error)) {
	cmd.GroupID, cmd.Args, cmd.ValidArgsFunction = maintenanceGroup, cobra.NoArgs, cobra.NoFileCompletions
	loading := clientcmd.NewDefaultClientConfigLoadingRules()
	var overrides clientcmd.ConfigOverrides
	cmd.Flags().StringVar(&loading.ExplicitPath, "kubeconfig", "", "the kubeconfig to use")
	cmd.Flags().StringVar(&overrides.CurrentContext, "context", "", "the kubeconfig's context to use")

	return func() (*rest.Config, error) {
		config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, &overrides).ClientConfig()
		if clientcmd.IsEmptyConfig(err) {
			return nil, errors.New("there is no kubeconfig; name one with --kubeconfig")
		} else if err != nil {
			return nil, fmt.Errorf("finding the cluster: %w", err)
		}
		config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
		return config, nil
	}
}
