package manifests_test

import (
	"regexp"
	"testing"
)

var startsWithPlace = regexp.MustCompile(`^<stdin>(:[1-9]\d*)?: \S`)

func FuzzRead(f *testing.F) {
	for _, text := range savedForms {
		f.Add(text)
	}
	for _, form := range unreadableForms {
		f.Add(form.text)
	}
	f.Add(aliasBomb(2))
	f.Add(tenantHead + "spec: {<<: {ownrs: 1}, nodeSelector: {'a[0]': 1}, '': {}}")
	f.Fuzz(func(t *testing.T, text string) {
		documents, err := read(text)
		if err != nil && !startsWithPlace.MatchString(err.Error()) {
			t.Errorf("the error names no place: %v", err)
		}
		for _, document := range documents {
			if document.Object.GetObjectKind().GroupVersionKind().Kind == "" || document.Line < 1 {
				t.Errorf("the document lacks its kind or line: %+v", document)
			}
			if err := document.Err(); err != nil && !startsWithPlace.MatchString(err.Error()) {
				t.Errorf("the problem names no place: %v", err)
			}
		}
	})
}
