package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
)

type diffAnswer struct {
	query.Difference
	caveats
}

func newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff (OLD NEW | -f NEW)",
		Short: "Show the access that a change of manifests adds and removes",
		Long: `Compare two files or folders, or the cluster with what it would be once NEW is applied.
Reordering or respelling the same access is no change. The exit status is 0 for no change of
access, 1 for a change, and 2 for an error.`,
		Example: `  tenure diff main/tenants branch/tenants -o markdown
  git show main:tenants.yaml | tenure diff - tenants.yaml
  tenure diff -f tenants/`,
	}
	from, format := newSource(cmd), newOutput(cmd, "text", "markdown", "json")
	cmd.Flags().Lookup("filename").Usage = `a manifest, a folder of them or "-", to compare with the cluster; may be repeated`
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		sides, err := loadSides(cmd, from, args)
		if err != nil {
			return err
		}
		answer := diffAnswer{query.Diff(sides[0], sides[1]), caveatsOf(sides[:]...)}
		if format.value == "markdown" {
			// It has the caveats in its text.
			_, err = io.WriteString(cmd.OutOrStdout(), answer.markdown())
		} else {
			err = printAnswer(cmd, format, answer, answer.caveats, func() string { return answer.text(cmd.OutOrStdout()) })
		}
		if err == nil && len(answer.Added)+len(answer.Removed) > 0 {
			return output.ExitStatus(1)
		}
		return err
	}
	return cmd
}

func loadSides(cmd *cobra.Command, from *source, args []string) (sides [2]*snapshot.Snapshot, err error) {
	switch {
	case len(args) == 0 && len(from.files) > 0:
		objects, err := readObjects(cmd, from.files...)
		if err != nil {
			return sides, err
		}
		cluster, err := from.cluster(cmd, "")
		if err != nil {
			return sides, err
		}
		cluster.Fetch(objects)
		return [2]*snapshot.Snapshot{cluster.With(nil), cluster.With(objects)}, nil
	case len(args) != 2 || len(from.files) > 0:
		return sides, errors.New("want either OLD NEW, each a file or folder, or -f NEW to compare with the cluster")
	case args[0] == "-" && args[1] == "-":
		return sides, errors.New("only one side can be standard input")
	}
	var errs [2]error
	var both sync.WaitGroup
	for i, path := range args {
		both.Go(func() { sides[i], errs[i] = from.manifests(cmd, path) })
	}
	both.Wait()
	return sides, errors.Join(errs[:]...)
}

// signedChange is a change with the side that it is on.
type signedChange struct {
	query.Change
	sign, word string
	colour     output.Colour
}

func (a diffAnswer) merged() (changes []signedChange) {
	for _, change := range a.Removed {
		changes = append(changes, signedChange{change, "-", "removed", output.Red})
	}
	for _, change := range a.Added {
		changes = append(changes, signedChange{change, "+", "added", output.Green})
	}
	slices.SortStableFunc(changes, func(a, b signedChange) int { return query.CompareFacts(a.Fact, b.Fact) })
	return changes
}

func (c signedChange) who() string {
	switch {
	case c.Subject.Kind != "":
		return c.Subject.String()
	case c.Tenant != "":
		return "Everyone in the Tenant " + c.Tenant
	}
	return "Everyone in any Tenant"
}

func (c signedChange) where() string {
	switch {
	case c.Namespace != "":
		return "namespace " + c.Namespace
	case c.Tenant != "":
		return "Tenant " + c.Tenant
	}
	return ""
}

func (a diffAnswer) summary() string {
	if len(a.Added)+len(a.Removed) == 0 {
		return "No change of access."
	}
	return fmt.Sprintf("Access changes: %d added, %d removed.", len(a.Added), len(a.Removed))
}

// text has colours if out is a terminal.
func (a diffAnswer) text(out io.Writer) string {
	var text strings.Builder
	heading := ""
	for _, change := range a.merged() {
		if change.who() != heading {
			heading = change.who()
			fmt.Fprintln(&text, output.Safe(heading))
		}
		line := change.sign + " " + change.Access
		if change.Namespace != "" || (change.Tenant != "" && change.Subject.Kind != "") {
			line += " in " + change.where()
		}
		text.WriteString("  " + output.Paint(out, change.colour, line))
		if change.Source != "" {
			text.WriteString("  (" + output.Safe(change.Source) + ")")
		}
		text.WriteString("\n")
	}
	return text.String() + a.summary() + "\n"
}

func (a diffAnswer) markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "**%s**\n", a.summary())
	for _, gap := range a.Gaps {
		fmt.Fprintf(&text, "\nThis answer is partial: %s\n", output.Code(gap))
	}
	for _, assumption := range a.Assumptions {
		fmt.Fprintf(&text, "\nNote: %s\n", output.Code(assumption))
	}
	for i, change := range a.merged() {
		if i == 0 {
			text.WriteString("\n| Change | Who | Where | Access | Source |\n| --- | --- | --- | --- | --- |\n")
		}
		where := cmp.Or(output.Code(change.where()), "cluster-wide")
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s |\n",
			change.word, output.Code(change.who()), where, output.Code(change.Access), output.Code(change.Source))
	}
	return text.String()
}
