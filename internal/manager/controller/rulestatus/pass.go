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
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const pageSize = 500

// sweep is the pass over the objects of one kind in one namespace.
type sweep struct {
	client             metadata.ResourceInterface
	kind               metav1.TypeMeta
	fieldManager       string
	managed, abandoned v1beta2.Metadata
}

// force writes the managed values and removes the abandoned keys. One failure holds nothing else back.
func (r *Reconciler) force(ctx context.Context, status *v1beta2.RuleStatus, managed, abandoned rules.ManagedValues) error {
	var failures []error
	kinds := sets.KeySet(managed).Union(sets.KeySet(abandoned))
	for _, kind := range slices.SortedFunc(maps.Keys(kinds), func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) }) {
		resource, _, err := r.Discovery.Lookup(ctx, served.ByKind(kind))
		failures = append(failures, err)
		if !sets.New(resource.Verbs...).HasAll("list", "patch") {
			continue
		}
		objects, options := r.Metadata.Resource(served.NameOf(resource)), metav1.ListOptions{Limit: pageSize}
		s := sweep{
			client: objects, fieldManager: fieldManagerOf(status), managed: managed[kind], abandoned: abandoned[kind],
			kind: metav1.TypeMeta{APIVersion: served.NameOf(resource).GroupVersion().String(), Kind: kind.Kind},
		}
		switch {
		case resource.Namespaced:
			s.client = objects.Namespace(status.Namespace)
		case kind == schema.GroupKind{Kind: "Namespace"}:
			s.managed, s.abandoned = withoutMarks(s.managed), withoutMarks(s.abandoned)
			options.FieldSelector = fields.OneTermEqualSelector("metadata.name", status.Namespace).String()
		default:
			continue
		}
		failures = append(failures, s.run(ctx, options))
	}
	if err := errors.Join(failures...); err != nil {
		// Not wrapped: a conflict among them must not pass for a race of the RuleStatus, and be retried without a pause.
		return errors.New(err.Error())
	}
	return nil
}

// withoutMarks keeps a rule from moving a namespace: the manager's own writes meet no webhook.
func withoutMarks(keys v1beta2.Metadata) v1beta2.Metadata {
	kept := keys.DeepCopy()
	delete(kept.Labels, v1beta2.TenantLabel)
	delete(kept.Annotations, v1beta2.TenantUIDAnnotation)
	return *kept
}

// fieldManagerOf must never change: it is how the values that Capsule applied are recognised.
func fieldManagerOf(status *v1beta2.RuleStatus) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s", status.Namespace, status.Name, status.UID))
	return "projectcapsule.dev/rulestatus-" + hex.EncodeToString(sum[:8])
}

// run names only its first failure, so that the status stays short.
func (s sweep) run(ctx context.Context, options metav1.ListOptions) (failure error) {
	for {
		page, err := s.client.List(ctx, options)
		if err != nil {
			return fmt.Errorf("listing each %s: %w", s.kind.Kind, err)
		}
		for i := range page.Items {
			object := &page.Items[i].ObjectMeta
			if err := s.update(ctx, object); err != nil && failure == nil && !isGone(err) {
				failure = fmt.Errorf("%s %q: %w", s.kind.Kind, object.Name, err)
			}
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return failure
		}
	}
}

// isGone covers an apply whose UID found no object. One that took its place has met admission.
func isGone(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }

func (s sweep) update(ctx context.Context, object *metav1.ObjectMeta) error {
	// The Tenant controller would undo any change to its own objects.
	if object.Namespace != "" && tenancy.IsManaged(object) {
		return nil
	}
	var removal struct {
		Metadata struct {
			Labels      map[string]*string `json:"labels,omitempty"`
			Annotations map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
	}
	keys := &removal.Metadata
	keys.Labels, keys.Annotations = nullsFor(s.abandoned.Labels, object.Labels), nullsFor(s.abandoned.Annotations, object.Annotations)
	if len(keys.Labels)+len(keys.Annotations) > 0 {
		if err := patch(ctx, s, object.Name, types.MergePatchType, removal, nil); err != nil {
			return err
		}
	}
	if holds(object.Labels, s.managed.Labels) && holds(object.Annotations, s.managed.Annotations) {
		return nil
	}
	// With a UID, an apply fails where it would have created the object.
	applied := metav1.PartialObjectMetadata{TypeMeta: s.kind, ObjectMeta: metav1.ObjectMeta{
		Namespace: object.Namespace, Name: object.Name, UID: object.UID, Labels: s.managed.Labels, Annotations: s.managed.Annotations,
	}}
	return patch(ctx, s, object.Name, types.ApplyPatchType, applied, ptr.To(true))
}

func patch[Body any](ctx context.Context, s sweep, name string, kind types.PatchType, body Body, force *bool) error {
	encoded, err := json.Marshal(body)
	if err == nil {
		_, err = s.client.Patch(ctx, name, kind, encoded, metav1.PatchOptions{FieldManager: s.fieldManager, Force: force})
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
