package wire

import (
	"bytes"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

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
