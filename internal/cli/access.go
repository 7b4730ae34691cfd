package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/output/matrix"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var subjectKinds = []string{string(v1beta2.UserOwner), string(v1beta2.GroupOwner), string(v1beta2.ServiceAccountOwner)}

type accessAnswer struct {
	query.Holdings
	caveats
}

func newAccessCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "access [TENANT]",
		Short: "List who holds which role in which Tenant, and which cluster-wide grants",
		Example: `  tenure access
  tenure access oil --by subject --ignore-kind ServiceAccount -o wide
  tenure access -f manifests/ -o html > access.html`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	from, format := newSource(cmd), newOutput(cmd, "table", "wide", "json", "yaml", "csv", "html")
	by := newChoice(cmd, "by", "", "what to group by", "role", "subject")
	ignored := cmd.Flags().StringSlice("ignore-kind", nil, "leave out the subjects of these kinds: "+strings.Join(subjectKinds, ", "))
	utilruntime.Must(cmd.RegisterFlagCompletionFunc("ignore-kind",
		cobra.FixedCompletions(subjectKinds, cobra.ShellCompDirectiveNoFileComp)))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ignore, err := parseKinds(*ignored)
		if err != nil {
			return err
		}
		w, err := from.load(cmd, "")
		if err != nil {
			return err
		}
		tenant := strings.Join(args, "")
		if err := checkTenant(w, tenant); err != nil {
			return err
		}
		answer := accessAnswer{query.ListHoldings(w, tenant, ignore), caveatsOf(w)}
		if by.value == "subject" {
			slices.SortStableFunc(answer.Roles, func(a, b query.RoleHolder) int { return tenancy.CompareSubjects(a.Subject, b.Subject) })
			slices.SortStableFunc(answer.Grants, func(a, b query.GrantHolder) int { return tenancy.CompareSubjects(a.Subject, b.Subject) })
		}
		switch out := cmd.OutOrStdout(); format.value {
		case "json":
			return output.JSON(out, answer)
		case "yaml":
			return output.YAML(out, answer)
		case "html":
			defer answer.warn(cmd)
			return matrix.Write(out, matrix.Report{
				Holdings: answer.Holdings, Origin: from.describe(w), Gaps: answer.Gaps, Assumptions: answer.Assumptions,
			})
		case "csv":
			defer answer.warn(cmd)
			return answer.printCSV(out)
		default:
			defer answer.warn(cmd)
			return answer.printTables(out, by.value == "subject", format.value == "wide")
		}
	}
	return cmd
}

func parseKinds(names []string) ([]v1beta2.OwnerKind, error) {
	kinds := make([]v1beta2.OwnerKind, len(names))
	for i, name := range names {
		known := slices.IndexFunc(subjectKinds, func(kind string) bool { return strings.EqualFold(kind, name) })
		if known < 0 {
			return nil, fmt.Errorf("--ignore-kind has %q; it must be one of %s", name, strings.Join(subjectKinds, ", "))
		}
		kinds[i] = v1beta2.OwnerKind(subjectKinds[known])
	}
	return kinds, nil
}

func describeSources(sources ...query.Source) (kinds, declarations string) {
	var allKinds, all []string
	for _, source := range sources {
		allKinds, all = append(allKinds, source.Kind), append(all, source.Declaration)
	}
	return strings.Join(slices.Compact(allKinds), ", "), strings.Join(all, ", ")
}

func (a accessAnswer) printTables(out io.Writer, bySubject, wide bool) error {
	arrange := func(tenant, what, kind, name, source, declaration string) []string {
		cells := []string{tenant, what, kind, name, source}
		if bySubject {
			cells = []string{kind, name, tenant, what, source}
		}
		if wide {
			cells = append(cells, declaration)
		}
		return cells
	}
	roles := output.Table{Header: arrange("Tenant", "Role", "Kind", "Subject", "Source", "Declared in")}
	for _, held := range a.Roles {
		role := held.Role
		if held.RoleUnknown {
			role += " (unknown)"
		}
		kinds, declarations := describeSources(held.Sources...)
		roles.Add(arrange(held.Tenant, role, string(held.Subject.Kind), held.Subject.Name, kinds, declarations)...)
	}
	grants := output.Table{Header: arrange("Tenant", "Cluster-wide grant", "Kind", "Subject", "Source", "Declared in")}
	for _, held := range a.Grants {
		grants.Add(arrange(held.Tenant, held.Grant, string(held.Subject.Kind), held.Subject.Name, held.Source.Kind,
			held.Source.Declaration)...)
	}

	var text strings.Builder
	for _, table := range []output.Table{roles, grants} {
		if len(table.Rows) == 0 {
			continue
		}
		if text.Len() > 0 {
			text.WriteString("\n")
		}
		if err := table.Text(&text); err != nil {
			return err
		}
	}
	_, err := io.WriteString(out, cmp.Or(text.String(), "Nobody holds a role or a grant.\n"))
	return err
}

func (a accessAnswer) printCSV(out io.Writer) error {
	table := output.Table{Header: []string{"tenant", "kind", "subject", "role", "grant", "source", "declaration", "note"}}
	for _, held := range a.Roles {
		kinds, declarations := describeSources(held.Sources...)
		note := ""
		if held.RoleUnknown {
			note = "the role is unknown"
		}
		table.Add(held.Tenant, string(held.Subject.Kind), held.Subject.Name, held.Role, "", kinds, declarations, note)
	}
	for _, held := range a.Grants {
		table.Add(held.Tenant, string(held.Subject.Kind), held.Subject.Name, "", held.Grant, held.Source.Kind, held.Source.Declaration, "")
	}
	return table.CSV(out)
}
