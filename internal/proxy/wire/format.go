// Package wire reads and writes the API server's lists, objects and watch events one item at a
// time. It decodes only an item's metadata and copies the rest, so unknown fields survive.
package wire

import (
	"errors"
	"fmt"
	"mime"
	"slices"
	"strings"

	"github.com/munnerz/goautoneg"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// MaxItemBytes bounds one item, one watch event and a list's envelope. etcd's default limit is 1.5 MiB.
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

// Format is one representation that a client accepts.
type Format struct {
	// MediaType is JSON, YAML or protobuf.
	MediaType string
	// as and version name a format in meta.k8s.io, if the client asked for one.
	as, version string
	// BareRows leaves the object out of each row of a Table.
	BareRows bool
}

// JSON is the format that every resource offers.
var JSON = Format{MediaType: runtime.ContentTypeJSON}

// Negotiate returns the formats in an Accept header that can be filtered, best first. list says that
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

// Binary reports whether the format is protobuf.
func (f Format) Binary() bool { return f.MediaType == runtime.ContentTypeProtobuf }

// Table reports whether the format is a Table.
func (f Format) Table() bool { return f.as == asTable }

// Accept returns the header that asks the API server for this format. YAML is made from JSON.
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

// Matches reports whether a Content-Type is the one that Accept asked for.
func (f Format) Matches(contentType string) bool {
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

// Codec returns the reader and writer of the format.
func (f Format) Codec() Codec {
	if f.Binary() {
		return protobufCodec{}
	}
	return jsonCodec{yaml: f.MediaType == runtime.ContentTypeYAML, bareRows: f.BareRows}
}
