package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/internal/core/policy"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/output/page"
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
		Short: "List who holds which role in which namespaces, and which cluster-wide grants",
		Example: `  tenure access
  tenure access oil --by subject --ignore-kind ServiceAccount -o wide
  tenure access --subject alice --subject Group:developers
  tenure access -f manifests/ -o html > access.html`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	from, format := newSource(cmd), newOutput(cmd, "table", "wide", "json", "yaml", "csv", "html")
	by := newChoice(cmd, "by", "", "what to group by", "role", "subject")
	subjects := cmd.Flags().StringArray("subject", nil,
		"list only what this user, group or ServiceAccount holds, as NAME or KIND:NAME; repeat it for a person's groups")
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
		selection := query.Selection{Tenant: tenant, Ignore: ignore, Callers: parseSubjects(*subjects)}
		answer := accessAnswer{query.ListHoldings(snap, selection), caveatsOf(snap)}
		if by.value == "subject" {
			slices.SortStableFunc(answer.Roles, func(a, b query.RoleHolder) int { return tenancy.CompareSubjects(a.Subject, b.Subject) })
			slices.SortStableFunc(answer.Grants, func(a, b query.GrantHolder) int { return tenancy.CompareSubjects(a.Subject, b.Subject) })
		}
		if format.value == "html" {
			defer answer.warn(cmd)
			return page.Write(cmd.OutOrStdout(), page.Report{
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

// parseSubjects takes a name without a kind for both a user's and a group's.
func parseSubjects(spelled []string) (callers []tenancy.Caller) {
	for _, text := range spelled {
		kind, name, _ := strings.Cut(strings.Replace(text, "/", ":", 1), ":")
		rest := text[len(text)-len(name):]
		switch strings.ToLower(kind) {
		case "user":
			callers = append(callers, query.Impersonated(rest, nil))
		case "group":
			callers = append(callers, tenancy.Caller{Groups: []string{rest}})
		case "serviceaccount":
			account := strings.TrimPrefix(strings.Replace(rest, "/", ":", 1), serviceaccount.ServiceAccountUsernamePrefix)
			callers = append(callers, query.Impersonated(serviceaccount.ServiceAccountUsernamePrefix+account, nil))
		default:
			callers = append(callers, query.Impersonated(text, nil), tenancy.Caller{Groups: []string{text}})
		}
	}
	return callers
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
	arrange := func(tenant, what, kind, name, source, declaration string, more ...string) []string {
		cells := []string{tenant, what, kind, name}
		if bySubject {
			cells = []string{kind, name, tenant, what}
		}
		cells = append(append(cells, more...), source)
		if wide {
			cells = append(cells, declaration)
		}
		return cells
	}
	roles := output.Table{Header: arrange("Tenant", "Role", "Kind", "Subject", "Source", "Declared in", "Namespaces")}
	for _, held := range a.Roles {
		role, where := held.Role, policy.Enumerate(held.Namespaces)
		if held.RoleUnknown {
			role += " (unknown)"
		}
		if held.Everywhere {
			where = "all"
		}
		kinds, declarations := describeSources(held.Sources...)
		roles.Add(arrange(held.Tenant, role, string(held.Subject.Kind), held.Subject.Name, kinds, declarations, where)...)
	}
	for _, held := range a.Bindings {
		roles.Add(arrange("", held.Role, string(held.Subject.Kind), held.Subject.Name, held.Source.Kind, held.Source.Declaration,
			cmp.Or(held.Namespace, "cluster-wide"))...)
	}
	grants := output.Table{Header: arrange("Tenant", "Cluster-wide grant", "Kind", "Subject", "Source", "Declared in")}
	for _, held := range a.Grants {
		grants.Add(arrange(held.Tenant, held.Grant, string(held.Subject.Kind), held.Subject.Name, held.Source.Kind,
			held.Source.Declaration)...)
	}
	offers := output.Table{Header: arrange("Tenant", "Role on request", "Kind", "Subject", "Terms", "Declared in", "Namespaces")}
	for _, offer := range a.OnRequest {
		offers.Add(arrange(offer.Tenant, offer.Role, string(offer.Subject.Kind), offer.Subject.Name, offer.Terms(), offer.Declaration(),
			placesOf(offer))...)
	}
	expiring := output.Table{Header: arrange("Tenant", "About to expire", "Kind", "Subject", "Expires", "Declared in")}
	for _, expiry := range a.Expiring {
		expiring.Add(arrange(expiry.Tenant, expiry.Right, string(expiry.Kind), expiry.Name, expiry.ExpiresAt.Format(time.RFC3339),
			expiry.Declaration)...)
	}
	var tables []string
	for _, table := range []output.Table{roles, grants, offers, expiring} {
		if len(table.Rows) > 0 {
			tables = append(tables, table.Text())
		}
	}
	return cmp.Or(strings.Join(tables, "\n"), "Nobody holds a role or a grant.\n")
}

func (a accessAnswer) csv() string {
	table := output.Table{Header: []string{"tenant", "kind", "subject", "role", "grant", "source", "declaration", "note", "namespaces"}}
	for _, held := range a.Roles {
		kinds, declarations := describeSources(held.Sources...)
		note := ""
		if held.RoleUnknown {
			note = "the role is unknown"
		}
		table.Add(held.Tenant, string(held.Subject.Kind), held.Subject.Name, held.Role, "", kinds, declarations, note,
			strings.Join(held.Namespaces, " "))
	}
	for _, held := range a.Bindings {
		table.Add("", string(held.Subject.Kind), held.Subject.Name, held.Role, "", held.Source.Kind, held.Source.Declaration, "",
			cmp.Or(held.Namespace, "*"))
	}
	for _, held := range a.Grants {
		table.Add(held.Tenant, string(held.Subject.Kind), held.Subject.Name, "", held.Grant, held.Source.Kind, held.Source.Declaration, "", "")
	}
	for _, offer := range a.OnRequest {
		table.Add(offer.Tenant, string(offer.Subject.Kind), offer.Subject.Name, offer.Role, "", "on request", offer.Declaration(), offer.Terms(),
			strings.Join(offer.Namespaces, " "))
	}
	return table.CSV()
}
