package forwarding

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/tenure-project/tenure/test/harness"
)

// route is one caller's connection to a tunnel.
type route struct {
	user      *harness.User
	namespace string
	webSocket bool
}

func (r route) kubectl(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	command := r.user.KubectlCommand(t, append([]string{"--namespace", r.namespace}, args...)...)
	enabled := strconv.FormatBool(r.webSocket)
	command.Env = append(command.Env, "KUBECTL_REMOTE_COMMAND_WEBSOCKETS="+enabled, "KUBECTL_PORT_FORWARD_WEBSOCKETS="+enabled)
	return command
}

// wantTunnel shows which protocol was used, since kubectl falls back to SPDY silently.
func (r route) wantTunnel(t *testing.T, pod, subresource string) {
	t.Helper()
	handshakes := sets.New[string]()
	for _, event := range awaitAudited(t, pod+"/"+subresource) {
		handshakes.Insert(fmt.Sprint(callerOf(event).Username, " ", event.Verb, " ", event.ResponseStatus.Code))
	}
	verb := "create"
	if r.webSocket {
		verb = "get"
	}
	harness.WantEqual(t, sets.List(handshakes), []string{r.user.Subject.Name + " " + verb + " 101"})
}

// start returns the lines of a command's output as they come.
func start(t *testing.T, command *exec.Cmd) <-chan string {
	t.Helper()
	output, err := command.StdoutPipe()
	harness.Must(t, err)
	command.Stderr = command.Stdout
	harness.Must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	lines := make(chan string, 100)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(output); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}

func TestStreams(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	account, _ := newAccount(t, team, "admin")
	for credential, user := range map[string]*harness.User{"certificate": proxied(t, team.Owner), "token": proxied(t, account)} {
		t.Run(credential+"/logs", func(t *testing.T) { testFollowedLog(t, route{user: user, namespace: team.Namespace.Name}) })
		for protocol, webSocket := range map[string]bool{"WebSocket": true, "SPDY": false} {
			r := route{user, team.Namespace.Name, webSocket}
			t.Run(credential+"/exec/"+protocol, func(t *testing.T) { testExec(t, r) })
			t.Run(credential+"/resize/"+protocol, func(t *testing.T) { testResize(t, r) })
			t.Run(credential+"/attach/"+protocol, func(t *testing.T) { testAttach(t, r) })
			t.Run(credential+"/port-forward/"+protocol, func(t *testing.T) { testPortForward(t, r) })
		}
	}
}

func testExec(t *testing.T, r route) { //nolint:thelper // It is the body of a test.
	// The answer starts only once the input has ended, so it needs the half-close.
	pod := cluster.RunPod(t, r.namespace, harness.Container{Run: func(command []string, streams harness.Streams) int {
		input, _ := io.ReadAll(streams.In)
		_, _ = streams.Out.Write(input)
		_, _ = fmt.Fprintf(streams.Err, "%q read %d bytes\n", command, len(input))
		return 42
	}})
	input := make([]byte, 1<<20)
	_, _ = rand.Read(input)

	var output, report bytes.Buffer
	command := r.kubectl(t, "exec", "--stdin", pod.Name, "--", "copy", "a b;c&d=%2F")
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(input), &output, &report
	if err := command.Run(); command.ProcessState.ExitCode() != 42 {
		t.Fatalf("want exit status 42, got %v: %s", err, &report)
	}
	if !bytes.Equal(output.Bytes(), input) {
		t.Errorf("the %d bytes of output differ from the input", output.Len())
	}
	harness.WantContains(t, report.String(), `["copy" "a b;c&d=%2F"] read 1048576 bytes`)
	r.wantTunnel(t, pod.Name, "exec")
}

type terminalSizes chan *remotecommand.TerminalSize

func (s terminalSizes) Next() *remotecommand.TerminalSize { return <-s }

// testResize uses kubectl's library, because kubectl sends sizes only from a real terminal.
func testResize(t *testing.T, r route) { //nolint:thelper // It is the body of a test.
	pod := cluster.RunPod(t, r.namespace, harness.Container{Run: func(_ []string, streams harness.Streams) int {
		_, _ = fmt.Fprint(streams.Out, <-streams.Resizes, <-streams.Resizes)
		return 0
	}})
	address := r.user.Clientset.CoreV1().RESTClient().Post().Namespace(r.namespace).Resource("pods").Name(pod.Name).SubResource("exec").
		Param("command", "sh").Param("stdout", "true").Param("tty", "true").URL()
	executor, err := remotecommand.NewSPDYExecutor(r.user.Config, http.MethodPost, address)
	if r.webSocket {
		executor, err = remotecommand.NewWebSocketExecutor(r.user.Config, http.MethodGet, address.String())
	}
	harness.Must(t, err)
	sizes := make(terminalSizes, 2)
	sizes <- &remotecommand.TerminalSize{Width: 80, Height: 24}
	sizes <- &remotecommand.TerminalSize{Width: 132, Height: 50}
	close(sizes)

	var output strings.Builder
	harness.Must(t, executor.StreamWithContext(t.Context(),
		remotecommand.StreamOptions{Stdout: &output, Tty: true, TerminalSizeQueue: sizes}))
	harness.WantEqual(t, output.String(), "{80 24} {132 50}")
}

