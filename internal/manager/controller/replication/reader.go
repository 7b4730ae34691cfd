package replication

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/weight"
)

// Before it asks a new question, a reader drops its answers if they weigh more than this.
const maxKeptBytes = 16 << 20

// reader is the replication.Cluster of one reconcile.
type reader struct {
	*reconciliation
	ctx   context.Context //nolint:containedctx // A reader lasts for one plan.
	kinds map[schema.GroupVersionKind]metav1.APIResource
	// asked has every question, and answers those that are kept.
	asked     []replication.Query
	answers   map[replication.Query]answer
	keptBytes int
}

type answer struct {
	objects []unstructured.Unstructured
	bytes   int
	err     error
}

func (r *reader) Resource(kind schema.GroupVersionKind) (metav1.APIResource, bool) {
	resource, asked := r.kinds[kind]
	if !asked && kind.Version != "" {
		// If discovery fails, the kind counts as not served, and its targets keep what they have.
		resource, _ = r.discover(r.ctx, kind)
		r.kinds[kind] = resource
	}
	return resource, resource.Name != ""
}

func (r *reader) Read(query replication.Query, room int) ([]unstructured.Unstructured, error) {
	known, kept := r.answers[query]
	if kept {
		return known.objects, known.err
	}
	if err := r.sources.follow(r.name, query); err != nil {
		return nil, err
	}
	if r.keptBytes > maxKeptBytes {
		clear(r.answers)
		r.keptBytes = 0
	}
	known, r.asked = r.actor.read(r.ctx, query, room), append(r.asked, query)
	// Another target may have more room.
	if known.bytes <= room {
		r.answers[query], r.keptBytes = known, r.keptBytes+known.bytes
	}
	return known.objects, known.err
}

func (a *actor) read(ctx context.Context, query replication.Query, room int) answer {
	if query.Name != "" && !query.AllNamespaces {
		object, err := a.whole.Resource(query.Resource).Namespace(query.Namespace).Get(ctx, query.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return answer{}
		} else if err != nil {
			return answer{err: err}
		}
		return answer{objects: []unstructured.Unstructured{*object}, bytes: weight.OfValue(object.Object)}
	}

	root := path.Join("/apis", query.Resource.Group, query.Resource.Version)
	if query.Resource.Group == "" {
		root = path.Join("/api", query.Resource.Version)
	}
	request := a.rest.Get().AbsPath(root).NamespaceIfScoped(query.Namespace, query.Namespace != "").Resource(query.Resource.Resource).
		SetHeader("Accept", "application/json")
	if query.Selector != "" {
		request.Param("labelSelector", query.Selector)
	}
	if query.Name != "" {
		request.Param("fieldSelector", fields.OneTermEqualSelector(metav1.ObjectNameField, query.Name).String())
	}
	body, err := request.Stream(ctx)
	if err != nil {
		return answer{err: err}
	}
	defer body.Close()
	var list answer
	if err := list.decode(body, room); err != nil {
		return answer{bytes: list.bytes, err: err}
	}
	return list
}

// decode reads a list item by item. The libraries' clients would hold all of it, several times over, before it could be weighed.
func (a *answer) decode(body io.Reader, room int) error {
	decoder, header := jsontext.NewDecoder(body, jsontext.AllowInvalidUTF8(true)), map[jsontext.Pointer]string{}
	for begun := false; !begun || decoder.StackDepth() > 0; begun = true {
		if decoder.StackDepth() == 2 && decoder.PeekKind() == '{' && jsontext.Pointer("/items").Contains(decoder.StackPointer()) {
			if err := a.decodeItem(decoder, room); err != nil {
				return err
			}
			continue
		}
		token, err := decoder.ReadToken()
		if err != nil {
			return fmt.Errorf("reading a list: %w", err)
		}
		if decoder.StackDepth() == 1 && token.Kind() == '"' {
			// A member's value follows its name.
			header[decoder.StackPointer()] = token.String()
		}
	}
	// The items of a built-in list leave their kind to the list.
	for i := range a.objects {
		if object := &a.objects[i]; object.GetKind() == "" {
			object.SetAPIVersion(header["/apiVersion"])
			object.SetKind(strings.TrimSuffix(header["/kind"], "List"))
		}
	}
	return nil
}

func (a *answer) decodeItem(decoder *jsontext.Decoder, room int) error {
	var object unstructured.Unstructured
	raw, err := decoder.ReadValue()
	if err == nil {
		err = utiljson.Unmarshal(raw, &object.Object)
	}
	if err != nil {
		return fmt.Errorf("reading a list: %w", err)
	}
	unstructured.RemoveNestedField(object.Object, "metadata", "managedFields")
	a.objects, a.bytes = append(a.objects, object), a.bytes+weight.OfValue(object.Object)
	if a.bytes > room {
		return replication.ErrReadsTooMuch
	}
	return nil
}
