package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/query"
)

type whoCanAnswer struct {
	Question string         `json:"question"`
	Permits  []query.Permit `json:"permits"`
	caveats
}

func newWhoCanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "who-can VERB RESOURCE[/SUBRESOURCE] [NAME]",
		Short: "List who can make a request, with the binding or grant behind each",
		Long: `List the subjects that can make a request, through RBAC or through the proxy. Each is taken
alone, since nothing in a cluster says which groups a user is in.`,
		Example: `  tenure who-can get secrets --tenant oil
  tenure who-can create pods/exec -n oil-production
  tenure who-can get storageclass fast-disk -f manifests/`,
	}
	flags, format := newQuestionFlags(cmd), newOutput(cmd, "table", "json", "yaml", "csv")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		w, question, err := flags.ask(cmd, args)
		if err != nil {
			return err
		}
		answer, out := whoCanAnswer{question.String(), query.WhoCan(w, question), caveatsOf(w)}, cmd.OutOrStdout()
		switch format.value {
		case "json":
			return output.JSON(out, answer)
		case "yaml":
			return output.YAML(out, answer)
		}
		defer answer.warn(cmd)
		table := output.Table{Header: []string{"kind", "subject", "access", "namespace", "through", "limit"}}
		for _, permit := range answer.Permits {
			table.Add(string(permit.Subject.Kind), permit.Subject.Name, string(permit.Access),
				cmp.Or(permit.Namespace, "*"), permit.Through, permit.Limit)
		}
		switch {
		case format.value == "csv":
			return table.CSV(out)
		case len(table.Rows) == 0:
			_, err := fmt.Fprintln(out, "Nobody was found who can", output.Safe(answer.Question))
			return err
		}
		return table.Text(out)
	}
	return cmd
}
