// Package output writes answers for terminals, spreadsheets, pull requests and programs. Every format
// escapes the names that come from manifests, so that none can act as markup or a control sequence.
package output

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"

	"golang.org/x/term"
	"sigs.k8s.io/yaml"
)

// Safe escapes the characters that could move the cursor, start a line or reorder text.
func Safe(text string) string {
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unsafe(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func unsafe(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }

// ExitStatus is an error that only sets the exit status, and is not printed.
type ExitStatus int

func (s ExitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// Colour is an ANSI colour.
type Colour string

// The colours.
const (
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// Paint returns safe text, in colour only if out is a terminal and NO_COLOR is not set.
func Paint(out io.Writer, colour Colour, text string) string {
	file, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return Safe(text)
	}
	return "\x1b[" + string(colour) + "m" + Safe(text) + "\x1b[0m"
}

// JSON writes a value, indented. It also escapes the unsafe characters that JSON leaves as they are.
func JSON[T any](out io.Writer, value T) error {
	text, err := escapedJSON(value, func(r rune) (escaped string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
	if err == nil {
		_, err = io.WriteString(out, text)
	}
	return err
}

// YAML writes a value with the field names of its JSON.
func YAML[T any](out io.Writer, value T) error {
	// A YAML parser refuses both raw control characters and JSON's surrogate pairs.
	text, err := escapedJSON(value, func(r rune) string { return fmt.Sprintf(`\U%08x`, r) })
	if err != nil {
		return err
	}
	encoded, err := yaml.JSONToYAML([]byte(text))
	if err == nil {
		_, err = out.Write(encoded)
	}
	return err
}

func escapedJSON[T any](value T, escape func(rune) string) (string, error) {
	var encoded, safe strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	safe.Grow(encoded.Len())
	for _, r := range encoded.String() {
		if r == '\n' || !unsafe(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(escape(r))
		}
	}
	return safe.String(), nil
}

// Table is rows of text under a header.
type Table struct {
	Header []string
	Rows   [][]string
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Text returns aligned columns, with a dash for an empty cell.
func (t *Table) Text() string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	fmt.Fprintln(columns, strings.ToUpper(strings.Join(t.Header, "\t")))
	for _, row := range t.Rows {
		fmt.Fprintln(columns, strings.Join(mapCells(row, func(cell string) string { return cmp.Or(Safe(cell), "-") }), "\t"))
	}
	_ = columns.Flush() // A Builder cannot fail.
	return text.String()
}

// maxMarkdownBytes leaves room for the rest of a comment, of which GitHub takes 65,536 characters.
const maxMarkdownBytes = 20_000

// Markdown puts every cell but the first in a code span, and counts the rows that do not fit in a comment. It is "" without rows.
func (t *Table) Markdown() string {
	if len(t.Rows) == 0 {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\n| %s |\n|%s\n", strings.Join(t.Header, " | "), strings.Repeat(" --- |", len(t.Header)))
	for i, row := range t.Rows {
		if text.Len() > maxMarkdownBytes {
			fmt.Fprintf(&text, "\nAnd %d more, which the other formats list.\n", len(t.Rows)-i)
			break
		}
		fmt.Fprintf(&text, "| %s | %s |\n", row[0], strings.Join(mapCells(row[1:], Code), " | "))
	}
	return text.String()
}

// CSV puts an apostrophe before each cell that a spreadsheet would take for a formula.
func (t *Table) CSV() string {
	records := [][]string{t.Header}
	for _, row := range t.Rows {
		records = append(records, mapCells(row, func(cell string) string {
			cell = Safe(cell)
			if start := strings.TrimSpace(cell); start != "" && strings.ContainsRune("=+-@＝＋－＠", []rune(start)[0]) {
				cell = "'" + cell
			}
			// Where the list separator is a semicolon, what follows one starts a cell.
			return afterSemicolon.Replace(cell)
		}))
	}
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(records) // A Builder cannot fail.
	return text.String()
}

var afterSemicolon = strings.NewReplacer(";=", ";'=", ";+", ";'+", ";-", ";'-", ";@", ";'@")

// Code returns text as a code span for a table cell. Unlike escapes, that also stops links and mentions.
func Code(text string) string {
	if text == "" {
		return ""
	}
	// Renderers disagree on a backslash before a pipe, so one is never left there.
	text = strings.NewReplacer(`\|`, `\x5c\|`, "|", `\|`).Replace(Safe(text))
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 || strings.HasSuffix(text, `\`) {
		text = " " + text + " "
	}
	return fence + text + fence
}

func mapCells(cells []string, change func(string) string) []string {
	changed := make([]string, len(cells))
	for i, cell := range cells {
		changed[i] = change(cell)
	}
	return changed
}
