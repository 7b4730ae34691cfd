package replication

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAListIsDecodedItemByItemAndOnlyWhileThereIsRoom(t *testing.T) {
	const item = `{"metadata":{"name":"a"},"kind2":{"items":[{}]}}`
	for list, want := range map[string]string{
		`{"kind":"SecretList","apiVersion":"v1","metadata":{"kind":"no"},"items":[` + item + `,` + item + `]}`: "v1 Secret a, v1 Secret a, ",
		`{"apiVersion":"x/v1","items":[{"apiVersion":"x/v1","kind":"Own"}],"kind":"Others","itemsToo":[{}]}`:   "x/v1 Own , ",
		`{"kind":"SecretList","items":null}`:       "",
		`{"items":[` + item:                        "reading a list",
		`{"items":[` + strings.Repeat(item+",", 5): "select fewer",
	} {
		var found answer
		err := found.decode(io.MultiReader(strings.NewReader(list), iotest.ErrReader(io.ErrClosedPipe)), 4000)
		got := ""
		for _, object := range found.objects {
			got += fmt.Sprintf("%s %s %s, ", object.GetAPIVersion(), object.GetKind(), object.GetName())
		}
		if err == nil && got != want || err != nil && (want == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q and %v, want %q", list, got, err, want)
		}
	}
}
