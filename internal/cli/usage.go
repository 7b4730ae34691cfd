package cli

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/cli/usage"
)

const barWidth = 20

type usageAnswer struct {
	Budgets []usage.Line `json:"budgets"`
	caveats
}

func newUsageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage [TENANT]",
		Short: "Show how full each budget of a Tenant is",
		Long: `Show each limit that concerns a Tenant, with what is in use. The figures are those in the
objects' status, so they lack writes in flight. For a pool, what is in use is what it has allocated.`,
		Example: `  tenure usage
  tenure usage oil -o json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	from, format := newSource(cmd), newOutput(cmd, "table", "json", "yaml")
	cmd.Flag("filename").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		objects, known, err := from.budgets(cmd)
		if err != nil {
			return err
		}
		tenant := strings.Join(args, "")
		if err := checkTenantName(tenantNames(objects), known.Partial, tenant); err != nil {
			return err
		}
		answer, out := usageAnswer{usage.Report(objects, tenant), known}, cmd.OutOrStdout()
		switch format.value {
		case "json":
			return output.JSON(out, answer)
		case "yaml":
			return output.YAML(out, answer)
		}
		defer answer.warn(cmd)
		if len(answer.Budgets) == 0 {
			_, err := fmt.Fprintln(out, "No budget was found")
			return err
		}
		table := output.Table{Header: []string{"Tenant", "Kind", "Name", "Resource", "Used", "Limit", "Usage"}}
		for _, line := range answer.Budgets {
			table.Add(line.Tenant, line.Kind, path.Join(line.Namespace, line.Name), string(line.Resource),
				line.Used.String(), line.Limit.String(), bar(line))
		}
		return table.Text(out)
	}
	return cmd
}

func (s *source) budgets(cmd *cobra.Command) ([]client.Object, caveats, error) {
	if len(s.files) > 0 {
		return nil, caveats{}, errors.New("only a cluster knows what is in use, so this command takes no manifests")
	}
	_, config, err := s.connect()
	if err != nil {
		return nil, caveats{}, err
	}
	objects, gaps, err := snapshot.ReadBudgets(cmd.Context(), config)
	return objects, caveats{Partial: len(gaps) > 0, Gaps: gaps}, err
}

func bar(line usage.Line) string {
	filled := min(max(line.Percent, 0), 100) * barWidth / 100
	text := fmt.Sprintf("%s%s %3d%%", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), line.Percent)
	if line.Shared {
		text += " shared with others"
	}
	return text
}

func tenantNames(objects []client.Object) (names []string) {
	for _, tenant := range snapshot.All[*v1beta2.Tenant](objects) {
		names = append(names, tenant.Name)
	}
	slices.Sort(names)
	return names
}
