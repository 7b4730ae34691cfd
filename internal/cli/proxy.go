package cli

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/internal/proxy"
)

func newProxyCommand() *cobra.Command {
	options := proxy.DefaultOptions()
	cmd := &cobra.Command{
		Use:   "proxy",
		Short: "Run the API proxy, which shows each tenant its share of the cluster",
	}
	options.AddFlags(cmd.Flags())
	new(serverFlags).bind(cmd, func(ctx context.Context, config *rest.Config) error {
		return proxy.Run(ctx, config, options)
	})
	return cmd
}
