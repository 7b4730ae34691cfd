package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tenure-project/tenure/internal/cli/check"
	"github.com/tenure-project/tenure/internal/cli/output"
)

func (a checkAnswer) summary() string {
	text := fmt.Sprintf("Checked %s: %s, %s", counted(a.Objects, "object"), counted(a.Refused, "refusal"), counted(a.Warnings, "warning"))
	if len(a.Accepted) > 0 {
		text += fmt.Sprintf(", %d accepted", len(a.Accepted))
	}
	if a.Partial {
		text += ", and the answer is partial"
	}
	return text
}

// briefNotes gives a rule with many notes as its first, so that they do not bury the findings.
func (a checkAnswer) briefNotes() (brief []check.Finding) {
	const few = 3
	counts := map[check.Rule]int{}
	for _, note := range a.Notes {
		counts[note.Rule]++
	}
	for _, note := range a.Notes {
		switch count := counts[note.Rule]; {
		case count > few && note.File != "":
			note.Message += fmt.Sprintf(" (and %d more like it; -o json has all)", count-1)
			counts[note.Rule], brief = 0, append(brief, note)
		case count > 0:
			brief = append(brief, note)
		}
	}
	return brief
}

// text has colours if out is a terminal.
func (a checkAnswer) text(out io.Writer) string {
	text := findingsText(out, slices.Concat(a.Findings, a.briefNotes())) + a.summary() + "\n"
	if a.Differences != nil {
		text += fmt.Sprintf("\n%sFound %s from Capsule. docs/migrating.md has a row for each, and for those that no object shows.\n",
			findingsText(out, a.Differences), counted(len(a.Differences), "difference"))
	}
	return text
}

func findingsText(out io.Writer, findings []check.Finding) string {
	var text strings.Builder
	for _, finding := range findings {
		if place := finding.Place(); place != "" {
			text.WriteString(output.Safe(place) + ": ")
		}
		colour := output.Yellow
		if finding.Severity == check.Refused {
			colour = output.Red
		}
		fmt.Fprintf(&text, "%s: %s [%s]\n", output.Paint(out, colour, string(finding.Severity)), output.Safe(finding.Description()), finding.Rule)
	}
	return text.String()
}

func (a checkAnswer) markdown() string {
	return "**" + a.summary() + ".**\n" + findingsTable(slices.Concat(a.Findings, a.Accepted, a.briefNotes(), a.Differences)).Markdown()
}

func findingsTable(findings []check.Finding) *output.Table {
	table := &output.Table{Header: []string{"Severity", "Where", "Finding", "Rule"}}
	for _, finding := range findings {
		if finding.Reason != "" {
			finding.Severity, finding.Message = "accepted", finding.Message+" (accepted: "+finding.Reason+")"
		}
		table.Add(string(finding.Severity), finding.Place(), finding.Description(), string(finding.Rule))
	}
	return table
}

func (a checkAnswer) annotations() []output.Annotation {
	return annotationsOf(slices.Concat(a.Findings, a.Accepted, a.briefNotes(), a.Differences))
}

func annotationsOf(findings []check.Finding) (annotations []output.Annotation) {
	levels := map[check.Severity]output.Level{check.Refused: output.Error, check.Warning: output.Warning}
	for _, finding := range findings {
		annotations = append(annotations, output.Annotation{
			Level: cmp.Or(levels[finding.Severity], output.Note), Rule: string(finding.Rule), Message: finding.Description(),
			File: finding.File, Line: finding.Line, Accepted: finding.Reason,
		})
	}
	return annotations
}
