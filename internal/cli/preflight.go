package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/kube/install"
)

func newPreflightCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "preflight",
		Short: "Fail if this version's CRDs would drop a field that the cluster stores",
		Long: `Name each stored field that this version lacks, as a newer Capsule or a newer Tenure may have written.
It changes nothing. helm install and helm upgrade run this by themselves, before they replace the CRDs.`,
	}
	connect := bindConnection(cmd)
	withNetBird := cmd.Flags().Bool("netbird", false, "include the netbird.io kinds")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := connect()
		if err != nil {
			return err
		}
		installer, err := install.New(config, install.DefaultIdentity())
		if err != nil {
			return err
		}
		if err := install.CheckNothingLost(cmd.Context(), installer.Client, install.CRDs(*withNetBird)); err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), "This version knows every stored field.")
		return err
	}
	return cmd
}
