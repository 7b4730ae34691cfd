package page_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// browser drives one tab of Chromium by the DevTools protocol, over a pipe and with no network.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	// events holds those since the page was opened, by method.
	events map[string][]json.RawMessage
}

type parameters = map[string]any

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func findChromium(t *testing.T) string {
	t.Helper()
	if path := os.Getenv("TENURE_CHROMIUM"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("there is no Chromium on PATH, and TENURE_CHROMIUM names none")
	return ""
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	program := findChromium(t)
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + filepath.Join(t.TempDir(), "profile"), "--no-first-run",
		"--disable-gpu", "--disable-quic",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND",
	}
	if os.Geteuid() == 0 {
		// Chromium does not start as root otherwise.
		args = append(args, "--no-sandbox")
	}
	theirInput, commands, err := os.Pipe()
	must(t, err)
	replies, theirOutput, err := os.Pipe()
	must(t, err)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	command := exec.CommandContext(ctx, program, args...)
	// Every process of the browser shares its standard error, so Wait returns once all have left the profile.
	var log bytes.Buffer
	command.ExtraFiles, command.Stderr, command.WaitDelay = []*os.File{theirInput, theirOutput}, &log, 10*time.Second
	must(t, command.Start())
	t.Cleanup(func() {
		defer cancel()
		// The browser ends with its pipe.
		if err := errors.Join(commands.Close(), command.Wait(), replies.Close()); err != nil || t.Failed() {
			t.Logf("Chromium ended with %v:\n%s", err, &log)
		}
	})
	must(t, errors.Join(theirInput.Close(), theirOutput.Close()))

	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies), events: map[string][]json.RawMessage{}}
	target := call[struct{ TargetID string }](b, "Target.createTarget", parameters{"url": "about:blank"}).TargetID
	b.session = call[struct{ SessionID string }](b, "Target.attachToTarget", parameters{"targetId": target, "flatten": true}).SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.do(domain+".enable", parameters{})
	}
	b.resize(1440, 900)
	return b
}

type message struct {
	ID        int             `json:"id"`
	SessionID string          `json:"sessionId,omitempty"`
	Method    string          `json:"method"`
	Params    json.RawMessage `json:"params"`
	Result    json.RawMessage `json:"result,omitempty"`
	Error     json.RawMessage `json:"error,omitempty"`
}

func (b *browser) receive() (m message) {
	b.t.Helper()
	encoded, err := b.replies.ReadBytes(0)
	must(b.t, err)
	must(b.t, json.Unmarshal(encoded[:len(encoded)-1], &m))
	if m.Method != "" {
		b.events[m.Method] = append(b.events[m.Method], m.Params)
	}
	return m
}

func call[T any](b *browser, method string, given parameters) (result T) {
	b.t.Helper()
	b.lastID++
	params, err := json.Marshal(given)
	must(b.t, err)
	encoded, err := json.Marshal(message{ID: b.lastID, SessionID: b.session, Method: method, Params: params})
	must(b.t, err)
	_, err = b.commands.Write(append(encoded, 0))
	must(b.t, err)
	reply := b.receive()
	for reply.ID != b.lastID {
		reply = b.receive()
	}
	if reply.Error != nil {
		b.t.Fatalf("%s: %s", method, reply.Error)
	}
	must(b.t, json.Unmarshal(reply.Result, &result))
	return result
}

func (b *browser) do(method string, given parameters) {
	b.t.Helper()
	call[struct{}](b, method, given)
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	reply := call[struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}](b, "Runtime.evaluate", parameters{"expression": expression, "returnByValue": true, "awaitPromise": true})
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

func (b *browser) open(page string) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "access.html")
	must(b.t, os.WriteFile(path, []byte(page), 0o600))
	clear(b.events)
	b.do("Page.navigate", parameters{"url": "file://" + path})
	for len(b.events["Page.loadEventFired"]) == 0 {
		b.receive()
	}
}

func (b *browser) resize(width, height int) {
	b.t.Helper()
	b.do("Emulation.setDeviceMetricsOverride", parameters{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// texts returns the text of each element that matches.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, "[...document.querySelectorAll(`"+selector+"`)].map((e) => e.textContent)")
}

func (b *browser) typeInto(selector, text string) {
	b.t.Helper()
	evaluate[struct{}](b, "document.querySelector(`"+selector+"`).focus()")
	b.do("Input.insertText", parameters{"text": text})
}

// keep saves a capture for a person to look at, if a folder was named for that.
func (b *browser) keep(name, method string) {
	b.t.Helper()
	if *captures != "" {
		must(b.t, os.WriteFile(filepath.Join(*captures, name), call[struct{ Data []byte }](b, method, parameters{}).Data, 0o600))
	}
}

func (b *browser) screenshot(name string) {
	b.t.Helper()
	b.keep(name+".png", "Page.captureScreenshot")
}
