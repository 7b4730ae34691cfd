package manifests_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/cli/manifests"
)

func TestPaths(t *testing.T) {
	type files = map[string]string
	for _, test := range []struct {
		name        string
		files       files
		paths       string
		want, fault string
	}{
		{"subfolders, in order", files{"d/b.yml": namespace("b"), "d/a/x.YAML": namespace("a"), "d/c.json": oilJSON}, "d",
			"d/a/x.YAML d/b.yml d/c.json", ""},
		{"a named file, whatever its ending", files{"ns.txt": namespace("a")}, "ns.txt", "ns.txt", ""},
		{"standard input, once", nil, "- -", "<stdin>", ""},
		{"a file named twice", files{"d/a.yaml": namespace("a")}, "d/a.yaml d ./d/a.yaml", "d/a.yaml", ""},
		{"a named hidden folder", files{".d/a.yaml": namespace("a")}, ".d", ".d/a.yaml", ""},
		{"links", files{"d/a.yaml": namespace("a"), "d/loop": "-> .", "d/self": "-> self", "d/more": "-> ../e", "e/b.yaml": namespace("b")},
			"d", "d/a.yaml d/more/b.yaml", ""},
		{"other files", files{
			"d/a.yaml":          namespace("a"),
			"d/README.md":       namespace("readme"),
			"d/a.yaml.orig":     namespace("backup"),
			"d/.git/b.yaml":     namespace("hidden"),
			"d/._a.yaml":        "\x00\x05",
			"d/values.yaml":     "kind: Deployment\nreplicas: 2\n",
			"d/Chart.yaml":      "apiVersion: v2\nname: tenants\n",
			"d/kubeconfig.yaml": "apiVersion: v1\nkind: Config\nclusters: []\n",
			"d/patch.json":      `[{"op": "remove", "path": "/spec"}]`,
			"d/empty.yaml":      "",
		}, "d", "d/a.yaml", ""},
		{"an empty folder", files{"d/.gitkeep": ""}, "d", "", ""},
		{"an empty List", files{"d/a.yaml": "{apiVersion: v1, kind: List, items: []}"}, "d d/a.yaml", "", ""},

		{"a missing path", nil, "gone", "", "gone: no such file or directory"},
		{"a dangling link", files{"d/a.yaml": "-> gone"}, "d", "", "d/a.yaml: no such file or directory"},
		{"a folder without manifests", files{"d/README.md": "Hello"}, "d", "", "d: the folder has files, but no manifest"},
		{"a named file without manifests", files{"values.yaml": "replicas: 2\n"}, "values.yaml", "", "values.yaml: no manifest found"},
		{"a named file that is broken", files{"values.yaml": "a: 1\na: 2\n"}, "values.yaml", "", "values.yaml:2: duplicate key"},
		{"a broken manifest in a folder", files{"d/a.yaml": namespace("a") + "spec: [\n"}, "d", "", "d/a.yaml:4: invalid YAML"},
		{"another broken file in a folder", files{"d/a.yaml": namespace("a"), "d/b.yaml": "a: [\n"}, "d", "d/a.yaml", ""},
		{"an alias bomb in a folder", files{"d/b.yaml": aliasBomb(20)}, "d", "", "d/b.yaml:1: aliases expand"},
		{"an alias bomb in a kustomization", files{"d/b.yaml": aliasBomb(20), "d/kustomization.yaml": "resources: [b.yaml]"}, "d", "", "d/b.yaml:1: aliases expand"},
		{"a built-in kind without metadata", files{"d/a.yaml": "{apiVersion: v1, kind: Pod, metdata: {}}"}, "d", "d/a.yaml", ""},
		{"half a manifest in a folder", files{"d/a.yaml": "kind: Tenant\nspec: {}\n", "d/b.yaml": namespace("b")}, "d", "",
			"d/a.yaml:1: the object of kind \"Tenant\" has no apiVersion"},
	} {
		t.Run(test.name, func(t *testing.T) {
			enter(t, test.files)
			input, err := manifests.Read(manifests.Paths{Files: strings.Fields(test.paths), Stdin: strings.NewReader(namespace("piped"))})
			wantError(t, err, test.fault)
			var got []string
			for _, document := range input.Documents {
				got = append(got, document.File)
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("read %q, want %q", got, test.want)
			}
		})
	}
}

func aliasBomb(levels int) string {
	text := widgetHead + "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	return text
}

func TestLimits(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) }
	nestedJSON := func(levels int) string {
		return `{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {}, "a": ` + nested(levels) + "}"
	}
	ofSize := func(size int) string { return oilJSON + strings.Repeat(" ", size-len(oilJSON)) }
	repeated := func(times int) string {
		return widgetHead + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", times) + "]\n"
	}
	for _, test := range []struct{ name, text, want string }{
		{"size at the limit", ofSize(manifests.MaxFileBytes), ""},
		{"size past the limit", ofSize(manifests.MaxFileBytes + 1), "<stdin>: larger than the limit of 16 MiB"},
		{"depth at the limit", widgetHead + "a: " + nested(manifests.MaxDepth), ""},
		{"depth past the limit", widgetHead + "a: " + nested(manifests.MaxDepth+1),
			"<stdin>:1: the document is nested deeper than the limit of 100"},
		{"depth past the parser's limit", widgetHead + "a: " + nested(1_000_000), "<stdin>:4: invalid YAML: exceeded max depth"},
		{"depth through aliases", widgetHead + "a: &a " + nested(manifests.MaxDepth) + "\nb: [*a]", "nested deeper than the limit of 100"},
		{"JSON depth at the limit", nestedJSON(manifests.MaxDepth), ""},
		{"JSON depth past the limit", nestedJSON(manifests.MaxDepth + 1), "<stdin>:1: the document is nested deeper than the limit of 100"},
		{"JSON depth past the parser's limit", nestedJSON(1_000_000), "exceeded max depth"},
		{"many aliases", aliasBomb(2), ""},
		{"alias bomb", aliasBomb(20), "<stdin>:1: aliases expand to more than the limit of 16 MiB"},
		{"small bombs in many documents", strings.Repeat(aliasBomb(2)+"---\n", 1200), "aliases expand to more than the limit"},
		{"a long text repeated", repeated(15), ""},
		{"a long text repeated too often", repeated(17), "<stdin>:1: aliases expand to more than the limit of 16 MiB"},
		{"a long text merged too often",
			widgetHead + "a: &a {x: " + strings.Repeat("x", 1<<20) + "}\nb: [" + strings.Repeat("{<<: *a},", 17) + "]",
			"aliases expand to more than the limit"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := read(test.text)
			wantError(t, err, test.want)
		})
	}
}

func TestLimitOnAllFiles(t *testing.T) {
	files := map[string]string{"one-more.yaml": namespace("a")}
	full := oilJSON + strings.Repeat(" ", manifests.MaxFileBytes-len(oilJSON))
	for i := range manifests.MaxTotalBytes / manifests.MaxFileBytes {
		files[fmt.Sprintf("d/%d.json", i)] = full
	}
	enter(t, files)
	// The error names the last file, so those before it were within the limit.
	_, err := manifests.Read(manifests.Paths{Files: []string{"d", "one-more.yaml"}})
	wantError(t, err, "one-more.yaml: the files together are larger than the limit of 128 MiB")
}
