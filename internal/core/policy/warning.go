package policy

// Warning is shown to whoever sends a request, and denies nothing.
type Warning struct {
	// Field is the path of the field that it is about, or "".
	Field  string
	Detail string
	// FieldIsSubject says that the two read as one sentence, as in "spec.userNames is deprecated".
	FieldIsSubject bool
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
