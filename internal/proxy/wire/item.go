package wire

import (
	"bytes"

	"k8s.io/apimachinery/pkg/runtime"
)

// BinaryMetadata is the cheapest form of a list.
var BinaryMetadata = Format{MediaType: runtime.ContentTypeProtobuf, as: asMetadata, version: "v1"}

// Whole reports whether the form has the objects themselves.
func (f Format) Whole() bool { return f.as == "" }

// Size is about the memory that the item takes.
func (i *Item) Size() int {
	const decodedMetadata = 600
	return len(i.raw) + decodedMetadata
}

// Clone returns an item that stays valid after a list has moved on.
func (i *Item) Clone() *Item { return &Item{Meta: i.Meta, raw: bytes.Clone(i.raw)} }
