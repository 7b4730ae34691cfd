// Package wire reads and writes the API server's lists, objects and watch events one item at a
// time. It decodes only an item's metadata and copies the rest, so unknown fields survive.
package wire

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"slices"
	"strings"

	"github.com/munnerz/goautoneg"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// MaxItemBytes bounds one item, one watch event, and all of a list but its items. etcd's own default limit is 1.5 MiB.
const MaxItemBytes = 32 << 20

// ErrMalformed marks a body that is not what its media type says.
var ErrMalformed = errors.New("malformed answer")

var (
	errTooLarge   = fmt.Errorf("a part of it exceeds %d MiB", MaxItemBytes>>20)
	errNoMetadata = errors.New("an item has no metadata")
)

const (
	asTable        = "Table"
	asMetadata     = "PartialObjectMetadata"
	asMetadataList = "PartialObjectMetadataList"
)

// Format is one of the forms that a client accepts.
type Format struct {
	// MediaType is JSON, YAML or protobuf.
	MediaType string
	// as and version name a form in meta.k8s.io, if the client asked for one.
	as, version string
	// BareRows leaves the object out of each row of a Table.
	BareRows bool
}

// Metadata is the cheapest form of a list that every resource offers.
var Metadata = Format{MediaType: runtime.ContentTypeJSON, as: asMetadata, version: "v1"}

// JSON is the form that every resource offers.
var JSON = Format{MediaType: runtime.ContentTypeJSON}

// Negotiate returns the forms in an Accept header that can be filtered, best first. list says that
// the answer is a list, and stream that it is a watch.
func Negotiate(accept string, list, stream bool) []Format {
	if strings.TrimSpace(accept) == "" {
		return []Format{JSON}
	}
	var formats []Format
	for _, clause := range goautoneg.ParseAccept(accept) {
		format := Format{MediaType: clause.Type + "/" + clause.SubType, as: clause.Params["as"], version: clause.Params["v"]}
		if format.MediaType == "*/*" || format.MediaType == "application/*" {
			format.MediaType = runtime.ContentTypeJSON
		}
		if format.as == asMetadata && list || format.as == asMetadataList && !list {
			continue
		}
		if format.as == asMetadataList {
			format.as = asMetadata
		}
		if clause.Q > 0 && format.servable(clause.Params["g"], stream) && !slices.Contains(formats, format) {
			formats = append(formats, format)
		}
	}
	return formats
}

func (f Format) servable(group string, stream bool) bool {
	converted := group == metav1.GroupName && (f.version == "v1" || f.version == "v1beta1") && (f.as == asTable || f.as == asMetadata)
	if !converted && f.as+f.version+group != "" {
		return false
	}
	return f.MediaType == runtime.ContentTypeJSON ||
		(f.MediaType == runtime.ContentTypeYAML && !stream) ||
		(f.Binary() && f.as != asTable)
}

// Binary reports whether the form is protobuf.
func (f Format) Binary() bool { return f.MediaType == runtime.ContentTypeProtobuf }

// Table reports whether the form is a Table.
func (f Format) Table() bool { return f.as == asTable }

// Accept returns the header that asks the API server for this form. YAML is made from JSON.
func (f Format) Accept(list bool) string {
	accept, as := f.upstreamType(), f.as
	if as == "" {
		return accept
	}
	if as == asMetadata && list {
		as = asMetadataList
	}
	return accept + ";as=" + as + ";g=" + metav1.GroupName + ";v=" + f.version
}

// Answers reports whether a Content-Type is the one that Accept asked for.
func (f Format) Answers(contentType string) bool {
	mediaType, _, err := mime.ParseMediaType(contentType)
	return err == nil && mediaType == f.upstreamType()
}

// StreamType returns the Content-Type of a watch.
func (f Format) StreamType() string {
	if f.Binary() {
		return f.MediaType + ";stream=watch"
	}
	return f.MediaType
}

func (f Format) upstreamType() string {
	if f.Binary() {
		return f.MediaType
	}
	return runtime.ContentTypeJSON
}

// Codec returns the reader and writer of the form.
func (f Format) Codec() Codec {
	if f.Binary() {
		return protobufCodec{}
	}
	return jsonCodec{yaml: f.MediaType == runtime.ContentTypeYAML, bareRows: f.BareRows}
}

// Item is one object, or one row of a Table.
type Item struct {
	// Meta has only the name, namespace, UID, resource version, labels and owner references.
	Meta metav1.ObjectMeta
	raw  []byte
}

// Key is the item's place in the API server's order.
func (i *Item) Key() string {
	if i.Meta.Namespace == "" {
		return i.Meta.Name
	}
	return i.Meta.Namespace + "/" + i.Meta.Name
}

// Envelope is all of a list but its items.
type Envelope struct {
	ResourceVersion, Continue string

	apiVersion, kind string
	// table says that the items are rows.
	table bool
	// fields and metadata hold what is passed on as it came: of the list, and of its metadata.
	fields     []field
	metadata   []field
	fieldBytes int
}

// restart forgets an earlier page, but for its kind: a custom resource's list names that after its items.
func (e *Envelope) restart() { *e = Envelope{apiVersion: e.apiVersion, kind: e.kind} }

func (e *Envelope) keep(member field) error {
	if e.fieldBytes += len(member.name) + len(member.raw); e.fieldBytes > MaxItemBytes {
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
