package rulestatus

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const pageSize = 500

// updater writes managed values to the objects of one kind in one namespace.
type updater struct {
	client             metadata.ResourceInterface
	kind               metav1.TypeMeta
	fieldManager       string
	managed, abandoned v1beta2.Metadata
}

// force writes the managed values and removes the abandoned keys. One failure holds nothing else back.
func (r *Reconciler) force(ctx context.Context, status *v1beta2.RuleStatus, managed, abandoned rules.ManagedValues) error {
	var failures []error
	kinds := sets.KeySet(managed).Union(sets.KeySet(abandoned)).UnsortedList()
	slices.SortFunc(kinds, func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) })
	for _, kind := range kinds {
		resource, _, err := r.Discovery.Lookup(ctx, served.ByKind(kind))
		failures = append(failures, err)
		if !sets.New(resource.Verbs...).HasAll("list", "patch") {
			continue
		}
		objects, options := r.Metadata.Resource(served.NameOf(resource)), metav1.ListOptions{Limit: pageSize}
		u := updater{
			client: objects, fieldManager: fieldManagerOf(status), managed: managed[kind], abandoned: abandoned[kind],
			kind: metav1.TypeMeta{APIVersion: served.NameOf(resource).GroupVersion().String(), Kind: kind.Kind},
		}
		switch {
		case resource.Namespaced:
			u.client = objects.Namespace(status.Namespace)
		case kind == schema.GroupKind{Kind: "Namespace"}:
			options.FieldSelector = fields.OneTermEqualSelector("metadata.name", status.Namespace).String()
		default:
			continue
		}
		failures = append(failures, u.run(ctx, options))
	}
	return errors.Join(failures...)
}

// fieldManagerOf must never change: it is how the values that Capsule applied are recognised.
func fieldManagerOf(status *v1beta2.RuleStatus) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s", status.Namespace, status.Name, status.UID))
	return "projectcapsule.dev/rulestatus-" + hex.EncodeToString(sum[:8])
}

// run names only its first failure, so that the status stays short.
func (u updater) run(ctx context.Context, options metav1.ListOptions) (failure error) {
	for {
		page, err := u.client.List(ctx, options)
		if err != nil {
			return fmt.Errorf("listing each %s: %w", u.kind.Kind, err)
		}
		for i := range page.Items {
			object := &page.Items[i].ObjectMeta
			if err := u.update(ctx, object); err != nil && failure == nil && !isGone(err) {
				failure = fmt.Errorf("%s %q: %w", u.kind.Kind, object.Name, err)
			}
		}
		if page.Continue == "" {
			return failure
		}
		options.Continue = page.Continue
	}
}

// isGone covers an apply whose UID found no object. One that took its place has met admission.
func isGone(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }

func (u updater) update(ctx context.Context, object *metav1.ObjectMeta) error {
	managed, abandoned := tenancy.Forcible(object, u.managed), tenancy.Forcible(object, u.abandoned)
	var removal struct {
		Metadata struct {
			Labels      map[string]*string `json:"labels,omitempty"`
			Annotations map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
	}
	keys := &removal.Metadata
	keys.Labels, keys.Annotations = nullsFor(abandoned.Labels, object.Labels), nullsFor(abandoned.Annotations, object.Annotations)
	if len(keys.Labels)+len(keys.Annotations) > 0 {
		if err := patch(ctx, u, object.Name, types.MergePatchType, removal, nil); err != nil {
			return err
		}
	}
	if holds(object.Labels, managed.Labels) && holds(object.Annotations, managed.Annotations) {
		return nil
	}
	// With a UID, an apply fails where it would have created the object.
	applied := metav1.PartialObjectMetadata{TypeMeta: u.kind, ObjectMeta: metav1.ObjectMeta{
		Namespace: object.Namespace, Name: object.Name, UID: object.UID, Labels: managed.Labels, Annotations: managed.Annotations,
	}}
	return patch(ctx, u, object.Name, types.ApplyPatchType, applied, new(true))
}

func patch[Body any](ctx context.Context, u updater, name string, kind types.PatchType, body Body, force *bool) error {
	encoded, err := json.Marshal(body)
	if err == nil {
		_, err = u.client.Patch(ctx, name, kind, encoded, metav1.PatchOptions{FieldManager: u.fieldManager, Force: force})
	}
	return err
}

func nullsFor(abandoned, present map[string]string) map[string]*string {
	nulls := map[string]*string{}
	for key := range abandoned {
		if _, found := present[key]; found {
			nulls[key] = nil
		}
	}
	return nulls
}

func holds(present, wanted map[string]string) bool {
	return maps.Equal(labels.Merge(present, wanted), present)
}
