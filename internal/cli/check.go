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
		if *compare && len(from.files) > 0 {
			return errors.New("--migration is about a cluster, and cannot be combined with -f")
		}
		var (
			report      check.Report
			differences []check.Finding
			w           *snapshot.Snapshot
			err         error
		)
		switch {
		case target.Namespace != "" && target.Tenant == "":
			return errors.New("--namespace needs --tenant")
		case len(from.files) > 0:
			report, w, err = checkManifests(cmd, from, target)
		case target.Tenant != "":
			return errors.New("--tenant needs the manifests to check, with -f")
		default:
			w, err = from.cluster(cmd, "")
			if err == nil {
				report, differences = checkCluster(w, *compare || !cmd.Flags().Changed("migration") && migration.RanCapsule(w))
			}
		}
		if err != nil {
			return err
		}
		if format.value == "json" {
			err = output.JSON(cmd.OutOrStdout(), struct {
				check.Report
				Differences []check.Finding `json:"differences,omitzero"`
				caveats
			}{report, differences, caveatsOf(w)})
		} else {
			err = writeFindings(cmd.OutOrStdout(), report, differences)
			caveatsOf(w).warn(cmd)
		}
		if err == nil && report.Refused > 0 {
			return exitCode(1)
		}
		return err
	}
	return cmd
}

func checkCluster(w *snapshot.Snapshot, compare bool) (report check.Report, differences []check.Finding) {
	if compare {
		differences = migration.Differences(w, w.Read(migration.FurtherKind))
	}
	return check.Cluster(w), differences
}

func checkManifests(cmd *cobra.Command, from *source, target check.Target) (report check.Report, w *snapshot.Snapshot, err error) {
	documents, err := manifests.Read(from.files, cmd.InOrStdin())
	if err != nil {
		return report, nil, err
	}
	objects := check.ObjectsOf(documents)
	w = snapshot.FromManifests(objects, from.options())
	switch {
	case target.Tenant == "":
	case w.Tenant(target.Tenant) != nil:
		w = w.With(target.Namespaces(documents, w))
	default:
		cluster, err := from.cluster(cmd, target.Namespace)
		if err != nil {
			return report, nil, fmt.Errorf("the Tenant %q is not in the input, so it is looked for in the cluster: %w", target.Tenant, err)
		}
		if err := checkTenant(cluster, target.Tenant); err != nil {
			return report, nil, err
		}
		w = cluster.With(append(objects, target.Namespaces(documents, cluster.With(objects))...))
	}
	return check.Manifests(documents, w, target), w, nil
}

// writeFindings says nothing of differences if they are nil, since none were looked for.
func writeFindings(out io.Writer, report check.Report, differences []check.Finding) error {
	colours := map[check.Severity]output.Colour{check.Refused: output.Red, check.Warning: output.Yellow, migration.Differs: output.Yellow}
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
	list(report.Findings)
	fmt.Fprintf(&text, "Checked %s: %s, %s\n", counted(report.Objects, "object"), counted(report.Refused, "refusal"),
		counted(report.Warnings, "warning"))
	if differences != nil {
		text.WriteString("\n")
		list(differences)
		fmt.Fprintf(&text, "Found %s from Capsule. docs/migrating.md has a row for each, and for those that no object shows.\n",
			counted(len(differences), "difference"))
	}
	_, err := io.WriteString(out, text.String())
	return err
}
