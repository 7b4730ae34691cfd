package serve_test

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/kube/serve"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestShutdownFinishesARequestInFlight(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	listener, draining := listen(t), make(chan struct{})
	endpoint := serve.NewEndpoint(ctx, listener, nil, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stop()
		<-draining
		if r.Context().Err() != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}), slog.LevelDebug)
	endpoint.RegisterOnShutdown(func() { close(draining) })
	ended, drained := make(chan error), false
	go func() {
		ended <- serve.Run(ctx, "serving", 0, func(ctx context.Context) { drained = ctx.Err() == nil }, endpoint)
	}()

	response, err := http.Get("http://" + listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if err := <-ended; err != nil || !drained || response.StatusCode != http.StatusOK {
		t.Errorf("Run = %v, drained = %t, status = %d", err, drained, response.StatusCode)
	}
}

func TestResponsesCloseTheirConnectionOnceTheContextHasEnded(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	endpoint := serve.NewEndpoint(ctx, nil, nil, http.NotFoundHandler(), slog.LevelDebug)
	closes := func(upgrade string) bool {
		request, response := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.Header.Set("Upgrade", upgrade)
		endpoint.Handler.ServeHTTP(response, request)
		return response.Header().Get("Connection") == "close"
	}
	before := closes("")
	stop()
	if after, upgrade := closes(""), closes("websocket"); before || !after || upgrade {
		t.Errorf("closes: before = %t, after = %t, an upgrade = %t", before, after, upgrade)
	}
}

func TestAFailedEndpointEndsTheRun(t *testing.T) {
	listener := listen(t)
	_ = listener.Close()
	endpoint := serve.NewEndpoint(t.Context(), listener, nil, http.NotFoundHandler(), slog.LevelDebug)
	if err := serve.Run(t.Context(), "serving", 0, nil, endpoint); err == nil || !strings.HasPrefix(err.Error(), "serving: ") {
		t.Errorf("got %v", err)
	}
}
