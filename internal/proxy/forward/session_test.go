package forward

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"testing"
	"testing/iotest"
)

func TestAReasonIsSentOnlyBetweenFrames(t *testing.T) {
	huge := append([]byte{binaryFrame, 127, 0, 0, 0, 0, 0, 1, 0, 0}, make([]byte, 1<<16)...)
	for name, c := range map[string]struct {
		header http.Header
		frames []byte
	}{
		"WebSocket": {
			http.Header{"Upgrade": {"websocket"}, "Sec-Websocket-Protocol": {"v5.channel.k8s.io"}},
			slices.Concat(webSocketFrame(binaryFrame), webSocketFrame(binaryFrame, make([]byte, 300)), huge, webSocketFrame(binaryFrame, []byte("abc"))),
		},
		"SPDY": {http.Header{"X-Stream-Protocol-Version": {"v4.channel.k8s.io"}}, slices.Concat(make([]byte, 8), spdyFailure("earlier"))},
	} {
		for short, want := range map[int]bool{0: true, 1: false, 4: false} {
			for _, pieces := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
				sent := c.frames[:len(c.frames)-short]
				response := &http.Response{StatusCode: http.StatusSwitchingProtocols, Header: c.header, Body: io.NopCloser(pieces(bytes.NewReader(sent)))}
				end, cut := context.WithCancelCause(t.Context())
				cut(errors.New("its time is up"))
				if err := Session(end, "exec")(response); err != nil {
					t.Fatal(err)
				}
				got, err := io.ReadAll(response.Body)
				if !errors.Is(err, errCut) || !bytes.HasPrefix(got, sent) || bytes.Contains(got, []byte("its time is up")) != want {
					t.Errorf("%s, %d bytes short: got %q after the frames, and %v", name, short, got[min(len(sent), len(got)):], err)
				}
			}
		}
	}
}
