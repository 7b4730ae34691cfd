package forward

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/tenure-project/tenure/internal/proxy/authn"
)

// Session cuts an exec, attach, port-forward or log once a context ends. The client is told the context's cause, if the protocol has
// room for that and the stream is between two frames.
func Session(end context.Context, subresource string) Inspector {
	return func(response *http.Response) error {
		if response.StatusCode >= http.StatusMultipleChoices {
			return nil
		}
		s := &session{ReadCloser: response.Body, cause: func() error { return context.Cause(end) }, protocol: protocolOf(response, subresource)}
		context.AfterFunc(end, func() { _ = s.Close() })
		if connection, upgraded := response.Body.(io.Writer); upgraded {
			response.Body = tunnel{s, connection}
		} else {
			response.Body = s
		}
		return nil
	}
}

// protocol is what it takes to speak into a stream.
type protocol struct {
	// frameSize returns the size of the frame that begins with those bytes, or 0 if it takes more to tell. It is nil for plain bytes.
	frameSize func(start []byte) uint64
	// farewell is nil where there is no room.
	farewell func(reason string) []byte
}

// session is the stream from the API server.
type session struct {
	io.ReadCloser
	protocol

	cause func() error
	// header has the start of a frame whose size is not known yet, and left counts what remains of one whose size is.
	header   []byte
	left     uint64
	lastWord *bytes.Reader
}

var errCut = errors.New("the session was cut")

func (s *session) Read(buffer []byte) (int, error) {
	if s.lastWord == nil {
		n, err := s.ReadCloser.Read(buffer)
		s.follow(buffer[:n])
		cause := s.cause()
		if err == nil || cause == nil || errors.Is(cause, context.Canceled) {
			return n, err
		}
		if s.lastWord = bytes.NewReader(nil); s.farewell != nil && s.left == 0 && len(s.header) == 0 {
			s.lastWord.Reset(s.farewell("the Tenure proxy ended this session: " + cause.Error()))
		}
		return n, nil
	}
	if s.lastWord.Len() == 0 {
		return 0, errCut
	}
	return s.lastWord.Read(buffer)
}

func (s *session) follow(passed []byte) {
	for s.frameSize != nil && uint64(len(passed)) > s.left {
		s.header, passed, s.left = append(s.header, passed[s.left]), passed[s.left+1:], 0
		if size := s.frameSize(s.header); size > 0 {
			s.header, s.left = s.header[:0], size-uint64(len(s.header))
		}
	}
	s.left -= min(s.left, uint64(len(passed)))
}

// tunnel is a session in both directions.
type tunnel struct {
	*session
	io.Writer
}

// CloseWrite passes on that the client has sent all.
func (t tunnel) CloseWrite() error {
	if connection, can := t.Writer.(interface{ CloseWrite() error }); can {
		return connection.CloseWrite()
	}
	return http.ErrNotSupported
}

// statusProtocols have a stream for a Status.
var statusProtocols = []string{remotecommand.StreamProtocolV4Name, remotecommand.StreamProtocolV5Name}

func protocolOf(response *http.Response, subresource string) protocol {
	runs, webSocket := subresource == "exec" || subresource == "attach", strings.EqualFold(response.Header.Get("Upgrade"), "websocket")
	switch {
	case webSocket && runs && slices.Contains(statusProtocols, response.Header.Get(authn.ProtocolHeader)):
		return protocol{webSocketSize, func(reason string) []byte {
			// kubectl shows the Status only after a normal closure.
			return append(webSocketFrame(binaryFrame, []byte{remotecommand.StreamErr}, failure(reason)), closure(normalClosure, reason)...)
		}}
	case webSocket:
		return protocol{webSocketSize, func(reason string) []byte { return closure(policyViolation, reason) }}
	case runs && slices.Contains(statusProtocols, response.Header.Get(httpstream.HeaderProtocolVersion)):
		return protocol{spdySize, spdyFailure}
	case subresource == "log":
		return protocol{farewell: func(reason string) []byte { return []byte("\n" + reason + "\n") }}
	}
	return protocol{}
}

func failure(reason string) []byte {
	// A Status always encodes.
	encoded, _ := json.Marshal(metav1.Status{Status: metav1.StatusFailure, Reason: metav1.StatusReasonForbidden, Message: reason})
	return encoded
}

// These are from RFC 6455. A server's frames have no mask.
const (
	binaryFrame, closeFrame        = 0x82, 0x88
	normalClosure, policyViolation = 1000, 1008
	maxShort, twoBytes             = 125, 126
)

func webSocketSize(start []byte) uint64 {
	switch {
	case len(start) == 2 && start[1] <= maxShort:
		return 2 + uint64(start[1])
	case len(start) == 4 && start[1] == twoBytes:
		return 4 + uint64(binary.BigEndian.Uint16(start[2:]))
	case len(start) == 10:
		return 10 + binary.BigEndian.Uint64(start[2:])
	}
	return 0
}

func webSocketFrame(kind byte, parts ...[]byte) []byte {
	payload := slices.Concat(parts...)
	if len(payload) <= maxShort {
		return append([]byte{kind, byte(len(payload))}, payload...)
	}
	return append(binary.BigEndian.AppendUint16([]byte{kind, twoBytes}, uint16(len(payload))), payload...)
}

func closure(code uint16, reason string) []byte {
	return webSocketFrame(closeFrame, binary.BigEndian.AppendUint16(nil, code), []byte(reason[:min(len(reason), maxShort-2)]))
}

// A SPDY frame starts with four bytes for its stream or its type, one of flags and three for its length.
func spdySize(start []byte) uint64 {
	if len(start) < 8 {
		return 0
	}
	return 8 + uint64(binary.BigEndian.Uint32(start[4:])&0xffffff)
}

// spdyFailure is the last data of the first stream, which client-go opens for the Status.
func spdyFailure(reason string) []byte {
	const firstStream, finished = 1, 1 << 24
	status := failure(reason)
	header := binary.BigEndian.AppendUint32(nil, firstStream)
	return append(binary.BigEndian.AppendUint32(header, finished|uint32(len(status))), status...)
}
