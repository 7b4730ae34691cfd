package filter

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// gzipThreshold is the API server's too.
	gzipThreshold = 128 << 10
	// A client that takes nothing for this long is disconnected.
	stallLimit = 15 * time.Second
)

var (
	buffers     = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	compressors = sync.Pool{New: func() any {
		// The level is valid.
		writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
		return &compressor{writer, bufio.NewWriterSize(nil, 32<<10)}
	}}
)

// compressor gathers gzip's output, which comes in pieces far too small for a deadline each.
type compressor struct {
	*gzip.Writer
	pieces *bufio.Writer
}

// body writes the answer to a get or list. It holds back the start, so that an early failure can
// still become a Status, and only a large answer is compressed.
type body struct {
	*read
	held *bytes.Buffer
	// out is set once the headers have gone.
	out        io.Writer
	compressor *compressor
}

func (r *read) newBody() *body {
	held, _ := buffers.Get().(*bytes.Buffer)
	held.Reset()
	return &body{read: r, held: held}
}

func (b *body) Write(content []byte) (int, error) {
	if b.held.Len()+len(content) <= gzipThreshold {
		return b.held.Write(content)
	}
	if b.out == nil {
		b.begin(acceptsGzip(b.request.Header))
	}
	if _, err := b.held.WriteTo(b.out); err != nil {
		return 0, err
	}
	return b.out.Write(content)
}

// Close completes the answer. One that is not closed must not reach the client as if whole.
func (b *body) Close() error {
	if b.out == nil {
		b.w.Header().Set("Content-Length", strconv.Itoa(b.held.Len()))
		b.begin(false)
	}
	_, err := b.held.WriteTo(b.out)
	buffers.Put(b.held)
	if b.compressor != nil && err == nil {
		err = errors.Join(b.compressor.Close(), b.compressor.pieces.Flush())
		compressors.Put(b.compressor)
	}
	return err
}

func (b *body) begin(compress bool) {
	setHeaders(b.w, b.format.MediaType)
	b.out = impatient{b.w}
	if compress {
		b.w.Header().Set("Content-Encoding", "gzip")
		b.w.Header().Add("Vary", "Accept-Encoding")
		b.compressor, _ = compressors.Get().(*compressor)
		b.compressor.pieces.Reset(b.out)
		b.compressor.Reset(b.compressor.pieces)
		b.out = b.compressor
	}
	b.w.WriteHeader(http.StatusOK)
}

func setHeaders(w http.ResponseWriter, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-cache, private")
}

func acceptsGzip(header http.Header) bool {
	for coding := range strings.SplitSeq(header.Get("Accept-Encoding"), ",") {
		if name, quality, _ := strings.Cut(strings.ReplaceAll(coding, " ", ""), ";q="); name == "gzip" {
			weight, err := strconv.ParseFloat(quality, 64)
			return err != nil || weight > 0
		}
	}
	return false
}

// impatient fails a write that stalls.
type impatient struct{ w http.ResponseWriter }

func (i impatient) Write(content []byte) (written int, err error) {
	err = i.within(func(*http.ResponseController) error {
		written, err = i.w.Write(content)
		return err
	})
	return written, err
}

func (i impatient) within(write func(*http.ResponseController) error) error {
	control := http.NewResponseController(i.w)
	if err := control.SetWriteDeadline(time.Now().Add(stallLimit)); err != nil {
		return err
	}
	if err := write(control); err != nil {
		return err
	}
	return control.SetWriteDeadline(time.Time{})
}
