package rulestatus

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// vanishing lists one object a page, and has lost or broken some by the time that they are patched.
type vanishing struct {
	metadata.ResourceInterface
	names   []string
	applied []types.UID
}

func (v *vanishing) List(_ context.Context, options metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	i := max(0, slices.Index(v.names, options.Continue))
	page := &metav1.PartialObjectMetadataList{Items: []metav1.PartialObjectMetadata{{ObjectMeta: metav1.ObjectMeta{Name: v.names[i], UID: types.UID(v.names[i])}}}}
	if i+1 < len(v.names) {
		page.Continue = v.names[i+1]
	}
	return page, nil
}

func (v *vanishing) Patch(_ context.Context, name string, _ types.PatchType, body []byte, _ metav1.PatchOptions, _ ...string) (*metav1.PartialObjectMetadata, error) {
	var object metav1.PartialObjectMetadata
	err := json.Unmarshal(body, &object)
	switch v.applied = append(v.applied, object.UID); name {
	case "deleted":
		err = apierrors.NewConflict(schema.GroupResource{}, name, errors.New("uid mismatch"))
	case "broken":
		err = errors.New("refused")
	}
	return &object, err
}

func TestABackfillNamesEachUIDAndOutlastsAFailure(t *testing.T) {
	objects := &vanishing{names: []string{"deleted", "broken", "fine"}}
	err := updater{client: objects, managed: v1beta2.Metadata{Labels: map[string]string{"a": "b"}}}.run(t.Context(), metav1.ListOptions{})
	if err == nil || !strings.Contains(err.Error(), `"broken": refused`) {
		t.Errorf("got %v, want only the failure of the broken object", err)
	}
	if !slices.Equal(objects.applied, []types.UID{"deleted", "broken", "fine"}) {
		t.Errorf("applied to the UIDs %q; without one, an apply creates the object", objects.applied)
	}
}
