// Package sanitize keeps an object that Go cannot decode from breaking the list or watch that it is in. A CRD's schema
// admits such values: the quantity 1e1.5, a port beyond 32 bits, a date in lower case.
//
// Each such value is read as zero, which as a limit allows nothing, and the object is marked so that nobody acts on it.
package sanitize

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

const (
	// problemAnnotation is not a valid key, so the API server rejects it. Nobody can forge it or write such an object back.
	problemAnnotation = "tenure: unreadable"
	// maxErrors bounds the work for one object. Beyond it, whole subtrees are zeroed instead of single values.
	maxErrors      = 64
	maxQuotedBytes = 64
)

var (
	kinds  = scheme.New()
	groups = []string{v1beta2.GroupVersion.Group, v1alpha1.GroupVersion.Group, tenure.GroupVersion.Group}
	// zeros are tried in turn: a number or quantity, a duration, a time, anything.
	zeros = []json.RawMessage{[]byte(`0`), []byte(`"0"`), []byte(`"1970-01-01T00:00:00Z"`), []byte(`null`)}
	// hugeExponent would take minutes and gigabytes to parse or compare as a quantity.
	hugeExponent = regexp.MustCompile(`^[+-]?[0-9.]+[eE][+-]?0*[1-9][0-9]{3,}$`)
)

// Problem says why an object could not be read whole, or is empty.
func Problem(object metav1.Object) string { return object.GetAnnotations()[problemAnnotation] }

// Fix zeroes the values that cannot be decoded in an object of Tenure's kinds. It reports those outside the status, which Tenure
// rewrites anyway. Other kinds and valid objects are returned unchanged.
func Fix(kind schema.GroupVersionKind, document []byte) ([]byte, field.ErrorList) {
	if len(document) == 0 || !slices.Contains(groups, kind.Group) || !kinds.Recognizes(kind) {
		return document, nil
	}
	f := &fixer{kind: kind}
	fixed := f.fix(document, nil, func(value json.RawMessage) json.RawMessage { return value })
	return fixed, f.problems
}

// fixAndAnnotate is Fix that records the problems in problemAnnotation.
func fixAndAnnotate(kind schema.GroupVersionKind, document []byte) []byte {
	fixed, problems := Fix(kind, document)
	if len(problems) == 0 {
		return fixed
	}
	text := encode(problems.ToAggregate().Error())
	return replaceAt(fixed, func(json.RawMessage) json.RawMessage { return text }, "metadata", "annotations", problemAnnotation)
}

// fixer finds bad values without knowing the type, by decoding documents that hold a single branch of the object.
type fixer struct {
	kind       schema.GroupVersionKind
	errorCount int
	problems   field.ErrorList
}

// fix returns a value that decodes. isolate puts a value at the path in an otherwise empty document.
func (f *fixer) fix(value json.RawMessage, path *field.Path, isolate func(json.RawMessage) json.RawMessage) json.RawMessage {
	if f.decodes(isolate(value)) {
		return value
	}
	var (
		members map[string]json.RawMessage
		items   []json.RawMessage
	)
	switch descend := f.errorCount < maxErrors; {
	case descend && json.Unmarshal(value, &members) == nil && f.decodes(isolate([]byte(`{}`))):
		for _, name := range slices.Sorted(maps.Keys(members)) {
			members[name] = f.fix(members[name], path.Child(name), func(member json.RawMessage) json.RawMessage {
				return isolate(encode(map[string]json.RawMessage{name: member}))
			})
		}
		return encode(members)
	case descend && json.Unmarshal(value, &items) == nil && f.decodes(isolate([]byte(`[]`))):
		for i := range items {
			items[i] = f.fix(items[i], path.Index(i), func(item json.RawMessage) json.RawMessage { return isolate(encode([]json.RawMessage{item})) })
		}
		return encode(items)
	case path == nil:
		// The document is not an object. The decoder reports that.
		return value
	}
	f.errorCount++
	if path.Root().String() != "status" && len(f.problems) < maxErrors {
		quoted := fmt.Sprintf("%.*s", maxQuotedBytes, strings.Trim(string(value), `"`))
		f.problems = append(f.problems, field.Invalid(path, quoted, "cannot be read"))
	}
	return zeros[max(0, slices.IndexFunc(zeros, func(zero json.RawMessage) bool { return f.decodes(isolate(zero)) }))]
}

func (f *fixer) decodes(document []byte) bool {
	object, err := kinds.New(f.kind)
	return err == nil && utiljson.Unmarshal(withoutHugeExponents(document), object) == nil
}

// BoundQuantities makes an object with a huge quantity fail to decode at once. It is for callers that handle decoding errors.
func BoundQuantities(document []byte) []byte {
	swapped := withoutHugeExponents(document)
	var head struct {
		metav1.TypeMeta
		Metadata json.RawMessage `json:"metadata"`
	}
	if bytes.Equal(swapped, document) || utiljson.Unmarshal(document, &head) != nil ||
		(&fixer{kind: head.GroupVersionKind()}).decodes(document) {
		return document
	}
	return replaceAt(swapped, func(json.RawMessage) json.RawMessage { return head.Metadata }, "metadata")
}

// withoutHugeExponents replaces each with text that is valid as a string but fails at once as a quantity.
func withoutHugeExponents(document []byte) []byte {
	for text := range bytes.SplitSeq(document, []byte(`"`)) {
		if len(text) > 0 && text[0] <= '9' && text[0] != ',' && hugeExponent.Match(bytes.TrimSpace(text)) {
			document = bytes.ReplaceAll(document, slices.Concat([]byte(`"`), text, []byte(`"`)), []byte(`"huge"`))
		}
	}
	return document
}

// replaceAt changes the value at a path of objects, which it makes if need be.
func replaceAt(document json.RawMessage, change func(json.RawMessage) json.RawMessage, path ...string) json.RawMessage {
	if len(path) == 0 {
		return change(document)
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(document, &members) != nil || members == nil {
		members = map[string]json.RawMessage{}
	}
	members[path[0]] = replaceAt(members[path[0]], change, path[1:]...)
	return encode(members)
}

func encode[T string | []json.RawMessage | map[string]json.RawMessage](value T) json.RawMessage {
	// The parts were decoded a moment ago, so they are valid.
	encoded, _ := json.Marshal(value)
	return encoded
}
