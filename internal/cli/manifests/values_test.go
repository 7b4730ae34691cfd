package manifests

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

func TestValuesMeanWhatTheyMeanToKubectl(t *testing.T) {
	for _, text := range []string{
		"yes", "No", "ON", "off", "y", "n", "yEs", "True", "'yes'", `"no"`, "!!str on", "!!bool yes", "|\n  yes", ">-\n  a\n  b",
		"", "~", "null", "Null", "nil",
		"010", "0o10", "08", "0x1F", "0b11", "1_000", "+1", "-0", "1.0", "1.10", "1e3", ".5", "1:30", "1.2.3", "!!float 3", "18446744073709551615",
		"2024-01-02", "2024-01-02T03:04:05Z", "!!binary aGk=", "!custom text", "<<", "=",
		"{on: 1, 010: 2, 1.5: 3, 2024-01-02: 4, '<<': 5}",
		"[&a {x: 1, z: 1}, {<<: *a, x: 2}, {x: 2, <<: *a}, {<<: [{x: 3}, *a]}]",
		"[&k name, {*k : 1}]",
	} {
		t.Run(text, func(t *testing.T) {
			document := []byte("value: " + text + "\n")
			sent, err := yaml.YAMLToJSON(document)
			var want any
			if err == nil {
				err = json.Unmarshal(sent, &want)
			}
			if err != nil {
				t.Fatal(err)
			}
			roots, err := parse(document)
			if err != nil {
				t.Fatal(err)
			}
			got, err := new(converter).convert(roots[0])
			if diff := cmp.Diff(want, got); diff != "" || err != nil {
				t.Error(diff, err)
			}
		})
	}
}
