package cli

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/member"
	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/self"
	"github.com/tenure-project/tenure/internal/core/usage"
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
	from.hideManifests()
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if from.hasManifests() {
			return errors.New("only a cluster knows what is in use, so this command takes no manifests")
		}
		answer, err := readUsage(cmd.Context(), from, strings.Join(args, ""))
		if err != nil {
			return err
		}
		return printAnswer(cmd, format, answer, answer.caveats, answer.text)
	}
	return cmd
}

func readUsage(ctx context.Context, from *source, tenant string) (answer usageAnswer, _ error) {
	config, err := from.restConfig()
	if err != nil {
		return answer, err
	}
	c, err := member.New(config)
	if err != nil {
		return answer, err
	}
	objects, gaps, err := snapshot.ReadBudgets(ctx, config)
	if err != nil {
		return answer, err
	}
	classes, whole, err := c.Classes(ctx)
	if err != nil {
		return answer, err
	}
	if !whole {
		gaps = append(gaps, "what a TenantClass sets is left out, since you may not list them all")
	}
	for _, class := range classes {
		objects = append(objects, class)
	}
	if len(gaps) > 0 {
		// The proxy reads for members the budgets that they cannot read themselves.
		switch report, err := c.Self(ctx); {
		case errors.Is(err, member.ErrNoProxy):
		case err != nil:
			return answer, err
		case slices.Contains(ownTenantNames(report), tenant), sets.New(ownTenantNames(report)...).HasAll(tenantNames(objects)...):
			return ownUsage(report, tenant)
		}
	}
	if err := checkTenantName(tenantNames(objects), len(gaps) > 0, tenant); err != nil {
		return answer, err
	}
	return usageAnswer{usage.Report(objects, tenant), caveats{Partial: len(gaps) > 0, Gaps: gaps, Assumptions: snapshot.Invalid(objects)}}, nil
}

func ownUsage(report *self.Report, name string) (usageAnswer, error) {
	answer := usageAnswer{Budgets: []usage.Line{}}
	for _, tenant := range report.Tenants {
		if name == "" || name == tenant.Name {
			answer.Budgets = append(answer.Budgets, tenant.Budgets...)
		}
	}
	return answer, checkTenantName(ownTenantNames(report), true, name)
}

func (a usageAnswer) text() string {
	if len(a.Budgets) == 0 {
		return "No budget was found\n"
	}
	table := output.Table{Header: []string{"Tenant", "Kind", "Name", "Resource", "Used", "Limit", "Usage"}}
	for _, line := range a.Budgets {
		table.Add(line.Tenant, line.Kind, path.Join(line.Namespace, line.Name), string(line.Resource),
			line.Used.String(), line.Limit.String(), bar(line))
	}
	return table.Text()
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
