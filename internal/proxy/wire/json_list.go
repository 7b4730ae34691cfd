package wire

import (
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"
)

// jsonListWriter writes JSON or YAML. The metadata comes last, since the continue token is known only then.
type jsonListWriter struct {
	jsonCodec
	out     io.Writer
	written sets.Set[string]
	items   int
}

func (c jsonCodec) NewListWriter(out io.Writer) ListWriter {
	return &jsonListWriter{jsonCodec: c, out: out, written: sets.New[string]()}
}

func (*jsonListWriter) Buffered() int { return 0 }

func itemsName(envelope *Envelope) string {
	if envelope.table {
		return "rows"
	}
	return "items"
}

func (w *jsonListWriter) Add(envelope *Envelope, item *Item) error {
	lead, raw := ",", item.raw
	var err error
	w.items++
	if w.items == 1 {
		if err := w.writeFields(envelope.fields); err != nil {
			return err
		}
		lead = w.separator() + `"` + itemsName(envelope) + `":[`
		if w.yaml {
			lead = itemsName(envelope) + ":\n"
		}
		w.written.Insert(itemsName(envelope))
	} else if w.yaml {
		lead = ""
	}
	if w.bareRows && envelope.table {
		raw, err = replace(raw, null, "object")
	}
	if w.yaml && err == nil {
		raw, err = yaml.JSONToYAML(arrayOf(raw))
	}
	if err != nil {
		return err
	}
	return w.write(lead, raw)
}

func (w *jsonListWriter) Finish(envelope *Envelope, next string) error {
	metadata := slices.Clip(envelope.metadata)
	if envelope.ResourceVersion != "" {
		metadata = append(metadata, textField("resourceVersion", envelope.ResourceVersion))
	}
	if next != "" {
		metadata = append(metadata, textField("continue", next))
	}
	rest := append(slices.Clip(envelope.fields), field{"metadata", objectOf(metadata...)})
	if w.items == 0 {
		rest = append(rest, field{itemsName(envelope), []byte("[]")})
	} else if !w.yaml {
		if err := w.write("]", nil); err != nil {
			return err
		}
	}
	if err := w.writeFields(rest); err != nil || w.yaml {
		return err
	}
	return w.write("}\n", nil)
}

// writeFields writes those of the fields that have not been written yet.
func (w *jsonListWriter) writeFields(fields []field) error {
	for _, member := range fields {
		if w.written.Has(member.name) {
			continue
		}
		lead, encoded := w.separator(), appendField(nil, member)
		if w.yaml {
			var err error
			if encoded, err = yaml.JSONToYAML(objectOf(member)); err != nil {
				return err
			}
			lead = ""
		}
		w.written.Insert(member.name)
		if err := w.write(lead, encoded); err != nil {
			return err
		}
	}
	return nil
}

func (w *jsonListWriter) separator() string {
	if len(w.written) == 0 {
		return "{"
	}
	return ","
}

func (w *jsonListWriter) write(lead string, value []byte) error {
	if _, err := io.WriteString(w.out, lead); err != nil {
		return err
	}
	_, err := w.out.Write(value)
	return err
}
