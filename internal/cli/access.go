package cli

import (
	"cmp"
	"fmt"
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
		snap, err := from.load(cmd, "")
		if err != nil {
			return err
		}
		tenant := strings.Join(args, "")
		if err := checkTenant(snap, tenant); err != nil {
			return err
		}
		answer := accessAnswer{query.ListHoldings(snap, tenant, ignore), caveatsOf(snap)}
		if by.value == "subject" {
			slices.SortStableFunc(answer.Roles, func(a, b query.RoleHolder) int { return tenancy.CompareSubjects(a.Subject, b.Subject) })
			slices.SortStableFunc(answer.Grants, func(a, b query.GrantHolder) int { return tenancy.CompareSubjects(a.Subject, b.Subject) })
		}
		if format.value == "html" {
			defer answer.warn(cmd)
			return matrix.Write(cmd.OutOrStdout(), matrix.Report{
				Holdings: answer.Holdings, Origin: from.describe(snap), Gaps: answer.Gaps, Assumptions: answer.Assumptions,
			})
		}
		return printAnswer(cmd, format, answer, answer.caveats, func() string {
			if format.value == "csv" {
				return answer.csv()
			}
			return answer.tables(by.value == "subject", format.value == "wide")
		})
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

func (a accessAnswer) tables(bySubject, wide bool) string {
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

	var tables []string
	for _, table := range []output.Table{roles, grants} {
		if len(table.Rows) > 0 {
			tables = append(tables, table.Text())
		}
	}
	return cmp.Or(strings.Join(tables, "\n"), "Nobody holds a role or a grant.\n")
}

func (a accessAnswer) csv() string {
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
	return table.CSV()
}
