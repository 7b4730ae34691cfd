package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// Envelope is everything in a list except its items.
type Envelope struct {
	ResourceVersion, Continue string

	apiVersion, kind string
	// table means that the items are Table rows.
	table bool
	// fields and metadata hold the list's fields, and those of its metadata, that are passed on unchanged.
	fields     []field
	metadata   []field
	fieldBytes int
}

// reset clears the previous page but keeps its kind, because a custom resource's list has the kind after its items.
func (e *Envelope) reset() { *e = Envelope{apiVersion: e.apiVersion, kind: e.kind} }

func (e *Envelope) keep(member field) error {
	e.fieldBytes += len(member.name) + len(member.raw)
	if e.fieldBytes > MaxItemBytes {
		return malformed(errTooLarge)
	}
	e.fields = append(e.fields, member)
	return nil
}

type field struct {
	name string
	raw  []byte
}

func (e *Envelope) itemKind() string { return strings.TrimSuffix(e.kind, "List") }

// A watch lasts long, so its reader gives up a buffer that an event has grown beyond this.
const maxIdleBuffer = 32 << 10

// Event is one event of a watch. An ERROR has a Status in place of an Item.
type Event struct {
	Type   watch.EventType
	Item   *Item
	Status *metav1.Status
}

func eventOfType(name string) (Event, error) {
	switch kind := watch.EventType(name); kind {
	case watch.Added, watch.Modified, watch.Deleted, watch.Bookmark, watch.Error:
		return Event{Type: kind}, nil
	}
	return Event{}, malformed(fmt.Errorf("an event has the type %q", name))
}

// Codec reads what the API server sent, and writes it in the client's form.
type Codec interface {
	// ScanList calls visit for each item, which is valid only during the call. The envelope is
	// filled as the list goes by, and is complete only on return. It may be used again for
	// the next page.
	ScanList(body io.Reader, envelope *Envelope, visit func(*Item) error) error
	// NewListWriter starts a list.
	NewListWriter(out io.Writer) ListWriter
	// ReadObject returns the metadata of a single object, and the object for the client.
	ReadObject(body []byte) (*metav1.ObjectMeta, []byte, error)
	// NewEventReader returns a function that reads the next event, or io.EOF.
	NewEventReader(body io.Reader) func() (Event, error)
	// NewEventEncoder makes events out of the items of lists with that envelope, or of their watches.
	NewEventEncoder(envelope *Envelope) EventEncoder
}

// ListWriter writes a list item by item.
type ListWriter interface {
	Add(envelope *Envelope, item *Item) error
	// Buffered is the size of the items that have been added but cannot be written yet.
	Buffered() int
	// Finish ends the list with the envelope's resource version and the given continue token.
	Finish(envelope *Envelope, next string) error
}

// EventEncoder encodes the events of one watch, without framing.
type EventEncoder interface {
	// Change encodes ADDED, MODIFIED or DELETED. A version other than "" replaces the item's own.
	Change(kind watch.EventType, item *Item, version string) ([]byte, error)
	// Bookmark encodes a bookmark, which may be the one that ends the initial events.
	Bookmark(version string, endsInitialEvents bool) ([]byte, error)
	Failure(status *metav1.Status) ([]byte, error)
}

func bookmarkMeta(version string, endsInitialEvents bool) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{ResourceVersion: version}
	if endsInitialEvents {
		meta.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
	}
	return meta
}

// malformed never wraps io.EOF, which callers take for a clean end.
func malformed(cause error) error {
	if errors.Is(cause, io.EOF) {
		cause = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("%w: %w", ErrMalformed, cause)
}

// Item is one object, or one row of a Table.
type Item struct {
	// Meta has only the name, namespace, UID, resource version, labels, owner references and the Tenant's UID annotation.
	Meta metav1.ObjectMeta
	raw  []byte
}

// Key is the item's sort key in the API server's order.
func (i *Item) Key() string {
	if i.Meta.Namespace == "" {
		return i.Meta.Name
	}
	return i.Meta.Namespace + "/" + i.Meta.Name
}

// Size estimates the item's memory use.
func (i *Item) Size() int {
	const decodedMetadata = 600
	return len(i.raw) + decodedMetadata
}

// Clone returns a copy that stays valid after the visitor returns.
func (i *Item) Clone() *Item { return &Item{Meta: i.Meta, raw: bytes.Clone(i.raw)} }
