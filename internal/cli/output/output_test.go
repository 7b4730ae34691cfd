package output_test

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/internal/cli/output"
)

func TestSafeSpellsOutOnlyWhatIsNotText(t *testing.T) {
	for text, want := range map[string]string{
		"zoë 山田 <a&b>":    "zoë 山田 <a&b>",
		"a\x1b[2J\r\n\tb": `a\x1b[2J\r\n\tb`,
		"\u009b\u202e":    `\u009b\u202e`,
		"a\u200b\u2028":   `a\u200b\u2028`,
		"\xff":            `\ufffd`,
	} {
		if got := output.Safe(text); got != want {
			t.Errorf("Safe(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCSVDisarmsFormulasAndNothingElse(t *testing.T) {
	for cell, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "\u00a0=1": "'\u00a0=1", "-1": "'-1", "@a": "'@a", "＝1": "'＝1", "\t=1": `\t=1`, "a;=1": "a;'=1",
		"a=1": "a=1", "a@b.example": "a@b.example", `a,"b"`: `a,"b"`,
	} {
		table := output.Table{Header: []string{"name"}, Rows: [][]string{{cell}}}
		records, err := csv.NewReader(strings.NewReader(table.CSV())).ReadAll()
		if err != nil || len(records) != 2 || records[1][0] != want {
			t.Errorf("%q is read back as %q, %v; want %q", cell, records, err, want)
		}
	}
}

func TestCodeCannotBeLeft(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "@team <b>": "`@team <b>`", "a|b": "`a\\|b`", `a\|b`: "`a\\x5c\\|b`", "a\nb": "`a\\nb`",
		"`a``": "``` `a`` ```", `a\`: "` a\\ `",
	} {
		if got := output.Code(text); got != want {
			t.Errorf("Code(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzJSONKeepsANameAndShowsOnlyText(f *testing.F) {
	for _, name := range []string{"zoë", "\x1b\x7f\u009b", "\u202e\\", "\U000e0041"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		name = strings.ToValidUTF8(name, "")
		var out strings.Builder
		var back string
		if err := output.JSON(&out, name); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != name {
			t.Errorf("%q is read back as %q, %v", name, back, err)
		}
		if strings.ContainsFunc(strings.TrimSuffix(out.String(), "\n"), func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Errorf("%q has more than text", out.String())
		}
	})
}

func TestYAMLCarriesAnyName(t *testing.T) {
	for _, name := range []string{"a\x01b", "a\x7fb", "a\u0085b", "a\u009bb", "a\u202eb", "a\ufffeb", "a\U000e0001b", "a\U0001f600b", "yes"} {
		var out strings.Builder
		var got map[string]string
		err := output.YAML(&out, map[string]string{"name": name})
		if err == nil {
			err = yaml.Unmarshal([]byte(out.String()), &got)
		}
		if err != nil || got["name"] != name || strings.ContainsFunc(strings.TrimSpace(out.String()), unicode.IsControl) {
			t.Errorf("%q: got %q and %v", name, out.String(), err)
		}
	}
}
