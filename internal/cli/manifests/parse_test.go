package manifests

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// valuesOfKubectl returns the documents that are not empty, as kubectl's decoder reads them.
func valuesOfKubectl(t *testing.T, text string) (values []any) {
	t.Helper()
	decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
	for {
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return values
		}
		var value any
		if err == nil && len(raw) > 0 {
			err = utiljson.Unmarshal(raw, &value)
		}
		if err != nil {
			t.Fatal(err)
		}
		if value != nil {
			values = append(values, value)
		}
	}
}

func TestValuesAreThoseOfKubectlsDecoder(t *testing.T) {
	for _, text := range []string{
		"a: [yes, No, ON, y, 'yes', !!str on, ~, 010, 0o10, 1_000, 1.0, 1e3, 1:30, 2024-01-02, !!binary aGk=, 18446744073709551615]",
		"{on: 1, 010: 2, 1.5: 3, 2024-01-02: 4, '<<': 5}",
		"a: [&a {x: 1, z: 1}, {<<: *a, x: 2}, {x: 2, <<: *a}, {<<: [{x: 3}, *a]}]",
		"a: |\r\n  b\r\n  c\r\n---\r\nd: >-\r\n  e\r\n  f",
		"\"a\": 1\nb: 2\n",
		"---\n---\na: 1\n...\n--- # b\n\ufeffb: 2\n",
		`{"a": "\ud83d\ude00\/"} {"b": 9007199254740993}{"c": 1.5}`,
		"{\"a\": 1}\n---\n{\"b\": 2,}\n---\nc: 3\n",
		"{\"a\": 1}\nb: 2\n",
	} {
		t.Run(text, func(t *testing.T) {
			documents, err := (&parser{names: map[string]string{}}).parse([]byte(text))
			var got []any
			for _, document := range documents {
				if document.value != nil {
					got = append(got, document.value)
				}
			}
			if diff := cmp.Diff(valuesOfKubectl(t, text), got); diff != "" || err != nil {
				t.Error(diff, err)
			}
		})
	}
}
