package manifests_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/tenure-project/tenure/internal/cli/manifests"
)

const (
	oil = `apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: oil
spec:
  owners:
  - kind: User
    name: zoë/😀
`
	gas = `apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: gas
spec:
  owners:
  - kind: User
    name: zoë/😀
`
	clean = oil + "---\n" + gas

	typeJSON = `"apiVersion": "capsule.clastix.io/v1beta2", "kind": "Tenant", `
	specJSON = `"spec": {"owners": [{"kind": "User", "name": "zo\u00eb\/\ud83d\ude00"}]}}`
	listJSON = `{"apiVersion": "v1", "kind": "List", "items": [`
	oilJSON  = `{` + typeJSON + `"metadata": {"name": "oil"}, ` + specJSON
	gasJSON  = `{` + typeJSON + `"metadata": {"name": "gas"}, ` + specJSON
)

func inUTF16(order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	encoded, err := unicode.UTF16(order, mark).NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return encoded
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

var savedForms = map[string]string{
	"comments and empty documents": "# Tenants\n---\n---\n" + oil + "--- # next\n# nothing\n---\nnull\n---\n" + gas + "...\n---\n",
	"CRLF":                         crlf(clean),
	"no last newline":              strings.TrimSpace(clean),
	"last line of 4096 bytes":      strings.TrimSpace(clean) + strings.Repeat(" ", 4096-len("    name: zoë/😀")),
	"byte-order mark":              "\ufeff" + clean,
	"joined files with marks":      "\ufeff" + oil + "---\n\ufeff" + gas,
	"UTF-16 from PowerShell":       inUTF16(unicode.LittleEndian, unicode.UseBOM, crlf(clean)),
	"UTF-16, big-endian":           inUTF16(unicode.BigEndian, unicode.UseBOM, clean),
	"JSON stream":                  oilJSON + gasJSON,
	"JSON and flow YAML with marks": "\ufeff" + oilJSON + "\n---\n\ufeff{" + typeJSON +
		"metadata: {name: gas},\nspec: {owners: [{kind: User, name: zoë/😀}]}}",
	"JSON with tabs and a mark": "\ufeff\t" + oilJSON + "\r\n\t" + gasJSON + "\r\n",
	"JSON between separators":   strings.ReplaceAll(oilJSON+"\n---\n"+gasJSON, `zo\u00eb\/\ud83d\ude00`, "zoë/😀"),
	"List":                      listJSON + oilJSON + "," + gasJSON + "]}",
	"List in a List":            listJSON + listJSON + oilJSON + "]}," + gasJSON + "]}",
	"list of any kind":          strings.Replace(listJSON, "List", "list", 1) + oilJSON + "," + gasJSON + "]}",
	"typed list": `{"apiVersion": "capsule.clastix.io/v1beta2", "kind": "TenantList", "items": [` +
		strings.ReplaceAll(oilJSON+","+gasJSON, typeJSON, "") + "]}",
	"with an empty List":   clean + "---\n{apiVersion: v1, kind: List, items: []}\n",
	"with a kustomization": clean + "---\n{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, metadata: {name: k}}\n",
	"with status":          clean + "status: {state: Elsewhere, fromAnotherRelease: 1}\n",
	"namespace from kustomize, and nulls": strings.ReplaceAll(clean, "metadata:\n",
		"metadata:\n  namespace: x\n  creationTimestamp: null\n") +
		"  nodeSelector:\n",
	"anchors and merges": `apiVersion: v1
kind: List
items:
- &oil
  apiVersion: capsule.clastix.io/v1beta2
  kind: Tenant
  metadata: {name: oil}
  spec: {owners: [&zoe {kind: User, name: zoë/😀}]}
- <<: *oil
  metadata: {name: gas}
  spec: {owners: [{<<: [*zoe, {kind: Group}]}]}
`,
}

func TestEverySavedFormGivesTheCleanResult(t *testing.T) {
	want := validObjects(t, clean)
	if len(want) != 2 {
		t.Fatalf("the clean file has %d objects", len(want))
	}
	for name, text := range savedForms {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, validObjects(t, text)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// inDocument starts the message for an error to which the parser gives no line.
const inDocument = "invalid YAML in the document that starts here: "

var unreadableForms = []struct{ name, text, want string }{
	{"nothing", "", "<stdin>: no manifest found"},
	{"prose", "Hello.\n", "<stdin>: no manifest found"},
	{"tab", oil + "\tclusterRoles: []\n",
		":9: invalid YAML: found a tab character that violates indentation; line 9 is indented with a tab"},
	{"indentation", clean + "   clusterRoles: []\n  cordoned: true\n", "<stdin>:18: invalid YAML: did not find expected key"},
	{"indentation, with CRLF", crlf("---\n" + clean + "   a: []\n  b: true\n"), "<stdin>:19: invalid YAML: did not find expected key"},
	{"second colon", clean + "  a: b: c\n  d: e\n", "<stdin>:18: invalid YAML: mapping values are not allowed"},
	{"open quote", tenantHead + "a: 'b\nc: d\n", "<stdin>:5: invalid YAML: found unexpected end of stream"},
	{"no-break space", strings.Replace(oil, ": ", ":\u00a0", 1), "; line 1 has a no-break space"},
	{"Markdown fence", "```yaml\n" + oil + "```\n", "; line 1 is a Markdown fence"},
	{"comment before JSON", "// Oil\n" + oilJSON, "; line 1 starts with //"},
	{"text after a separator", oil + "--- gas\n" + gas, "<stdin>:9: invalid Yaml document separator: gas; only a comment may follow"},
	{"cut-off JSON", "{\n\"kind\": \"Tenant\",\n\"spec\": {", "<stdin>:3: invalid JSON: unexpected EOF"},
	{"JSON without a comma", "{\n\"kind\": \"Tenant\"\n\"spec\": {}}", "<stdin>:3: invalid JSON"},
	{"broken JSON late in a stream", oilJSON + "\n" + gasJSON + "\n{\"a\" 1\n]", "<stdin>:3: invalid JSON"},
	{"bare list", "[{" + typeJSON + "}]", "<stdin>:1: a bare list of objects is not a manifest"},
	{"Latin-1", tenantHead + "# zo\xeb\n", "<stdin>:4: the text is not UTF-8; save the file as UTF-8"},
	{"Latin-1 in JSON after a mark", "\ufeff{\n\"name\": \"zo\xeb\"}", "<stdin>:2: the text is not UTF-8"},
	{"UTF-16 without a mark", inUTF16(unicode.LittleEndian, unicode.IgnoreBOM, tenantHead),
		"line 1 has a NUL byte; save the file as UTF-8"},
	{"control character", tenantHead + "# \x1b[2J\n", "; line 4 has a control character"},
	{"mark before a separator", oil + "\ufeff---\n" + gas, "; line 9 has a byte-order mark"},
	{"mark after a first separator", "---\n\ufeff" + oil, "has no apiVersion; line 2 has a byte-order mark"},
	{"template value", tenantHead + "spec: {{ .Values.spec }}\n", "; line 4 has {{: if this is a template, render it first"},
	{"template action", "{{- if .Values.on }}\n" + oil, "; line 1 has {{: if this is a template, render it first"},
	{"list as a key", widgetHead + "[a]: b\n", "<stdin>:1: " + inDocument + "invalid map key"},
	{"anchor of another document", widgetHead + "a: &x {}\n---\n" + tenantHead + "spec: *x\n", ":6: " + inDocument + "unknown anchor 'x'"},
	{"anchor in itself", widgetHead + "a: &x [*x]\n", "<stdin>:1: " + inDocument + "anchor 'x' value contains itself"},
	{"merge of a scalar", widgetHead + "<<: 1\n", "<stdin>:1: " + inDocument + "map merge requires map"},
	{"infinity", widgetHead + "a: .inf\n", "<stdin>:1: " + inDocument + "json: unsupported value: +Inf"},
	{"false tag", widgetHead + "a: !!int many\n", "<stdin>:1: " + inDocument + "cannot decode !!str `many` as a !!int"},
	{"no apiVersion", "kind: Tenant\nspec: {}\n", `<stdin>:1: the object of kind "Tenant" has no apiVersion`},
	{"no apiVersion in another kind", "kind: Pod\nmetadata: {name: p}\n", `<stdin>:1: the object of kind "Pod" has no apiVersion`},
	{"no kind", "apiVersion: capsule.clastix.io/v1beta2\nKind: Tenant\n",
		`:1: the object of apiVersion "capsule.clastix.io/v1beta2" has no kind`},
	{"malformed apiVersion", "kind: Tenant\napiVersion: a/b/c\nmetadata: {}\n", `<stdin>:2: apiVersion "a/b/c" is not of the form`},
	{"fragment among manifests", tenantHead + "---\nspec: {}\n", "<stdin>:5: expected an object with apiVersion and kind"},
	{"List without items", "apiVersion: v1\nkind: List\nitem: []\n", "<stdin>:1: a List needs a list of items"},
	{"List of a scalar", "apiVersion: v1\nkind: List\nitems:\n- oil\n", "<stdin>:4: expected an object"},

	// kubectl's decoder accepts these, and loses a part of each.
	{"duplicate key", tenantHead + "spec: {}\nspec: {}\n", `<stdin>:5: duplicate key "spec"`},
	{"duplicate key in a list", oil + "    name: bob\n", `<stdin>:9: duplicate key "spec.owners[0].name"`},
	{"duplicate key, spelled otherwise", widgetHead + "a:\n  yes: 1\n  'true': 2\n", `<stdin>:6: duplicate key "a.true"`},
	{"duplicate key beside a merge", widgetHead + "a: &a {x: 1}\nb:\n  <<: *a\n  x: 2\n  x: 3\n", `<stdin>:8: duplicate key "b.x"`},
	{"duplicate key in JSON", oilJSON + "\n{\"a\": [{\n\"x\": 1,\n\"x\": 2}]}", `<stdin>:4: duplicate key "a[0].x"`},
	{"missing separator", oil + gas, `<stdin>:9: duplicate key "apiVersion"; is a --- missing`},
	{"end marker for a separator", oil + "...\n" + gas,
		"<stdin>:10: invalid YAML: did not find expected <document start>; is a --- missing"},
	{"JSON stream after a comment", "# Two\n{\"a\": 1}\n{\"b\": 2}\n", "<stdin>:3: invalid YAML: did not find expected <document start>"},
	{"indented start", "  " + strings.ReplaceAll(tenantHead, "\n", "\n  ") + "\nspec: {}\n",
		"<stdin>:5: invalid YAML: did not find expected <doc"},
	{"lines that end in CR", strings.ReplaceAll(clean, "\n", "\r"), "<stdin>:1: invalid YAML in the document that starts here: kubectl would ignore the documents after this one"},
}

func TestWhatCannotBeReadNamesFileLineAndCause(t *testing.T) {
	for _, test := range unreadableForms {
		t.Run(test.name, func(t *testing.T) {
			_, err := read(test.text)
			wantError(t, err, test.want)
		})
	}
}

func TestLines(t *testing.T) {
	document := readOne(t, `# A comment
---
apiVersion: example.com/v1
kind: Widget
metadata:
  name: w
  labels:
    a: "1"
    a.b/c: "2"
base: &base
  shared: 1
spec:
  <<: *base
  owners:
  - name: alice
  - kind: User
    name: bob
`)
	for path, want := range map[string]int{
		"":                       3,
		"absent":                 3,
		"metadata.labels[a]":     8,
		"metadata.labels[a.b/c]": 9,
		"metadata.labels.a.b/c":  9,
		"spec.shared":            11,
		"spec.owners[1].name":    17,
		"spec.owners[1].absent":  16,
		"spec.owners[2]":         14,
		"spec.ownership":         12,
	} {
		if got := lineOf(document, path); got != want {
			t.Errorf("%q is on line %d, want %d", path, got, want)
		}
	}

	documents, err := read(oilJSON + "\n\n" + strings.ReplaceAll(gasJSON, `, "`, ",\n\""))
	if err != nil {
		t.Fatal(err)
	}
	if second := documents[1]; second.File != manifests.Stdin || second.Line != 3 || lineOf(second, "spec.owners[0].name") != 7 {
		t.Errorf("the second JSON object is at %s:%d, its owner's name on line %d", second.File, second.Line,
			lineOf(second, "spec.owners[0].name"))
	}

	documents, err = read(crlf(oil + "---\n\n# A list\napiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(gas, "\n", "\n  ")))
	if err != nil {
		t.Fatal(err)
	}
	if item := documents[1]; item.Line != 15 || lineOf(item, "spec.owners[0].name") != 22 {
		t.Errorf("the item is on line %d, and its owner's name on line %d", item.Line, lineOf(item, "spec.owners[0].name"))
	}
}

func lineOf(document manifests.Document, path string) int {
	_, line := document.Locate(path)
	return line
}
