package forwarding

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

func TestShutdownDrains(t *testing.T) {
	t.Parallel()
	team, relay := cluster.NewTeam(t), cluster.StartRelay(t)
	proxy := cluster.StartProxy(t, relay.Flag)
	owner := team.Owner.Via(t, proxy)
	var watches []*openWatch
	for _, caller := range []*harness.User{owner, overHTTP1(t, owner)} {
		forwarded, filtered := startWatch(t, caller, configMapsPath(team)), startWatch(t, caller, "/api/v1/namespaces")
		wantDelivery(t, team, forwarded)
		filtered.awaitName(t, team.Namespace.Name)
		watches = append(watches, forwarded, filtered)
	}

	// This write stays in flight until the rest of its body is sent.
	body, sender := io.Pipe()
	defer sender.Close()
	path := configMapsPath(team) + "?fieldManager=slow"
	written := make(chan error, 1)
	go func() {
		got, err := call{method: http.MethodPost, path: path, body: body}.try(t, owner)
		written <- errors.Join(err, got.hasCode(http.StatusCreated))
	}()
	_, err := io.WriteString(sender, `{"metadata":`)
	harness.Must(t, err)
	harness.Eventually(t, func() error { return harness.Equal(len(relay.Requests(path)), 1) })

	clean := make(chan bool, 1)
	go func() { clean <- proxy.Stop() }()
	for _, w := range watches {
		if end := w.awaitEnd(t); !errors.Is(end, io.EOF) {
			t.Errorf("a watch was cut off: %v", end)
		}
	}
	harness.WantEqual(t, proxy.ProbePort.CheckReady(t.Context()) != nil, true)

	_, err = io.WriteString(sender, `{"name":"late"}}`)
	harness.Must(t, errors.Join(err, sender.Close()))
	harness.Must(t, await(t, written))
	harness.WantEqual(t, await(t, clean), true)
}

func TestShutdownIsNotHeldUpByStreams(t *testing.T) {
	t.Parallel()
	team, proxy := cluster.NewTeam(t), cluster.StartProxy(t)
	pod := cluster.RunPod(t, team.Namespace.Name, harness.Container{
		Log: func(ctx context.Context, log io.Writer) {
			_, _ = io.WriteString(log, "open\n")
			<-ctx.Done()
		},
		Run: func(_ []string, streams harness.Streams) int {
			_, _ = io.WriteString(streams.Out, "open\n")
			<-t.Context().Done()
			return 0
		},
	})
	r := route{user: team.Owner.Via(t, proxy), namespace: team.Namespace.Name, webSocket: true}
	harness.WantEqual(t, await(t, start(t, r.kubectl(t, "logs", "--follow", pod.Name))), "open")
	harness.WantEqual(t, await(t, start(t, r.kubectl(t, "exec", pod.Name, "--", "sh"))), "open")
	harness.WantEqual(t, proxy.Stop(), true)
}

func TestShutdownDelayServesWhileUnready(t *testing.T) {
	t.Parallel()
	proxy := cluster.StartProxy(t, "--shutdown-delay=1h")
	user, probes := cluster.TenantUser(t).Via(t, proxy), plainClient(t, proxy.ProbePort)
	go proxy.Stop()

	harness.Eventually(t, func() error {
		return harness.Equal(get("/readyz", nil).as(t, probes).code >= http.StatusInternalServerError, true)
	})
	get("/healthz", nil).as(t, probes).want(t, http.StatusOK)
	get("/api/v1/namespaces", nil).as(t, user).want(t, http.StatusOK)
	harness.WantEqual(t, whoAmI(nil).as(t, user).identity(t).Username, user.Subject.Name)
}
