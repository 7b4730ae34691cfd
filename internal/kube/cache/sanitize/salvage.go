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
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

const (
	// mark is no valid key, so the API server never stores it: it cannot be forged, nor a marked object written back.
	mark = "tenure: unreadable"
	// maxFaults bounds the work that one object can cause. What lies beyond is replaced in larger pieces.
	maxFaults      = 64
	maxQuotedBytes = 64
)

var (
	kinds  = scheme.New()
	groups = []string{v1beta2.GroupVersion.Group, v1alpha1.GroupVersion.Group}
	// zeros are tried in turn: a number or quantity, a duration, a time, anything.
	zeros = []json.RawMessage{[]byte(`0`), []byte(`"0"`), []byte(`"1970-01-01T00:00:00Z"`), []byte(`null`)}
	// hugeExponent would take minutes and gigabytes to parse or compare as a quantity.
	hugeExponent = regexp.MustCompile(`^[+-]?[0-9.]+[eE][+-]?0*[1-9][0-9]{3,}$`)
)

// Problem says why an object could not be read whole, or is empty.
func Problem(object metav1.Object) string { return object.GetAnnotations()[mark] }

// Fix returns an object of Tenure's kinds with its unreadable values zeroed, and names those outside its status,
// which is Tenure's to write anew. Any other kind, and what needs no mending, is returned as it is.
func Fix(kind schema.GroupVersionKind, document []byte) ([]byte, field.ErrorList) {
	if len(document) == 0 || !slices.Contains(groups, kind.Group) || !kinds.Recognizes(kind) {
		return document, nil
	}
	m := &mender{kind: kind}
	mended := m.mend(document, nil, func(value json.RawMessage) json.RawMessage { return value })
	return mended, m.problems
}

// mendAndMark is Fix for what the API server sent.
func mendAndMark(kind schema.GroupVersionKind, document []byte) []byte {
	mended, problems := Fix(kind, document)
	if len(problems) == 0 {
		return mended
	}
	text := encode(problems.ToAggregate().Error())
	return replaceAt(mended, func(json.RawMessage) json.RawMessage { return text }, "metadata", "annotations", mark)
}

// mender finds faults without knowing the type, by decoding documents that hold a single branch of the object.
type mender struct {
	kind     schema.GroupVersionKind
	faults   int
	problems field.ErrorList
}

// mend returns a readable value. alone puts a value at the path, in an otherwise empty document.
func (m *mender) mend(value json.RawMessage, path *field.Path, alone func(json.RawMessage) json.RawMessage) json.RawMessage {
	if m.reads(alone(value)) {
		return value
	}
	var (
		members map[string]json.RawMessage
		items   []json.RawMessage
	)
	switch descend := m.faults < maxFaults; {
	case descend && json.Unmarshal(value, &members) == nil && m.reads(alone([]byte(`{}`))):
		for _, name := range slices.Sorted(maps.Keys(members)) {
			members[name] = m.mend(members[name], path.Child(name), func(member json.RawMessage) json.RawMessage {
				return alone(encode(map[string]json.RawMessage{name: member}))
			})
		}
		return encode(members)
	case descend && json.Unmarshal(value, &items) == nil && m.reads(alone([]byte(`[]`))):
		for i := range items {
			items[i] = m.mend(items[i], path.Index(i), func(item json.RawMessage) json.RawMessage { return alone(encode([]json.RawMessage{item})) })
		}
		return encode(items)
	case path == nil:
		// It is not an object at all, which is for the decoder to say.
		return value
	}
	if m.faults++; path.Root().String() != "status" && len(m.problems) < maxFaults {
		m.problems = append(m.problems, field.Invalid(path, fmt.Sprintf("%.*s", maxQuotedBytes, strings.Trim(string(value), `"`)), "cannot be read"))
	}
	return zeros[max(0, slices.IndexFunc(zeros, func(zero json.RawMessage) bool { return m.reads(alone(zero)) }))]
}

func (m *mender) reads(document []byte) bool {
	object, err := kinds.New(m.kind)
	return err == nil && utiljson.Unmarshal(withoutHugeExponents(document), object) == nil
}

// BoundQuantities is for those who handle a failure to decode by themselves. It makes an object with a huge quantity fail at once.
func BoundQuantities(document []byte) []byte {
	swapped := withoutHugeExponents(document)
	var head struct {
		metav1.TypeMeta
		Metadata json.RawMessage `json:"metadata"`
	}
	if bytes.Equal(swapped, document) || utiljson.Unmarshal(document, &head) != nil || (&mender{kind: head.GroupVersionKind()}).reads(document) {
		return document
	}
	return replaceAt(swapped, func(json.RawMessage) json.RawMessage { return head.Metadata }, "metadata")
}

// withoutHugeExponents swaps each for text that a string takes as readily, and a quantity refuses at once.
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
