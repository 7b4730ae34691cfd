package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/core/policy"
)

type whoCanAnswer struct {
	Question string         `json:"question"`
	Permits  []query.Permit `json:"permits"`
	// OnRequest is who could ask for it.
	OnRequest []query.Offer `json:"onRequest,omitempty"`
	caveats
}

func newWhoCanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "who-can VERB (TYPE [NAME] | TYPE/NAME | /PATH)",
		Short: "List who can make a request, with the binding or grant behind each",
		Long: `List the subjects that can make a request, through RBAC or through the proxy. Each is taken
alone, since nothing in a cluster says which groups a user is in.`,
		Example: `  tenure who-can get secrets --tenant oil
  tenure who-can create pods/exec -n oil-production
  tenure who-can get storageclass fast-disk -f manifests/`,
	}
	flags, format := newQuestionFlags(cmd), newOutput(cmd, "table", "json", "yaml", "csv")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		snap, question, err := flags.ask(cmd, args)
		if err != nil {
			return err
		}
		answer := whoCanAnswer{question.String(), query.WhoCan(snap, question), query.WhoCouldAsk(snap, question), caveatsOf(snap)}
		return printAnswer(cmd, format, answer, answer.caveats, func() string { return answer.table(format.value == "csv") })
	}
	return cmd
}

func (a whoCanAnswer) table(asCSV bool) string {
	table := output.Table{Header: []string{"kind", "subject", "access", "namespace", "through", "limit"}}
	for _, permit := range a.Permits {
		table.Add(string(permit.Subject.Kind), permit.Subject.Name, string(permit.Access),
			cmp.Or(permit.Namespace, "*"), permit.Through, permit.Limit)
	}
	for _, offer := range a.OnRequest {
		table.Add(string(offer.Subject.Kind), offer.Subject.Name, "on request", placesOf(offer), offer.Declaration()+" offers "+offer.Role,
			offer.Terms())
	}
	switch {
	case asCSV:
		return table.CSV()
	case len(table.Rows) == 0:
		return "Nobody was found who can " + output.Safe(a.Question) + "\n"
	}
	return table.Text()
}

func placesOf(offer query.Offer) string {
	if len(offer.Namespaces) == 0 {
		return offer.Tenant + "/*"
	}
	return policy.Enumerate(offer.Namespaces)
}
