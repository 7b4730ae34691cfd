package forwarding

import (
	"crypto/x509"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/test/harness"
)

// openWatch is a watch in JSON, which shows how its stream ended.
type openWatch struct {
	// names has the object of each event but errors, and is closed at the end.
	names chan string
	// end is io.EOF if the stream ended cleanly. It may be read once names is closed.
	end  error
	body io.Closer
}

func startWatch(t *testing.T, user *harness.User, collection string) *openWatch {
	t.Helper()
	response, err := get(collection+"?watch=true", nil).open(t, user)
	harness.Must(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	harness.Must(t, harness.Equal(response.StatusCode, http.StatusOK))

	decoder := json.NewDecoder(response.Body)
	w := follow(func(event *watchEvent) error { return decoder.Decode(event) })
	w.body = response.Body
	return w
}

type watchEvent struct {
	Type   watch.EventType
	Object metav1.PartialObjectMetadata
}

func follow(next func(*watchEvent) error) *openWatch {
	w := &openWatch{names: make(chan string, 1000)}
	go func() {
		defer close(w.names)
		for {
			var event watchEvent
			w.end = next(&event)
			if w.end != nil {
				return
			}
			if event.Type != watch.Error {
				w.names <- event.Object.Name
			}
		}
	}()
	return w
}

func (w *openWatch) awaitName(t *testing.T, want string) {
	t.Helper()
	for name := await(t, w.names); name != want; name = await(t, w.names) {
		if name == "" {
			t.Fatalf("the watch ended before %s came: %v", want, w.end)
		}
	}
}

func (w *openWatch) awaitEnd(t *testing.T) error {
	t.Helper()
	for await(t, w.names) != "" {
		continue
	}
	return w.end
}

// wantDelivery shows that watches of the team's ConfigMaps are alive.
func wantDelivery(t *testing.T, m harness.Team, watches ...*openWatch) {
	t.Helper()
	settings := &corev1.ConfigMap{ObjectMeta: harness.NamedIn(m.Namespace.Name, harness.UniqueName("settings"))}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), settings))
	for _, w := range watches {
		w.awaitName(t, settings.Name)
	}
}

func TestForwardedWatchEndsWithTheRights(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	viewer := cluster.TenantUser(t)
	viewerBinding := bind(t, team, viewer, "view")
	account, accountBinding := newAccount(t, team, "view")
	bystander, _ := newAccount(t, team, "view")
	spareBinding := bind(t, team, bystander, "edit")
	watchAs := func(user *harness.User) *openWatch { return startWatch(t, proxied(t, user), configMapsPath(team)) }
	ofViewer, ofAccount, ofOwner, ofBystander := watchAs(viewer), watchAs(account), watchAs(team.Owner), watchAs(bystander)
	wantDelivery(t, team, ofViewer, ofAccount, ofOwner, ofBystander)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), spareBinding))
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), viewerBinding))
	_ = ofViewer.awaitEnd(t)
	wantDelivery(t, team, ofAccount, ofOwner, ofBystander)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), accountBinding))
	_ = ofAccount.awaitEnd(t)
	wantDelivery(t, team, ofOwner, ofBystander)

	cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.Owners[0].Name = harness.UniqueName("successor") })
	_ = ofOwner.awaitEnd(t)
	wantDelivery(t, team, ofBystander)
}

func TestForwardedWebSocketWatchEndsWithTheRights(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	viewer := cluster.TenantUser(t)
	binding := bind(t, team, viewer, "view")
	socket := proxied(t, viewer).DialWebSocket(t, configMapsPath(team)+"?watch=true", "application/json")

	w := follow(func(event *watchEvent) error { return socket.ReadJSON(event) })
	wantDelivery(t, team, w)
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), binding))
	_ = w.awaitEnd(t)
}

func TestWatchEndsWithTheCredential(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	lasting, _ := newAccount(t, team, "view")
	doomed := cluster.ServiceAccount(t, team.Namespace.Name, "doomed")
	bind(t, team, doomed, "view")
	// Both last long enough for a busy machine to open the watches.
	expiry := time.Now().Add(10 * time.Second)
	const apiServerLeeway = time.Minute
	shortToken := withToken(t, lasting, cluster.TokenExpiringAt(t, lasting, expiry.Add(-apiServerLeeway)))
	shortCertificate := withCertificate(t, team.Owner, issueChanged(t, cluster.ControlPlane.CA, func(certificate *x509.Certificate) {
		certificate.RawSubject, certificate.Subject.CommonName, certificate.NotAfter = nil, team.Owner.Subject.Name, expiry
	}))

	watchAs := func(user *harness.User) *openWatch { return startWatch(t, proxied(t, user), configMapsPath(team)) }
	ending := map[string]*openWatch{
		"expired token": watchAs(shortToken), "expired certificate": watchAs(shortCertificate), "deleted account": watchAs(doomed),
	}
	ofLasting := watchAs(lasting)
	wantDelivery(t, team, slices.Collect(maps.Values(ending))...)
	ending["deleted account, filtered"] = startWatch(t, proxied(t, doomed), "/api/v1/namespaces")

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(),
		&corev1.ServiceAccount{ObjectMeta: harness.NamedIn(team.Namespace.Name, "doomed")}))
	for name, w := range ending {
		t.Run(name, func(t *testing.T) { _ = w.awaitEnd(t) })
	}
	wantDelivery(t, team, ofLasting)
}
