package wire

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Trusting the API server not to send duplicate names or invalid UTF-8 saves most of the cost of scanning.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

type jsonCodec struct{ yaml, bareRows bool }

// jsonMeta is the part of an object's metadata that decides visibility.
type jsonMeta struct {
	Name            string                  `json:"name"`
	Namespace       string                  `json:"namespace"`
	UID             types.UID               `json:"uid"`
	ResourceVersion string                  `json:"resourceVersion"`
	Labels          map[string]string       `json:"labels"`
	OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
	Annotations     struct {
		// TenantUID is v1beta2.TenantUIDAnnotation.
		TenantUID string `json:"tenure.capsule.clastix.io/tenant-uid"`
	} `json:"annotations"`
}

// parseItem reads no further than the end of the metadata.
func parseItem(raw []byte, row bool) (*Item, error) {
	decoder := decoderOf(raw)
	defer valueDecoders.Put(decoder)
	if row {
		if err := seek(decoder, "object"); err != nil {
			return nil, err
		}
	}
	if err := seek(decoder, "metadata"); err != nil {
		return nil, err
	}
	var meta *jsonMeta
	if err := json.UnmarshalDecode(decoder, &meta); err != nil {
		return nil, malformed(err)
	} else if meta == nil {
		return nil, malformed(errNoMetadata)
	}
	item := &Item{raw: raw, Meta: metav1.ObjectMeta{
		Name: meta.Name, Namespace: meta.Namespace, UID: meta.UID,
		ResourceVersion: meta.ResourceVersion, Labels: meta.Labels, OwnerReferences: meta.OwnerReferences,
	}}
	if uid := meta.Annotations.TenantUID; uid != "" {
		item.Meta.Annotations = map[string]string{v1beta2.TenantUIDAnnotation: uid}
	}
	return item, nil
}

func (jsonCodec) ScanList(body io.Reader, envelope *Envelope, visit func(*Item) error) error {
	envelope.reset()
	used, _ := streamDecoders.Get().(*jsontext.Decoder)
	decoder, listed := boundedDecoder(body, used), false
	defer streamDecoders.Put(decoder)
	err := members(decoder, func(name string) error {
		if name == "items" || name == "rows" {
			if listed {
				return malformed(errors.New("a list has two sets of items"))
			}
			listed, envelope.table = true, name == "rows"
			return scanItems(decoder, envelope.table, visit)
		}
		member, err := readField(decoder, name)
		if err != nil {
			return err
		}
		switch name {
		case "metadata":
			return envelope.setJSONMetadata(member.raw)
		case "kind":
			envelope.kind = member.text()
		case "apiVersion":
			envelope.apiVersion = member.text()
		}
		return envelope.keep(member)
	})
	if err != nil {
		return err
	}
	if !listed {
		// Its members would be passed on unfiltered.
		return malformed(errors.New("a list has neither items nor rows"))
	}
	return expectEnd(decoder)
}

func (e *Envelope) setJSONMetadata(raw []byte) error {
	fields, err := fieldsOf(raw)
	e.ResourceVersion, e.Continue = textOf(fields, "resourceVersion"), textOf(fields, "continue")
	e.metadata = slices.DeleteFunc(fields, func(f field) bool {
		return f.name == "resourceVersion" || f.name == "continue" || f.name == "remainingItemCount" || f.name == "selfLink"
	})
	return err
}

func scanItems(decoder *jsontext.Decoder, rows bool, visit func(*Item) error) error {
	switch token, err := decoder.ReadToken(); {
	case err != nil:
		return malformed(err)
	case token.Kind() == 'n':
		return nil
	case token.Kind() != '[':
		return malformed(fmt.Errorf("found %v in place of items", token.Kind()))
	}
	for decoder.PeekKind() != ']' {
		raw, err := decoder.ReadValue()
		if err != nil {
			return malformed(err)
		}
		item, err := parseItem(raw, rows)
		if err != nil {
			return err
		}
		if err := visit(item); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

func (c jsonCodec) ReadObject(body []byte) (*metav1.ObjectMeta, []byte, error) {
	fields, err := fieldsOf(body)
	if err != nil {
		return nil, nil, err
	}
	item, err := itemIn(body, fields)
	if err != nil {
		return nil, nil, err
	}
	if c.bareRows && isTable(fields) {
		var row []byte
		if row, err = replace(item.raw, null, "object"); err == nil {
			body, err = replace(body, arrayOf(row), "rows")
		}
	}
	if c.yaml && err == nil {
		body, err = yaml.JSONToYAML(body)
	}
	return &item.Meta, body, err
}

var null = []byte("null")

func arrayOf(value []byte) []byte { return slices.Concat([]byte{'['}, value, []byte{']'}) }

// A custom resource may be called Table too, so the group counts.
func isTable(fields []field) bool {
	return textOf(fields, "kind") == asTable && strings.HasPrefix(textOf(fields, "apiVersion"), metav1.GroupName+"/")
}

// itemIn returns a single object, or the only row of a Table.
func itemIn(object []byte, fields []field) (*Item, error) {
	if !isTable(fields) {
		return parseItem(object, false)
	}
	var rows []jsontext.Value
	if err := json.Unmarshal(valueOf(fields, "rows"), &rows, lenient); err != nil {
		return nil, malformed(err)
	}
	if len(rows) != 1 {
		return nil, malformed(fmt.Errorf("a Table of one object has %d rows", len(rows)))
	}
	return parseItem(rows[0], true)
}
