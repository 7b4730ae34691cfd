package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/check"
	"github.com/tenure-project/tenure/internal/cli/check/migration"
	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
)

type checkAnswer struct {
	check.Report
	// Notes say what isolation means for what is there already.
	Notes []check.Finding `json:"notes,omitempty"`
	// Differences are nil if none were looked for.
	Differences []check.Finding `json:"differences,omitzero"`
	caveats
}

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [-f PATH]...",
		Short: "Find what admission would refuse or warn of, and grants that cannot work",
		Long: `Check manifests, or without -f the objects in a cluster, with the functions that admission uses.

The exit status is 0 if there are at most warnings, 1 if something would be refused, and 2 after an error.`,
		Example: `  # Check a folder before it is merged
  tenure check -f clusters/production

  # Ask what a Tenant would refuse of an application
  tenure check -f app.yaml --tenant oil

  # Check what a chart renders
  helm template tenants ./chart | tenure check -f -

  # Ask what a move from Capsule would change in a cluster
  tenure check --migration

  # List a cluster's findings for a program
  tenure check -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; give each file or folder with its own -f", args[0])
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	from, format := newSource(cmd), newOutput(cmd, "text", "json")
	var target check.Target
	cmd.Flags().StringVar(&target.Tenant, "tenant", "",
		"check the manifests as if an owner of this Tenant applied them; the Tenant may be among them or in the cluster")
	cmd.Flags().StringVarP(&target.Namespace, "namespace", "n", "",
		"with --tenant, the namespace of the objects that name none (default a new one)")
	compare := cmd.Flags().Bool("migration", false,
		"name the cluster's objects that Tenure treats differently from Capsule (default true where Capsule ran)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var answer checkAnswer
		var err error
		switch {
		case *compare && len(from.files) > 0:
			return errors.New("--migration is about a cluster, and cannot be combined with -f")
		case target.Namespace != "" && target.Tenant == "":
			return errors.New("--namespace needs --tenant")
		case len(from.files) > 0:
			answer, err = checkManifests(cmd, from, target)
		case target.Tenant != "":
			return errors.New("--tenant needs the manifests to check, with -f")
		default:
			answer, err = checkCluster(cmd, from, *compare)
		}
		if err != nil {
			return err
		}
		err = printAnswer(cmd, format, answer, answer.caveats, func() string { return answer.text(cmd.OutOrStdout()) })
		if err == nil && answer.Refused > 0 {
			return output.ExitStatus(1)
		}
		return err
	}
	return cmd
}

func checkCluster(cmd *cobra.Command, from *source, compare bool) (checkAnswer, error) {
	snap, err := from.cluster(cmd, "")
	if err != nil {
		return checkAnswer{}, err
	}
	report := check.Cluster(snap)
	var differences []check.Finding
	if compare || !cmd.Flags().Changed("migration") && migration.RanCapsule(snap) {
		further, _ := snap.Read(migration.FurtherKind)
		differences = migration.Differences(snap, further)
		lost, err := snap.LostFields()
		if err != nil && compare {
			return checkAnswer{}, err
		} else if err != nil {
			snap.AddGap("the cluster may store fields that Tenure lacks: %v", err)
		}
		report.Add(migration.Lost(lost)...)
	}
	return checkAnswer{report, check.Notes(snap), differences, caveatsOf(snap)}, nil
}

func checkManifests(cmd *cobra.Command, from *source, target check.Target) (checkAnswer, error) {
	documents, err := manifests.Read(from.files, cmd.InOrStdin())
	if err != nil {
		return checkAnswer{}, err
	}
	objects := check.ObjectsOf(documents)
	snap := snapshot.FromManifests(objects, from.options())
	switch {
	case target.Tenant == "":
	case snap.Tenant(target.Tenant) != nil:
		snap = snap.With(target.Namespaces(documents, snap))
	default:
		cluster, err := from.cluster(cmd, target.Namespace)
		if err != nil {
			return checkAnswer{}, fmt.Errorf("the Tenant %q is not in the input, so it is looked for in the cluster: %w", target.Tenant, err)
		}
		if err := checkTenant(cluster, target.Tenant); err != nil {
			return checkAnswer{}, err
		}
		snap = cluster.With(append(objects, target.Namespaces(documents, cluster.With(objects))...))
	}
	answer := checkAnswer{Report: check.Manifests(documents, snap, target)}
	if target.Tenant == "" {
		answer.Notes = check.Notes(snap)
	}
	answer.caveats = caveatsOf(snap)
	return answer, nil
}

// text has colours if out is a terminal.
func (a checkAnswer) text(out io.Writer) string {
	colours := map[check.Severity]output.Colour{
		check.Refused: output.Red, check.Warning: output.Yellow, check.Note: output.Yellow, migration.Differs: output.Yellow,
	}
	var text strings.Builder
	list := func(findings []check.Finding) {
		for _, finding := range findings {
			if place := finding.Place(); place != "" {
				text.WriteString(output.Safe(place) + ": ")
			}
			severity := output.Paint(out, colours[finding.Severity], string(finding.Severity))
			fmt.Fprintf(&text, "%s: %s [%s]\n", severity, output.Safe(finding.Description()), finding.Rule)
		}
	}
	counted := func(count int, noun string) string {
		if count != 1 {
			noun += "s"
		}
		return fmt.Sprintf("%d %s", count, noun)
	}
	list(a.Findings)
	list(a.Notes)
	fmt.Fprintf(&text, "Checked %s: %s, %s\n", counted(a.Objects, "object"), counted(a.Refused, "refusal"), counted(a.Warnings, "warning"))
	if a.Differences != nil {
		text.WriteString("\n")
		list(a.Differences)
		fmt.Fprintf(&text, "Found %s from Capsule. docs/migrating.md has a row for each, and for those that no object shows.\n",
			counted(len(a.Differences), "difference"))
	}
	return text.String()
}
