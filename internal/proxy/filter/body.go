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
	// gzipThreshold is the same as the API server's.
	gzipThreshold = 128 << 10
	// compressorBytes is the size of gzip's tables.
	compressorBytes = 1 << 20
	// A client that reads nothing for this long is disconnected.
	writeTimeout = 15 * time.Second
)

var (
	buffers     = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	compressors = sync.Pool{New: func() any {
		// The level is valid.
		writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
		return &compressor{writer, bufio.NewWriterSize(nil, 32<<10)}
	}}
)

// compressor buffers gzip's output, whose writes are too small to set a deadline for each.
type compressor struct {
	*gzip.Writer
	buffer *bufio.Writer
}

// body writes the response to a get or list. It buffers the start, so that an early failure can still become a Status and only
// large responses are compressed.
type body struct {
	*read
	buffered *bytes.Buffer
	// out is set once the headers are sent.
	out        io.Writer
	compressor *compressor
	// compression must be released.
	compression hold
}

func (r *read) newBody() *body {
	buffered, _ := buffers.Get().(*bytes.Buffer)
	buffered.Reset()
	return &body{read: r, buffered: buffered, compression: hold{share: r.share}}
}

func (b *body) Write(content []byte) (int, error) {
	if b.buffered.Len()+len(content) <= gzipThreshold {
		return b.buffered.Write(content)
	}
	if b.out == nil {
		b.begin(acceptsGzip(b.request.Header) && b.compression.try(compressorBytes))
	}
	if _, err := b.buffered.WriteTo(b.out); err != nil {
		return 0, err
	}
	return b.out.Write(content)
}

// Close completes the response. Without it, the response must not look complete to the client.
func (b *body) Close() error {
	if b.out == nil {
		b.w.Header().Set("Content-Length", strconv.Itoa(b.buffered.Len()))
		b.begin(false)
	}
	_, err := b.buffered.WriteTo(b.out)
	buffers.Put(b.buffered)
	if b.compressor != nil && err == nil {
		err = errors.Join(b.compressor.Close(), b.compressor.buffer.Flush())
		compressors.Put(b.compressor)
	}
	return err
}

func (b *body) begin(compress bool) {
	setHeaders(b.w, b.format.MediaType)
	b.out, b.begun = deadlineWriter{b.w}, true
	if compress {
		b.w.Header().Set("Content-Encoding", "gzip")
		b.w.Header().Add("Vary", "Accept-Encoding")
		b.compressor, _ = compressors.Get().(*compressor)
		b.compressor.buffer.Reset(b.out)
		b.compressor.Reset(b.compressor.buffer)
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

// deadlineWriter fails a write that takes longer than writeTimeout.
type deadlineWriter struct{ w http.ResponseWriter }

func (d deadlineWriter) Write(content []byte) (written int, err error) {
	err = d.withDeadline(func(*http.ResponseController) error {
		written, err = d.w.Write(content)
		return err
	})
	return written, err
}

func (d deadlineWriter) withDeadline(write func(*http.ResponseController) error) error {
	control := http.NewResponseController(d.w)
	if err := control.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	if err := write(control); err != nil {
		return err
	}
	return control.SetWriteDeadline(time.Time{})
}
