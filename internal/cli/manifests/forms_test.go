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

var savedForms = map[string]string{
	"comments and empty documents": "# Tenants\n---\n---\n" + oil + "--- # next\n# nothing\n---\nnull\n---\n" + gas + "...\n---\n",
	"CRLF":                         strings.ReplaceAll(clean, "\n", "\r\n"),
	"no last newline":              strings.TrimSpace(clean),
	"byte-order mark":              "\ufeff" + clean,
	"joined files with marks":      "\ufeff" + oil + "---\n\ufeff" + gas,
	"UTF-16 from PowerShell":       inUTF16(unicode.LittleEndian, unicode.UseBOM, strings.ReplaceAll(clean, "\n", "\r\n")),
	"UTF-16, big-endian":           inUTF16(unicode.BigEndian, unicode.UseBOM, clean),
	"JSON stream":                  oilJSON + gasJSON,
	"JSON with tabs and a mark":    "\ufeff\t" + oilJSON + "\r\n\t" + gasJSON + "\r\n",
	"JSON between separators":      strings.ReplaceAll(oilJSON+"\n---\n"+gasJSON, `zo\u00eb\/\ud83d\ude00`, "zoë/😀"),
	"List":                         `{"apiVersion": "v1", "kind": "List", "items": [` + oilJSON + "," + gasJSON + "]}",
	"List in a List":               `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "List", "items": [` + oilJSON + "]}," + gasJSON + "]}",
	"typed list": `{"apiVersion": "capsule.clastix.io/v1beta2", "kind": "TenantList", "items": [` +
		strings.ReplaceAll(oilJSON+","+gasJSON, typeJSON, "") + "]}",
	"with an empty List":   clean + "---\n{apiVersion: v1, kind: List, items: []}\n",
	"with a kustomization": clean + "---\n{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, metadata: {name: k}}\n",
	"with status":          clean + "status: {state: Elsewhere, fromAnotherRelease: 1}\n",
	"namespace from kustomize, and nulls": strings.ReplaceAll(clean, "metadata:\n", "metadata:\n  namespace: x\n  creationTimestamp: null\n") +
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

var unreadableForms = []struct{ name, text, want string }{
	{"nothing", "", "<stdin>: no manifest found"},
	{"prose", "Hello.\n", "<stdin>: no manifest found"},
	{"tab", oil + "\tclusterRoles: []\n", "<stdin>:9: invalid YAML: found a tab character that violates indentation; line 9 is indented with a tab"},
	{"indentation", clean + "   clusterRoles: []\n  cordoned: true\n", "<stdin>:18: invalid YAML: did not find expected key"},
	{"open quote", tenantHead + "a: 'b\nc: d\n", "<stdin>:4: invalid YAML: found unexpected end of stream"},
	{"no-break space", strings.Replace(oil, ": ", ":\u00a0", 1), "; line 1 has a no-break space"},
	{"Markdown fence", "```yaml\n" + oil + "```\n", "<stdin>:1: invalid YAML: found character that cannot start any token; line 1 is a Markdown fence"},
	{"comment before JSON", "// Oil\n" + oilJSON, "; line 1 starts with //"},
	{"duplicate key", tenantHead + "spec: {}\nspec: {}\n", `<stdin>:5: duplicate key "spec", first given on line 4`},
	{"duplicate key, spelled otherwise", widgetHead + "a:\n  yes: 1\n  'true': 2\n", `<stdin>:6: duplicate key "true"`},
	{"duplicate key in JSON", "{\"kind\": \"a\",\n\"x\": 1,\n\"x\": 2}", `<stdin>:3: duplicate key "x", first given on line 2`},
	{"missing separator", oil + gas, "<stdin>:9: duplicate key \"apiVersion\", first given on line 1; is a --- missing"},
	{"cut-off JSON", "{\n\"kind\": \"Tenant\",\n\"spec\": {", "<stdin>:3: invalid JSON: unexpected EOF"},
	{"JSON without a comma", "{\n\"kind\": \"Tenant\"\n\"spec\": {}}", "<stdin>:3: invalid JSON"},
	{"bare list", "[" + oilJSON + "]", "<stdin>:1: a bare list of objects is not a manifest"},
	{"Latin-1", tenantHead + "# zo\xeb\n", "<stdin>:4: byte 0xEB is not text; save the file as UTF-8"},
	{"UTF-16 without a mark", inUTF16(unicode.LittleEndian, unicode.IgnoreBOM, clean), "<stdin>:1: byte 0x00 is not text"},
	{"control character", tenantHead + "# \x1b[2J\n", "<stdin>:4: the control character U+001B"},
	{"template value", tenantHead + "spec: {{ .Values.spec }}\n", "<stdin>:4: a key must be text, not a mapping; if this is a template"},
	{"template action", "{{- if .Values.on }}\n" + oil, "if this is a template, render it first"},
	{"list as a key", widgetHead + "[a]: b\n", "<stdin>:4: a key must be text"},
	{"unknown anchor", tenantHead + "spec: *gone\n", "<stdin>:4: invalid YAML: unknown anchor 'gone'"},
	{"anchor of another document", widgetHead + "a: &x {}\n---\n" + tenantHead + "spec: *x\n", `<stdin>:9: the anchor "x" is in an earlier document`},
	{"anchor in itself", widgetHead + "a: &x [*x]\n", `<stdin>:4: the anchor "x" contains itself`},
	{"merge of a scalar", widgetHead + "<<: 1\n", "<stdin>:4: << takes a mapping"},
	{"infinity", widgetHead + "a: .inf\n", "<stdin>:4: .inf is not a number"},
	{"false tag", widgetHead + "a: !!int many\n", `<stdin>:4: "many" is not a valid !!int`},
	{"no apiVersion", "kind: Tenant\nmetadata: {name: oil}\n", `<stdin>:1: the object of kind "Tenant" has no apiVersion`},
	{"no kind", "apiVersion: capsule.clastix.io/v1beta2\nKind: Tenant\n", "<stdin>:1: the object of apiVersion \"capsule.clastix.io/v1beta2\" has no kind"},
	{"malformed apiVersion", "kind: Tenant\napiVersion: a/b/c\nmetadata: {}\n", `<stdin>:2: apiVersion "a/b/c" is not of the form`},
	{"fragment among manifests", tenantHead + "---\nspec: {}\n", "<stdin>:5: expected an object with apiVersion and kind"},
	{"List without items", "apiVersion: v1\nkind: List\nitem: []\n", "<stdin>:1: a List needs a list of items"},
	{"List of a scalar", "apiVersion: v1\nkind: List\nitems:\n- oil\n", "<stdin>:4: expected an object"},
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
		if got := document.LineOf(path); got != want {
			t.Errorf("%q is on line %d, want %d", path, got, want)
		}
	}

	documents, err := read(oilJSON + "\n\n" + strings.ReplaceAll(gasJSON, `, "`, ",\n\""))
	if err != nil {
		t.Fatal(err)
	}
	if second := documents[1]; second.File != manifests.Stdin || second.Line != 3 || second.LineOf("spec.owners[0].name") != 7 {
		t.Errorf("the second JSON object is at %s:%d, and its owner's name on line %d", second.File, second.Line, second.LineOf("spec.owners[0].name"))
	}
}
