package cli

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/internal/manager"
)

func newManagerCommand() *cobra.Command {
	options := manager.DefaultOptions()
	cmd := &cobra.Command{
		Use:   "manager",
		Short: "Run the controllers and the admission webhooks",
	}
	options.AddFlags(cmd.Flags())
	new(serverFlags).bind(cmd, func(ctx context.Context, config *rest.Config) error {
		return manager.Run(ctx, config, options)
	})
	return cmd
}
