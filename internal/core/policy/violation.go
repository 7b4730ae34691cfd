// Package policy matches values against what a Tenant allows. It is pure: no client and no I/O.
//
// Compiling never fails outright. It reports problems, and the part that has one fails closed, so
// that an invalid stored object denies too much rather than too little.
package policy

import (
	"fmt"
	"regexp"
	"strings"
)

// Violation is one reason to deny a request.
type Violation struct {
	// Reason is the reason of the event that records the denial; empty for no event.
	Reason string
	// Field is the path of the offending field.
	Field string
	// Value tells an old violation from a new one in the same field.
	Value string
	// Detail names the value and what would be accepted.
	Detail string
}

func (v Violation) String() string {
	if v.Field == "" {
		return v.Detail
	}
	return v.Field + ": " + v.Detail
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// WithoutIndexes returns a field's path with the positions in lists left out.
func WithoutIndexes(path string) string { return listIndex.ReplaceAllString(path, "") }

func (v Violation) identity() string {
	return fmt.Sprintf("%q %q %q", v.Reason, WithoutIndexes(v.Field), v.Value)
}

const maxListed = 10

// Enumerate lists names for a message, and counts those beyond the tenth.
func Enumerate(names []string) string {
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > maxListed:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}

// Warning is shown to whoever sends a request, and denies nothing.
type Warning struct {
	// Field is the path of the field that it is about, or "".
	Field  string
	Detail string
	// FieldIsSubject says that the two read as one sentence, as in "spec.userNames is deprecated".
	FieldIsSubject bool
	// Unserved says that it would not be given if the cluster served other resources.
	Unserved bool
	// Advice says that the declaration is often meant as it is.
	Advice bool
}

func (w Warning) String() string {
	switch {
	case w.Field == "":
		return w.Detail
	case w.FieldIsSubject:
		return w.Field + " " + w.Detail
	}
	return w.Field + ": " + w.Detail
}

// Warnings is a list of them.
type Warnings []Warning

// Strings returns each warning as it is shown.
func (ws Warnings) Strings() []string {
	var texts []string
	for _, warning := range ws {
		texts = append(texts, warning.String())
	}
	return texts
}
