package manifests

import (
	"bytes"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
)

// searchedBytes bounds the part of a document that is parsed again to find the line of a fault.
const searchedBytes = 1 << 20

var (
	yamlFault     = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
)

// usualCauses are behind syntax errors whose own message does not name them.
var usualCauses = []struct {
	sign *regexp.Regexp
	hint string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence"},
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab"},
	{regexp.MustCompile(`(?m)(^ *|:|-)\x{A0}`), "has a no-break space"},
	{regexp.MustCompile(`(?m)^ *//`), "starts with //, which is no comment in YAML or JSON"},
	{regexp.MustCompile(`\{\{`), "has {{: if this is a template, render it first"},
}

// explainSyntax gives an error of the YAML parser its line and, if there is one nearby, its likely cause.
func explainSyntax(text []byte, err error) error {
	line, cause := splitFault(err)
	if strings.HasPrefix(cause, "exceeded max depth") {
		return tooDeep(line)
	}
	if anchor := unknownAnchor.FindStringSubmatch(cause); anchor != nil {
		line = lineAt(text, bytes.Index(text, []byte("*"+anchor[1])))
	}
	line = faultyLine(text, line, cause)

	// A fault often shows only a line or two later.
	from, to := offsetOf(text, line-2), offsetOf(text, line+1)
	for _, usual := range usualCauses {
		if found := usual.sign.FindIndex(text[from:to]); found != nil {
			cause += fmt.Sprintf("; line %d %s", lineAt(text, from+found[0]), usual.hint)
			break
		}
	}
	return errorAt(line, "invalid YAML: %s", cause)
}

func splitFault(err error) (line int, cause string) {
	parts := yamlFault.FindStringSubmatch(err.Error())
	if parts == nil {
		return 1, err.Error()
	}
	line, _ = strconv.Atoi(parts[1])
	return max(line, 1), parts[2]
}

// faultyLine finds the first line with which the document fails for that cause. The parser names
// only where the enclosing block starts, which may be far above.
func faultyLine(text []byte, reported int, cause string) int {
	earliest := offsetOf(text, reported)
	start := bytes.LastIndex(text[:earliest], []byte("\n---")) + 1
	limit := min(len(text), start+searchedBytes)
	var ends []int
	for end := earliest; end < limit; ends = append(ends, end) {
		end += offsetOf(text[end:limit], 2)
	}
	further := sort.Search(len(ends), func(i int) bool {
		_, err := parseYAML(text[start:ends[i]])
		if err == nil {
			return false
		}
		_, again := splitFault(err)
		return again == cause
	})
	if further == len(ends) {
		return reported
	}
	return reported + further
}

// offsetOf returns where a line starts, or the end of the text if it has fewer.
func offsetOf(text []byte, line int) int {
	rest := text
	for ; line > 1 && len(rest) > 0; line-- {
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
	}
	return len(text) - len(rest)
}
