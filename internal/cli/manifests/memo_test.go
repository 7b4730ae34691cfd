package manifests_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenure-project/tenure/internal/cli/manifests"
)

func TestAMemoSharesObjectsAndKeepsPlacesAndOrder(t *testing.T) {
	folders := []string{t.TempDir(), t.TempDir()}
	names := [][]string{{"same", "old"}, {"same", "new"}}
	var memo manifests.Memo
	var read [][]manifests.Document
	for i, folder := range folders {
		for j, name := range names[i] {
			manifest := "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
			if err := os.WriteFile(filepath.Join(folder, fmt.Sprint(j, ".yaml")), []byte(manifest), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		memo.Prepare(folder)
		documents, err := memo.Read([]string{folder}, nil)
		if err != nil || len(documents) != len(names[i]) {
			t.Fatalf("got %d documents: %v", len(documents), err)
		}
		for j, document := range documents {
			if document.Object.GetName() != names[i][j] || filepath.Dir(document.File) != folder {
				t.Errorf("document %d of %s is %s from %s", j, folder, document.Object.GetName(), document.File)
			}
		}
		read = append(read, documents)
	}
	if read[0][0].Object != read[1][0].Object {
		t.Error("equal files were decoded twice")
	}
}
