package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/check"
	"github.com/tenure-project/tenure/internal/input"
	"github.com/tenure-project/tenure/internal/render"
	"github.com/tenure-project/tenure/internal/world"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [-f PATH]...",
		Short: "Find what admission would refuse or warn of, and grants that cannot work",
		Long: `Check manifests, or without -f the objects in a cluster, with the functions that admission uses.

The exit status is 0 if there are at most warnings, 1 if something would be refused, and 2 after an error.`,
		Example: `  # Check a folder before it is merged
  tenure check -f clusters/production

  # Check what a chart renders
  helm template tenants ./chart | tenure check -f -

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
	from, output := newSource(cmd), newOutput(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, w, err := runCheck(cmd, from)
		if err != nil {
			return err
		}
		if output.value == "json" {
			err = render.JSON(cmd.OutOrStdout(), struct {
				check.Report
				caveats
			}{report, caveatsOf(w)})
		} else {
			err = writeFindings(cmd.OutOrStdout(), report)
			caveatsOf(w).warn(cmd)
		}
		if err == nil && report.Refused > 0 {
			return exitCode(1)
		}
		return err
	}
	return cmd
}

func runCheck(cmd *cobra.Command, from *source) (check.Report, *world.World, error) {
	if len(from.files) == 0 {
		w, err := from.cluster(cmd, "")
		if err != nil {
			return check.Report{}, nil, err
		}
		return check.Cluster(w), w, nil
	}
	documents, err := input.Read(from.files, cmd.InOrStdin())
	if err != nil {
		return check.Report{}, nil, err
	}
	report, w := check.Manifests(documents, from.options())
	return report, w, nil
}

func writeFindings(out io.Writer, report check.Report) error {
	colours := map[check.Severity]render.Colour{check.Refused: render.Red, check.Warning: render.Yellow}
	var text strings.Builder
	for _, finding := range report.Findings {
		if place := finding.Place(); place != "" {
			text.WriteString(render.Safe(place) + ": ")
		}
		severity := render.Paint(out, colours[finding.Severity], string(finding.Severity))
		fmt.Fprintf(&text, "%s: %s [%s]\n", severity, render.Safe(finding.Description()), finding.Rule)
	}
	counted := func(count int, noun string) string {
		if count != 1 {
			noun += "s"
		}
		return fmt.Sprintf("%d %s", count, noun)
	}
	fmt.Fprintf(&text, "Checked %s: %s, %s\n", counted(report.Objects, "object"), counted(report.Refused, "refusal"), counted(report.Warnings, "warning"))
	_, err := io.WriteString(out, text.String())
	return err
}
