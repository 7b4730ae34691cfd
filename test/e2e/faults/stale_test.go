package faults

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/test/harness"
)

const proxyIsStale = `tenure_view_stale{component="proxy"}`

func TestProxyWithAHungWatchReturns503(t *testing.T) {
	t.Parallel()
	team, relay, guest := cluster.NewTeam(t), cluster.StartRelay(t), cluster.TenantUser(t)
	owners := team.Tenant.Spec.Owners
	cluster.EditTenant(t, team.Tenant, func() {
		team.Tenant.Spec.Owners = harness.NewTenant(team.Owner.Subject, guest.Subject).Spec.Owners
	})
	proxy := cluster.StartProxy(t, relay.Flag, "--max-staleness=4s")
	owner, guest := team.Owner.Via(t, proxy), guest.Via(t, proxy)
	harness.Must(t, guest.Sees(t, team.Namespace.Name))
	events, err := guest.Clientset.CoreV1().Namespaces().Watch(t.Context(), metav1.ListOptions{})
	harness.Must(t, err)
	defer events.Stop()
	harness.Must(t, harness.Equal((<-events.ResultChan()).Type, watch.Added))

	release := relay.Hold(watchesOf("tenants"))
	cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.Owners = owners })
	awaitMetric(t, proxy, proxyIsStale, 1)

	// 410 makes the client list again, on whichever replica it goes to.
	last := <-events.ResultChan()
	if last.Type == watch.Modified {
		// The namespace records its owners.
		last = <-events.ResultChan()
	}
	if last.Type != watch.Error || !apierrors.IsResourceExpired(apierrors.FromObject(last.Object)) {
		t.Fatalf("the watch went on with %v", last)
	}
	api := guest.Clientset.CoreV1().RESTClient()
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "list", Resource: "namespaces"}
	for _, request := range []*rest.Request{
		api.Get().Resource("namespaces"), api.Get().Resource("namespaces").Name(team.Namespace.Name), api.Get().Resource("configmaps"),
		api.Get().Resource("namespaces").Param("watch", "true"),
		guest.Clientset.AuthorizationV1().RESTClient().Post().Resource("selfsubjectaccessreviews").Body(review),
	} {
		harness.Must(t, isStale(request.MaxRetries(0).Do(t.Context()).Error()))
	}
	harness.Must(t, harness.Failed(proxy.Probe(t.Context(), "/readyz/serving"), "stale", "Tenant"))
	harness.Must(t, proxy.Probe(t.Context(), "/healthz"))
	// What the API server decides still passes.
	harness.Must(t, owner.Create(t.Context(), harness.NewConfigMap(team.Namespace.Name)))

	release()
	proxy.AwaitReady(t)
	harness.Must(t, errors.Join(guest.Sees(t), owner.Sees(t, team.Namespace.Name)))
}

func TestProxyWithABrokenWatchDoesNotWaitForTheBound(t *testing.T) {
	t.Parallel()
	team, relay := cluster.NewTeam(t), cluster.StartRelay(t)
	proxy := cluster.StartProxy(t, relay.Flag, "--max-staleness=15m")
	owner := team.Owner.Via(t, proxy)

	relay.Cut()
	harness.Eventually(t, func() error {
		return isStale(owner.Clientset.CoreV1().RESTClient().Get().Resource("namespaces").MaxRetries(0).Do(t.Context()).Error())
	})
	grown := team.InNewNamespace(t, nil).Namespace.Name
	relay.Restore(t)
	proxy.AwaitReady(t)
	harness.Must(t, owner.Sees(t, team.Namespace.Name, grown))
}

func TestQuietWatchesAreNotStale(t *testing.T) {
	t.Parallel()
	relay := cluster.StartRelay(t)
	proxy := cluster.StartProxy(t, relay.Flag, "--max-staleness=6s")
	// Nothing in this package writes one, and four renewals outlast the bound.
	const quiet = "/v1beta1/proxysettings"
	harness.Eventually(t, func() error {
		harness.Must(t, proxy.Probe(t.Context(), "/readyz"))
		return harness.Equal(len(relay.Requests(quiet)) > 5, true)
	})
	renewals := relay.Requests(quiet)[2:]
	harness.Must(t, harness.Equal(slices.DeleteFunc(renewals, func(request harness.RelayedRequest) bool {
		return harness.Contains(request.URI, "watch=true", "resourceVersion=") == nil &&
			harness.Contains(request.URI, "sendInitialEvents") != nil
	}), nil))
	for _, series := range []string{"go_goroutines", "go_gc_heap_live_bytes", "process_cpu_seconds_total"} {
		for _, replica := range []*harness.Replica{proxy, cluster.Managers[0]} {
			_, err := replica.Metric(t.Context(), series)
			harness.Must(t, err)
		}
	}
}

// isStale returns an error unless err is a Status that says so, and asks the client to try again.
func isStale(err error) error {
	var status *apierrors.StatusError
	if _, retry := apierrors.SuggestsClientDelay(err); !retry || !errors.As(err, &status) ||
		status.ErrStatus.Code != http.StatusServiceUnavailable {
		return fmt.Errorf("want a 503 with a delay, got: %v", err) //nolint:errorlint // It may be nil.
	}
	return harness.Failed(err, "stale")
}
