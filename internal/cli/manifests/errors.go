package manifests

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// lineError is a fault at a line of the file being read. The caller puts the file's name before it.
type lineError string

func (e lineError) Error() string { return string(e) }

func errorAt(line int, format string, args ...any) error {
	return lineError(fmt.Sprintf("%d: %s", line, fmt.Sprintf(format, args...)))
}

const missingSeparator = "; is a --- missing between two documents?"

// usualCauses lie behind errors whose own message does not name them.
var usualCauses = []struct {
	sign *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`\x00`), "has a NUL byte; " + encodingAdvice},
	{regexp.MustCompile(`[\x01-\x08\v\f\x0E-\x1F\x7F-\x84\x86-\x9F]`), "has a control character"},
	{regexp.MustCompile(`\x{FEFF}`), "has a byte-order mark, as where files were joined; remove it"},
	{regexp.MustCompile("^```"), "is a Markdown fence"},
	{regexp.MustCompile(`\{\{`), "has {{: if this is a template, render it first"},
	{regexp.MustCompile(`^ *\t`), "is indented with a tab"},
	{regexp.MustCompile(`(^ *|:|-)\x{A0}`), "has a no-break space"},
	{regexp.MustCompile(`^\s*//`), "starts with //, which is no comment in YAML or JSON"},
}

// hint names a usual cause on the lines from first to last, if there is one.
func (s source) hint(first, last int) string {
	for _, usual := range usualCauses {
		line := s.line
		for text := range bytes.Lines(s.text) {
			if first <= line && line <= last && usual.sign.Match(text) {
				return fmt.Sprintf("; line %d %s", line, usual.hint)
			}
			line++
		}
	}
	return ""
}

// errorNear is errorAt with a hint. An error often shows only a line or two after its cause.
func (s source) errorNear(line int, message string) error {
	return errorAt(line, "%s%s", message, s.hint(line-2, line))
}

func (s source) lastLine() int { return s.from(len(bytes.TrimRight(s.text, " \t\n"))).line }

// The YAML library gives the line of an error only as part of its text. It counts from 1 for
// the errors of its scanner, and from 0 for those of its parser, which the last group matches.
var yamlMessage = regexp.MustCompile(
	`(?s)^(?:error converting YAML to JSON: )?(?:yaml: )?(?:line (\d+): )?` +
		`((did not find expected (?:key|node content|'-' indicator|',' or|<document start>))?.*)$`)

// syntaxError places an error in the part of a section that was still to be read.
func (s source) syntaxError(rest source, err error) error {
	if located, is := errors.AsType[utilyaml.JSONSyntaxError](err); is {
		err = located.Err
	}
	if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		return s.errorNear(s.from(min(max(int(syntax.Offset)-1, 0), len(s.text))).line, "invalid JSON: "+err.Error())
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		return s.errorNear(s.lastLine(), "invalid JSON: "+err.Error())
	}
	s = rest
	parts := yamlMessage.FindStringSubmatch(err.Error())
	line, err := strconv.Atoi(parts[1])
	if err != nil {
		return errorAt(s.firstLine(), "invalid YAML in the document that starts here: %s%s", parts[2], s.hint(s.line, s.lastLine()))
	}
	if parts[3] == "" {
		line--
	}
	return s.errorNear(min(s.line+line, s.lastLine()), "invalid YAML: "+parts[2])
}
