package manifests_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/manifests"
)

const (
	// tenantHead takes three lines.
	tenantHead = "apiVersion: capsule.clastix.io/v1beta2\nkind: Tenant\nmetadata: {name: oil}\n"
	widgetHead = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n"
)

func namespace(name string) string {
	return "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + name + "}\n"
}

func read(text string) ([]manifests.Document, error) {
	input, err := manifests.Read(manifests.Paths{Files: []string{"-"}, Stdin: strings.NewReader(text)})
	return input.Documents, err
}

func readOne(t *testing.T, text string) manifests.Document {
	t.Helper()
	documents, err := read(text)
	if err != nil || len(documents) != 1 {
		t.Fatalf("got %d documents and %v, want one", len(documents), err)
	}
	return documents[0]
}

func validObjects(t *testing.T, text string) []client.Object {
	t.Helper()
	documents, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	var objects []client.Object
	for _, document := range documents {
		if err := document.Err(); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, document.Object)
	}
	return objects
}

// wantError takes "" to mean no error.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v\nwant %q", err, want)
	}
}

// enter makes a folder of files the working directory. Content that starts with "-> " makes a link.
func enter(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if target, isLink := strings.CutPrefix(content, "-> "); err == nil && isLink {
			err = os.Symlink(target, name)
		} else if err == nil {
			err = os.WriteFile(name, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
