package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
)

// choice is a flag with a few possible values, of which the first is the default.
type choice struct {
	value    string
	possible []string
}

func newChoice(cmd *cobra.Command, name, short, usage string, possible ...string) *choice {
	c := &choice{possible[0], possible}
	cmd.Flags().VarP(c, name, short, usage+": "+strings.Join(possible, ", "))
	utilruntime.Must(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(possible, cobra.ShellCompDirectiveNoFileComp)))
	return c
}

func newOutput(cmd *cobra.Command, formats ...string) *choice {
	return newChoice(cmd, "output", "o", "the format", formats...)
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.possible, value) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.possible, ", "))
	}
	c.value = value
	return nil
}

// printAnswer prints the answer itself as JSON or YAML. In any other format it prints the text, and then the caveats.
func printAnswer[T any](cmd *cobra.Command, format *choice, answer T, notes caveats, text func() string) error {
	switch format.value {
	case "json":
		return output.JSON(cmd.OutOrStdout(), answer)
	case "yaml":
		return output.YAML(cmd.OutOrStdout(), answer)
	}
	defer notes.warn(cmd)
	_, err := io.WriteString(cmd.OutOrStdout(), text())
	return err
}

// caveats go with every answer that a program reads.
type caveats struct {
	// Partial says that something could not be read, and Gaps what.
	Partial     bool     `json:"partial"`
	Gaps        []string `json:"gaps,omitempty"`
	Assumptions []string `json:"assumptions,omitempty"`
}

func caveatsOf(snapshots ...*snapshot.Snapshot) (c caveats) {
	for _, snap := range snapshots {
		c.Gaps, c.Assumptions = append(c.Gaps, snap.Gaps...), append(c.Assumptions, snap.Assumptions...)
	}
	c.Gaps = slices.Compact(slices.Sorted(slices.Values(c.Gaps)))
	c.Assumptions = slices.Compact(slices.Sorted(slices.Values(c.Assumptions)))
	c.Partial = len(c.Gaps) > 0
	return c
}

// warn prints the caveats to standard error.
func (c caveats) warn(cmd *cobra.Command) {
	if c.Partial {
		cmd.PrintErrln(output.Paint(cmd.ErrOrStderr(), output.Yellow, "This answer is partial: "+strings.Join(c.Gaps, "; ")))
	}
	for _, assumption := range c.Assumptions {
		cmd.PrintErrln("Note:", output.Safe(assumption))
	}
}

// ciFormats are those of the commands that gate a change.
var ciFormats = []string{"text", "json", "markdown", "sarif", "github"}

// gateAnswer is an answer in those formats.
type gateAnswer interface {
	text(out io.Writer) string
	markdown() string
	annotations() []output.Annotation
}

// printGate is printAnswer for the ciFormats. Each has the caveats, so that none can pass for more than it is.
func printGate[T gateAnswer](cmd *cobra.Command, format *choice, answer T, notes caveats) error {
	out := cmd.OutOrStdout()
	switch format.value {
	case "markdown":
		var text strings.Builder
		for _, gap := range notes.Gaps {
			fmt.Fprintf(&text, "\nThis answer is partial: %s\n", output.Code(gap))
		}
		for _, assumption := range notes.Assumptions {
			fmt.Fprintf(&text, "\nNote: %s\n", output.Code(assumption))
		}
		_, err := io.WriteString(out, answer.markdown()+text.String())
		return err
	case "sarif", "github":
		annotations := answer.annotations()
		for _, gap := range notes.Gaps {
			annotations = append(annotations, output.Annotation{Level: output.Warning, Rule: "partial", Message: "This answer is partial: " + gap})
		}
		if format.value == "sarif" {
			return output.SARIF(out, annotations)
		}
		return output.GitHub(out, annotations)
	}
	return printAnswer(cmd, format, answer, notes, func() string { return answer.text(out) })
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
