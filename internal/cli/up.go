package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/up"
)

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
