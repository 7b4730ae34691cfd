package output

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// Level is how much an annotation weighs, in SARIF's words.
type Level string

// The levels.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Note    Level = "note"
)

// Annotation is a remark for a CI system to show at a line. File is "" if it has no place.
type Annotation struct {
	Level         Level
	Rule, Message string
	File          string
	Line          int
	// Accepted is the reason for which it does not count, if any.
	Accepted string
}

var (
	commandData     = strings.NewReplacer("%", "%25")
	commandProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// GitHub writes the workflow commands of GitHub Actions.
func GitHub(out io.Writer, annotations []Annotation) error {
	var text strings.Builder
	for _, a := range annotations {
		if a.Accepted != "" {
			continue
		}
		properties := "title=" + commandProperty.Replace(Safe(a.Rule))
		if a.File != "" {
			properties = fmt.Sprintf("file=%s,line=%d,%s", commandProperty.Replace(Safe(filepath.ToSlash(a.File))), a.Line, properties)
		}
		fmt.Fprintf(&text, "::%s %s::%s\n", strings.Replace(string(a.Level), string(Note), "notice", 1), properties,
			commandData.Replace(Safe(a.Message)))
	}
	_, err := io.WriteString(out, text.String())
	return err
}

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name  string      `json:"name"`
			Rules []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Results []sarifResult `json:"results"`
}

type sarifRule struct {
	ID string `json:"id"`
}

type sarifResult struct {
	RuleID  string `json:"ruleId"`
	Level   Level  `json:"level"`
	Message struct {
		Text string `json:"text"`
	} `json:"message"`
	Locations    []sarifLocation    `json:"locations,omitempty"`
	Suppressions []sarifSuppression `json:"suppressions,omitempty"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

type sarifSuppression struct {
	Kind          string `json:"kind"`
	Justification string `json:"justification"`
}

// In a SARIF message, square brackets make a link.
var sarifText = strings.NewReplacer(`](`, `\](`)

// SARIF writes a log of version 2.1.0.
func SARIF(out io.Writer, annotations []Annotation) error {
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Rules = "tenure", []sarifRule{}
	for _, a := range annotations {
		if !slices.Contains(driver.Rules, sarifRule{a.Rule}) {
			driver.Rules = append(driver.Rules, sarifRule{a.Rule})
		}
		result := sarifResult{RuleID: a.Rule, Level: a.Level}
		result.Message.Text = sarifText.Replace(Safe(a.Message))
		if a.File != "" {
			var at sarifLocation
			at.Physical.Artifact.URI, at.Physical.Region.StartLine = (&url.URL{Path: filepath.ToSlash(a.File)}).String(), cmp.Or(a.Line, 1)
			result.Locations = []sarifLocation{at}
		}
		if a.Accepted != "" {
			result.Suppressions = []sarifSuppression{{"inSource", a.Accepted}}
		}
		run.Results = append(run.Results, result)
	}
	return JSON(out, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}
