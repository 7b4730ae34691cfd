package filter

import (
	"context"
	"io"
	"time"
)

const (
	// An object up to this size is not charged. The limits on open requests bound those.
	smallObjectBytes = 32 << 10
	// A larger one costs its size this many times, since buffers grow by doubling. An event is then copied out.
	copiesPerObject, copiesPerEvent = 2, 3
	// A request waits this long for room in its share. Once its answer has begun, it outlasts those that have stalled.
	patience, patienceOnceBegun = 5 * time.Second, writeTimeout + 5*time.Second
)

// meter charges for an object while it is being read, and so before it is in memory.
type meter struct {
	io.Reader
	afford func(bytes int) error
	// read counts from the end of the last object.
	read int
	// refusal is why afford failed. The decoders report that as malformed data.
	refusal error
}

func (m *meter) Read(into []byte) (int, error) {
	if m.read > smallObjectBytes {
		if m.refusal = m.afford(m.read); m.refusal != nil {
			return 0, m.refusal
		}
	}
	count, err := m.Reader.Read(into)
	m.read += count
	return count, err
}

// metered returns a meter that waits for room in a hold.
func (r *read) metered(ctx context.Context, body io.Reader, h *hold) *meter {
	return &meter{Reader: body, afford: func(bytes int) error { return r.await(ctx, h, bytes*copiesPerObject) }}
}

func (r *read) await(ctx context.Context, h *hold, bytes int) error {
	if r.begun {
		return h.await(ctx, bytes, patienceOnceBegun)
	}
	return h.await(ctx, bytes, patience)
}
