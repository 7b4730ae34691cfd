package forward

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
)

// Inspector sees an answer before the client does, and may change it. An error discards the answer.
type Inspector func(*http.Response) error

// Peek returns the body of an answer that holds one object, and leaves it to be read again.
func Peek(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return body, err
}

// Until makes a watch end when a context does, as it would if the API server ended it, so that the client asks again.
// That waits until the stream has begun: a refusal that is still on its way must reach the client whole.
func Until(end context.Context, r *http.Request) (*http.Request, Inspector) {
	ctx, cancel := context.WithCancel(r.Context())
	return r.WithContext(ctx), func(response *http.Response) error {
		if response.StatusCode == http.StatusOK {
			response.Body = cleanEnd{response.Body, ctx.Err}
			context.AfterFunc(end, cancel)
		}
		return nil
	}
}

type cleanEnd struct {
	io.ReadCloser
	ended func() error
}

func (c cleanEnd) Read(buffer []byte) (int, error) {
	n, err := c.ReadCloser.Read(buffer)
	if errors.Is(c.ended(), context.Canceled) {
		return 0, io.EOF
	}
	return n, err
}
