package filter

import (
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

func TestALostConnectionEndsAWatchQuietlyAndGarbageDoesNot(t *testing.T) {
	protobuf := wire.Format{MediaType: runtime.ContentTypeProtobuf}
	for name, c := range map[string]struct {
		format   wire.Format
		received string
		want     error
	}{
		"between JSON events":     {wire.JSON, "", errEnded},
		"within a JSON event":     {wire.JSON, `{"type":"ADDED","obj`, errEnded},
		"after what is not JSON":  {wire.JSON, `<html>`, wire.ErrMalformed},
		"between frames":          {protobuf, "", errEnded},
		"within a frame's length": {protobuf, "\x00\x00", errEnded},
		"within a frame":          {protobuf, "\x00\x00\x00\x09abc", errEnded},
		"after a garbled frame":   {protobuf, "\x00\x00\x00\x01\x07", wire.ErrMalformed},
	} {
		t.Run(name, func(t *testing.T) {
			body := io.MultiReader(strings.NewReader(c.received), iotest.ErrReader(syscall.ECONNRESET))
			_, err := c.format.Codec().NewEventReader(eofReader{body})()
			if got := (batch{err: err}).outcome(); !errors.Is(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}
