package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/tenure-project/tenure/internal/cli/member"
	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/core/self"
)

type statusAnswer struct {
	*self.Report
	Refusals []member.Refusal `json:"refusals"`
	caveats
}

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show who you are, your Tenants, and their budgets and rules",
		Long: `Show your user and groups, your Tenants, the namespaces that you see with your roles in them, how
full each budget is, the rules that bind you, and the latest refusals where you may list events.
It needs a context that goes through the proxy, such as the one that tenure kubeconfig adds.`,
		Example: `  tenure status
  tenure status -o json`,
	}
	connect, format := bindConnection(cmd), newOutput(cmd, "text", "json", "yaml")
	cmd.GroupID = memberGroup
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := connect()
		if err != nil {
			return err
		}
		c, err := member.New(config)
		if err != nil {
			return err
		}
		var answer statusAnswer
		if answer.Report, err = c.Self(cmd.Context()); err != nil {
			return err
		}
		if answer.Refusals, err = c.Refusals(cmd.Context(), answer.Report); err != nil {
			answer.caveats = caveats{Partial: true, Gaps: []string{err.Error()}}
		}
		return printAnswer(cmd, format, answer, answer.caveats, func() string { return answer.text(time.Now()) })
	}
	return cmd
}

// statusText escapes all that it is given.
type statusText struct{ strings.Builder }

func (t *statusText) line(format string, args ...any) {
	t.WriteString(output.Safe(fmt.Sprintf(format, args...)) + "\n")
}

// table takes the text of an output.Table, which is already safe.
func (t *statusText) table(text string) {
	t.line("")
	for row := range strings.Lines(text) {
		t.WriteString("  " + row)
	}
}

func (a statusAnswer) text(now time.Time) string {
	var t statusText
	t.line("User:   %s", a.User)
	t.line("Groups: %s", strings.Join(a.Groups, ", "))
	switch {
	case a.Administrator:
		t.line("You are an administrator, and so own every Tenant.")
	case a.Advice != "":
		t.line("You cannot create namespaces: %s.", a.Advice)
	case len(a.Tenants) == 0:
		t.line("No Tenant has a namespace for you. An administrator can give you, or one of your groups, a role in one.")
	case a.TenantUser:
		t.line("You are a tenant user, and so can create namespaces in the Tenants that you own.")
	}
	for _, end := range a.Expiring {
		t.line("Until %s (%s from now): %s.", end.ExpiresAt.UTC().Format(time.RFC3339), duration.HumanDuration(end.ExpiresAt.Sub(now)), end.Right)
	}
	for _, tenant := range a.Tenants {
		t.tenant(tenant)
	}
	if len(a.Refusals) > 0 {
		t.line("")
		t.line("Recent refusals:")
	}
	for _, refusal := range a.Refusals {
		age := duration.HumanDuration(max(now.Sub(refusal.Time), 0))
		t.line("  - %s ago, %s in %s: %s", age, refusal.Object, refusal.Namespace, refusal.Message)
	}
	return t.String()
}

func (t *statusText) tenant(tenant self.Tenant) {
	title := "Tenant " + tenant.Name
	if tenant.Class != "" {
		title += " (class " + tenant.Class + ")"
	}
	t.line("")
	t.line("%s: you are %s", title, map[bool]string{true: "an owner", false: "a member"}[tenant.Owner])
	if tenant.Frozen != "" {
		t.line("  Writes are refused: %s.", tenant.Frozen)
	}
	if len(tenant.Namespaces) == 0 {
		t.line("  It has no namespace yet.")
	} else {
		table := output.Table{Header: []string{"Namespace", "Your roles", "State"}}
		for _, namespace := range tenant.Namespaces {
			table.Add(namespace.Name, strings.Join(namespace.Roles, ", "), cmp.Or(namespace.Frozen, tenant.Frozen, "active"))
		}
		t.table(table.Text())
	}
	if len(tenant.Budgets) > 0 {
		t.table(usageAnswer{Budgets: tenant.Budgets}.text())
	}
	t.rules(tenant.Namespaces)
}

// rules says each rule once, under the namespaces in which it holds.
func (t *statusText) rules(namespaces []self.Namespace) {
	holdsIn, byPlace := map[string][]string{}, map[string][]string{}
	for _, namespace := range namespaces {
		for _, rule := range namespace.Rules {
			holdsIn[rule] = append(holdsIn[rule], namespace.Name)
		}
	}
	var headings []string
	for rule, names := range holdsIn {
		heading := "Rules"
		if len(names) < len(namespaces) {
			heading += " only in " + strings.Join(names, ", ")
		}
		headings, byPlace[heading] = append(headings, heading), append(byPlace[heading], rule)
	}
	slices.Sort(headings)
	for _, heading := range slices.Compact(headings) {
		t.line("")
		t.line("  %s:", heading)
		for _, rule := range slices.Sorted(slices.Values(byPlace[heading])) {
			t.line("  - %s", rule)
		}
	}
}
