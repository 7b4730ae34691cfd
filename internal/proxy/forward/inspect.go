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

// EndCleanly is the Inspector of a stream that the proxy may end. The client then sees what it
// sees when the API server ends one, and asks again.
func EndCleanly(response *http.Response) error {
	if response.StatusCode == http.StatusOK {
		response.Body = cleanEnd{response.Body, response.Request.Context().Err}
	}
	return nil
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