func testAttach(t *testing.T, r route) { //nolint:thelper // It is the body of a test.
	released := make(chan struct{})
	pod := cluster.RunPod(t, r.namespace, harness.Container{Run: func(_ []string, streams harness.Streams) int {
		defer close(released)
		for scanner := bufio.NewScanner(streams.In); scanner.Scan(); {
			_, _ = fmt.Fprintln(streams.Out, strings.ToUpper(scanner.Text()))
		}
		return 0
	}})
	command := r.kubectl(t, "attach", "--stdin", "--quiet", pod.Name)
	keyboard, err := command.StdinPipe()
	harness.Must(t, err)
	screen := start(t, command)
	for _, word := range []string{"one", "two"} {
		_, err := fmt.Fprintln(keyboard, word)
		harness.Must(t, err)
		harness.WantEqual(t, await(t, screen), strings.ToUpper(word))
	}

	harness.Must(t, command.Process.Kill())
	await(t, released)
	r.wantTunnel(t, pod.Name, "attach")
}

func testPortForward(t *testing.T, r route) { //nolint:thelper // It is the body of a test.
	pod := cluster.RunPod(t, r.namespace, harness.Container{Accept: func(port int32, connection io.ReadWriter) {
		request, _ := io.ReadAll(connection)
		_, _ = fmt.Fprintf(connection, "port %d got %s", port, request)
	}})
	announcement := await(t, start(t, r.kubectl(t, "port-forward", "--address=127.0.0.1", pod.Name, ":8080")))
	address, err := net.ResolveTCPAddr("tcp", regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(announcement))
	if err != nil || address.Port == 0 {
		t.Fatalf("kubectl says: %s", announcement)
	}

	for _, word := range []string{"first", "second"} {
		connection, err := net.DialTCP("tcp", nil, address)
		harness.Must(t, err)
		_, err = io.WriteString(connection, word)
		harness.Must(t, errors.Join(err, connection.CloseWrite()))
		reply, err := io.ReadAll(connection)
		harness.Must(t, errors.Join(err, connection.Close()))
		harness.WantEqual(t, string(reply), "port 8080 got "+word)
	}
	r.wantTunnel(t, pod.Name, "portforward")
}

func testFollowedLog(t *testing.T, r route) { //nolint:thelper // It is the body of a test.
	// Each line is written only after the one before has arrived, so a buffer on the way would stall the test.
	written, released := make(chan string, 1), make(chan struct{})
	pod := cluster.RunPod(t, r.namespace, harness.Container{Log: func(ctx context.Context, log io.Writer) {
		defer close(released)
		for {
			select {
			case line := <-written:
				_, _ = fmt.Fprintln(log, line)
			case <-ctx.Done():
				return
			}
		}
	}})
	command := r.kubectl(t, "logs", "--follow", pod.Name)
	read := start(t, command)
	for _, line := range []string{"starting", "listening", "serving"} {
		written <- line
		harness.WantEqual(t, await(t, read), line)
	}
	harness.Must(t, command.Process.Kill())
	await(t, released)
}

func TestDeniedExecIsRelayed(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	viewer := cluster.TenantUser(t)
	bind(t, team, viewer, "view")
	account, _ := newAccount(t, team, "view")
	pod := cluster.RunPod(t, team.Namespace.Name, harness.Container{Run: func([]string, harness.Streams) int {
		t.Error("the command ran")
		return 0
	}})

	for _, user := range []*harness.User{proxied(t, viewer), proxied(t, account)} {
		for _, webSocket := range []bool{true, false} {
			output, _ := route{user, team.Namespace.Name, webSocket}.kubectl(t, "exec", pod.Name, "--", "sh").CombinedOutput()
			harness.WantContains(t, string(output), "forbidden", user.Subject.Name, `cannot create resource "pods/exec"`)
		}
		upgrade := post("/api/v1/namespaces/"+team.Namespace.Name+"/pods/"+pod.Name+"/exec?command=sh&stdout=true", "",
			http.Header{"Connection": {"Upgrade"}, "Upgrade": {"SPDY/3.1"}})
		harness.WantContains(t, upgrade.as(t, overHTTP1(t, user)).wantStatus(t, http.StatusForbidden).Message, "pods/exec")
	}
}
