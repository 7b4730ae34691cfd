package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/kube/install"
)

func newDeactivateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deactivate",
		Short: "Remove the provisioner binding and the webhooks that a manager left behind",
		Long: `Delete the cluster-wide bindings on namespaces, and then the webhook configurations that guard them and
the admission policies. Tenants, their namespaces and their owners' bindings stay, and the Tenants stop
saying Ready. helm uninstall runs this by itself.

It changes nothing while the manager still has its rights, or while the webhooks are Capsule's.`,
	}
	connect, identity := bindConnection(cmd), install.DefaultIdentity()
	cmd.Flags().StringVarP(&identity.Namespace, "namespace", "n", identity.Namespace, "the manager's namespace")
	cmd.Flags().StringVar(&identity.ServiceAccount, "service-account", identity.ServiceAccount, "the manager's ServiceAccount")
	timeout := cmd.Flags().Duration("wait", 0, "how long to wait for the manager to lose its rights")
	onlyCheck := cmd.Flags().Bool("check-unused", false, "change nothing, and fail if any Tenant has a namespace")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := connect()
		if err != nil {
			return err
		}
		installer, err := install.New(config, identity)
		if err != nil {
			return err
		}
		if *onlyCheck {
			if err := installer.CheckUnused(cmd.Context()); err != nil {
				return fmt.Errorf("%w\nTo keep the release: helm rollback to its latest revision. To go on: after that, "+
					"helm upgrade --reuse-values --set uninstall.allowWithTenants=true", err)
			}
			return nil
		}
		if err := retryFor(cmd.Context(), *timeout, installer.CheckManagerRevoked); err != nil {
			return err
		}
		if err := installer.CheckWebhooksOwned(cmd.Context()); err != nil {
			return err
		}
		if err := installer.Deactivate(cmd.Context()); err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), "The provisioner binding and the webhook configurations are gone.")
		return err
	}
	return cmd
}

func retryFor(ctx context.Context, timeout time.Duration, try func(context.Context) error) error {
	for deadline := time.Now().Add(timeout); ; time.Sleep(250 * time.Millisecond) {
		if err := try(ctx); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
