package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/cli/request"
)

func newRequestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "request",
		Short: "Ask for temporary access, and decide on others' requests",
		Long: `Ask for the roles of an AccessPolicy in one namespace, for a while. Use a context for the proxy:
the access exists only there, and you need no other right.`,
		Example: `  tenure request create prod-admin -n shop-prod --for 1h --reason "checkout is down"
  tenure request show prod-admin-x7k2p
  tenure request approve prod-admin-x7k2p --for 30m`,
		GroupID: memberGroup, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newRequestCreateCommand(), newRequestListCommand(),
		requestCommand("show NAME", "Show a request, and what it opens", request.Describe,
			func(cmd *cobra.Command, c request.Client, name string) (*tenure.AccessRequest, error) {
				return c.Get(cmd.Context(), requestName(name))
			}),
		decisionCommand("approve NAME", "Approve a request, whose time starts now", tenure.Approved),
		decisionCommand("deny NAME", "Deny a request", tenure.Denied),
		decisionCommand("revoke NAME", "End a request, or withdraw your own", tenure.Revoked))
	return cmd
}

// requestName also takes what -o name and kubectl print.
func requestName(spelled string) string { return spelled[strings.LastIndexByte(spelled, '/')+1:] }

func bindRequests(cmd *cobra.Command, args cobra.PositionalArgs) func() (request.Client, error) {
	connect := bindConnection(cmd)
	cmd.GroupID, cmd.Args = "", args
	return func() (request.Client, error) {
		config, err := connect()
		if err != nil {
			return request.Client{}, err
		}
		return request.NewClient(config)
	}
}

// requestCommand returns one that takes one argument, and prints the request that act returns.
func requestCommand(
	use, short string, text func(*tenure.AccessRequest) string,
	act func(*cobra.Command, request.Client, string) (*tenure.AccessRequest, error),
) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	connect, format := bindRequests(cmd, cobra.ExactArgs(1)), newOutput(cmd, "text", "name", "json", "yaml")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		result, err := act(cmd, c, args[0])
		if err != nil {
			return err
		}
		return printAnswer(cmd, format, result, caveats{}, func() string {
			if format.value == "name" {
				return result.Name + "\n"
			}
			return text(result)
		})
	}
	return cmd
}

func newRequestCreateCommand() *cobra.Command {
	var spec tenure.AccessRequestSpec
	cmd := requestCommand("create POLICY", "Ask for the roles of a policy", request.Outcome,
		func(cmd *cobra.Command, c request.Client, policy string) (*tenure.AccessRequest, error) {
			if spec.Policy = policy; spec.Duration.Duration < time.Second {
				return nil, errTooShort
			}
			return c.Create(cmd.Context(), spec)
		})
	cmd.Flags().StringVarP(&spec.Namespace, "namespace", "n", "", "where you need the access")
	cmd.Flags().DurationVar(&spec.Duration.Duration, "for", 0, "for how long from the approval, such as 30m or 1h")
	cmd.Flags().StringVar(&spec.Reason, "reason", "", "why, for the approver and for the record")
	for _, name := range []string{"namespace", "for", "reason"} {
		utilruntime.Must(cmd.MarkFlagRequired(name))
	}
	return cmd
}

var errTooShort = errors.New("--for must be at least 1s")

func decisionCommand(use, short string, decision tenure.State) *cobra.Command {
	var shorter metav1.Duration
	cmd := requestCommand(use, short, request.Outcome, func(cmd *cobra.Command, c request.Client, name string) (*tenure.AccessRequest, error) {
		switch {
		case !cmd.Flags().Changed("for"):
			return c.Decide(cmd.Context(), requestName(name), decision, nil)
		case shorter.Duration < time.Second:
			return nil, errTooShort
		}
		return c.Decide(cmd.Context(), requestName(name), decision, &shorter)
	})
	if decision == tenure.Approved {
		cmd.Flags().DurationVar(&shorter.Duration, "for", 0, "a shorter time than was asked for")
	}
	return cmd
}

func newRequestListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List your requests, and those that you may decide on"}
	connect, format := bindRequests(cmd, cobra.NoArgs), newOutput(cmd, "table", "name", "json", "yaml")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		list, err := c.List(cmd.Context())
		if err != nil {
			return err
		}
		return printAnswer(cmd, format, list, caveats{}, func() (names string) {
			if format.value != "name" {
				return request.Table(list.Items)
			}
			for _, item := range list.Items {
				names += item.Name + "\n"
			}
			return names
		})
	}
	return cmd
}
