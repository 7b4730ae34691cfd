package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

type explainAnswer struct {
	User     string   `json:"user"`
	Groups   []string `json:"groups"`
	Question string   `json:"question"`
	query.Explanation
	NetBird []query.Gate `json:"netbird,omitempty"`
	caveats
}

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [--as USER [--as-group GROUP]] VERB (TYPE [NAME] | TYPE/NAME | /PATH)",
		Short: "Say whether you or another user can make a request, and why",
		Long: `Say whether a request through the proxy is allowed, with the chain of reasons, and what comes
nearest if it is not. The exit status is 0 if it is allowed, 1 if it is not or that is unknown, and
2 for an error.

Without --as it is about you, and needs no rights: it asks the servers, with reviews and dry runs.`,
		Example: `  tenure explain create deployments -n shop-prod
  tenure explain --as alice --as-group projectcapsule.dev get storageclass fast-disk
  tenure explain --as system:serviceaccount:oil-ci:deployer create deployments --tenant oil -f manifests/`,
	}
	flags, format := newQuestionFlags(cmd), newOutput(cmd, "text", "json", "yaml")
	name := cmd.Flags().String("as", "", "the user to ask about (default you, in a cluster)")
	groups := cmd.Flags().StringArray("as-group", nil, "a group that the user is in; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var answer explainAnswer
		var err error
		switch {
		case *name != "":
			answer, err = explainOther(cmd, flags, args, query.Impersonated(*name, *groups))
		case flags.hasManifests() || cmd.Flags().Changed("as") || cmd.Flags().Changed("at") || len(*groups) > 0:
			err = errors.New("--as must name the user to ask about")
		default:
			answer, err = explainSelf(cmd, flags, args)
		}
		if err != nil {
			return err
		}
		err = printAnswer(cmd, format, answer, answer.caveats, func() string { return answer.text(cmd.OutOrStdout()) })
		if err == nil && !answer.Allowed {
			return output.ExitStatus(1)
		}
		return err
	}
	return cmd
}

func explainOther(cmd *cobra.Command, flags *questionFlags, args []string, caller tenancy.Caller) (explainAnswer, error) {
	snap, question, err := flags.ask(cmd, args)
	if err != nil {
		return explainAnswer{}, err
	}
	return explainFrom(snap, caller, question), nil
}

func explainFrom(snap *snapshot.Snapshot, caller tenancy.Caller, question query.Question) explainAnswer {
	return explainAnswer{
		User: caller.Name, Groups: caller.Groups, Question: question.String(), Explanation: query.Explain(snap, caller, question),
		NetBird: query.Gates(snap), caveats: caveatsOf(snap),
	}
}

// text has colours if out is a terminal.
func (a explainAnswer) text(out io.Writer) string {
	verdict := map[query.Level]struct {
		colour      output.Colour
		word, modal string
	}{
		query.Full:     {output.Green, "Allowed", "can"},
		query.Filtered: {output.Green, "Allowed, filtered", "can"},
		query.None:     {output.Red, "Not allowed", "cannot"},
		query.Unknown:  {output.Yellow, "Unknown", "may or may not be able to"},
	}[a.Access]

	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n", output.Paint(out, verdict.colour, verdict.word), output.Safe(a.User+" "+verdict.modal+" "+a.Question))
	for _, reason := range a.Reasons {
		fmt.Fprintln(&text, "  -", output.Safe(reason))
	}
	if a.NearestMiss != "" {
		fmt.Fprintln(&text, "Nearest miss:", output.Safe(a.NearestMiss))
	}
	for _, gate := range a.NetBird {
		fmt.Fprintln(&text, output.Safe(fmt.Sprintf("Over NetBird, the cluster %s (ClusterProxy/%s) can be reached by:", gate.ClusterName,
			gate.ClusterProxy)))
		if len(gate.Groups) == 0 {
			fmt.Fprintln(&text, "  - no group that a Policy object names")
		}
		for _, entrant := range gate.Groups {
			line := fmt.Sprintf("the group %s, by Policy/%s", entrant.Name, entrant.Policy)
			if slices.Contains(a.Groups, entrant.KubernetesGroup) {
				line += fmt.Sprintf("; %s is in it, as %s", a.User, entrant.KubernetesGroup)
			}
			fmt.Fprintln(&text, "  -", output.Safe(line))
		}
	}
	return text.String()
}
