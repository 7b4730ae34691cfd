// Package management is a typed client for the part of the NetBird management API that Tenure uses.
package management

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"
)

const (
	requestTimeout = 30 * time.Second
	// Lists are not paginated, and a peer takes about a kilobyte.
	maxResponseBytes = 64 << 20
)

// Client calls one management server. It repeats no request: a repeated POST would make a second object.
type Client struct {
	base      string
	tokenFile string
	http      *http.Client
}

// New returns a client that reads its token from the file at each request, so that the token can be rotated.
func New(address, tokenFile string) (*Client, error) {
	if err := CheckURL(address); err != nil {
		return nil, err
	}
	if _, err := ReadToken(tokenFile); err != nil {
		return nil, err
	}
	return &Client{base: strings.TrimRight(address, "/") + "/api/", tokenFile: tokenFile, http: &http.Client{
		Timeout: requestTimeout,
		// A redirect could carry the token to another server.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// CheckURL rejects an address to which a token cannot safely be sent.
func CheckURL(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case err != nil, parsed.Hostname() == "", parsed.Scheme != "https" && parsed.Scheme != "http":
		return errors.New("the NetBird management URL must look like https://host[:port]")
	case parsed.User != nil, strings.ContainsAny(address, "?#"):
		return errors.New("the NetBird management URL must have no credentials, query or fragment")
	case parsed.Scheme == "http" && !isLoopback(parsed.Hostname()):
		return fmt.Errorf("the NetBird management URL %q must use https: plain HTTP is accepted for loopback only", address)
	}
	return nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// ReadToken returns the token in a file, without the space around it.
func ReadToken(file string) (string, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("reading the NetBird token: %w", err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" {
		return "", fmt.Errorf("the NetBird token file %s is empty", file)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("the NetBird token file %s must hold one token and nothing else", file)
	}
	return token, nil
}

func read[Response any](ctx context.Context, c *Client, path string) (Response, error) {
	return call[Response](ctx, c, http.MethodGet, path, nil)
}

func write[Response, Request any](ctx context.Context, c *Client, method, path string, request Request) (none Response, _ error) {
	body, err := json.Marshal(request)
	if err != nil {
		return none, err
	}
	return call[Response](ctx, c, method, path, body)
}

func remove(ctx context.Context, c *Client, path string) error {
	_, err := c.do(ctx, http.MethodDelete, path, nil)
	return err
}

func call[Response any](ctx context.Context, c *Client, method, path string, body []byte) (none Response, _ error) {
	var answer Response
	content, err := c.do(ctx, method, path, body)
	if err != nil {
		return none, err
	}
	if err := json.Unmarshal(content, &answer); err != nil {
		return none, fmt.Errorf("NetBird's answer to %s /api/%s is not the expected JSON: %w", method, path, err)
	}
	return answer, nil
}

func (c *Client) do(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	token, err := ReadToken(c.tokenFile)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Token "+token)
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "tenure")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("calling NetBird: %w", err)
	}
	defer response.Body.Close()

	content, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1))
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, &Error{Status: response.StatusCode, Request: method + " /api/" + path, Message: messageOf(content, token)}
	case err != nil:
		return nil, fmt.Errorf("reading NetBird's answer to %s /api/%s: %w", method, path, err)
	case len(content) > maxResponseBytes:
		return nil, fmt.Errorf("NetBird's answer to %s /api/%s is larger than %d MiB", method, path, maxResponseBytes>>20)
	}
	return content, nil
}

// item returns the path of one object. An id may come from a user's manifest.
func item(collection, id string) string {
	return collection + "/" + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
}
