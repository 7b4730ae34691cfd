package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// server is the API server or a proxy, reached as client-go would: over HTTP/2, accepting gzip.
type server struct {
	url, secret string
	transport   http.RoundTripper
}

// call is a request that can be made many times.
type call struct {
	server             *server
	user, method, path string
	body               []byte
	// accept is JSON unless set.
	accept      string
	contentType string
}

func (c *cluster) newServer(address string) (*server, error) {
	config := rest.AnonymousClientConfig(c.plane.Admin)
	transport, err := rest.TransportFor(config)
	return &server{url: address, secret: c.secret, transport: transport}, err
}

func (s *server) get(user, path string) call {
	return call{server: s, user: user, method: http.MethodGet, path: path}
}

func (s *server) list(user, path, selector string) call {
	return s.get(user, path+"?labelSelector="+url.QueryEscape(selector))
}

func (s *server) create(user, path string, object runtime.Object) call {
	// The API's types always encode.
	body, _ := json.Marshal(object)
	return call{server: s, user: user, method: http.MethodPost, path: path, body: body, contentType: runtime.ContentTypeJSON}
}

func (s *server) patch(path, mergePatch string) call {
	return call{
		server: s, user: admin, method: http.MethodPatch, path: path, body: []byte(mergePatch), contentType: "application/merge-patch+json",
	}
}

// open returns the body of a successful answer.
func (c call) open(ctx context.Context) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, c.method, c.server.url+c.path, bytes.NewReader(c.body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.server.secret+c.user)
	request.Header.Set("Accept", cmp.Or(c.accept, runtime.ContentTypeJSON))
	if c.contentType != "" {
		request.Header.Set("Content-Type", c.contentType)
	}
	response, err := c.server.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		status, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s %s%s as %s: %s", c.method, c.server.url, c.path, c.user, bytes.TrimSpace(status))
	}
	return response.Body, nil
}

// do reads the whole answer, and drops it.
func (c call) do(ctx context.Context) error {
	body, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(io.Discard, body)
	return err
}

func decode[Answer any](ctx context.Context, c call) (answer Answer, err error) {
	body, err := c.open(ctx)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	return answer, json.NewDecoder(body).Decode(&answer)
}

func doAll(ctx context.Context, calls ...call) error {
	for _, c := range calls {
		if err := c.do(ctx); err != nil {
			return err
		}
	}
	return nil
}
