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

	w := &openWatch{names: make(chan string, 1000), body: response.Body}
	go func() {
		defer close(w.names)
		for decoder := json.NewDecoder(response.Body); ; {
			var event struct {
				Type   watch.EventType
				Object metav1.PartialObjectMetadata
			}
			if w.end = decoder.Decode(&event); w.end != nil {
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
func (m team) wantDelivery(t *testing.T, watches ...*openWatch) {
	t.Helper()
	settings := &corev1.ConfigMap{ObjectMeta: harness.NamedIn(m.namespace, harness.UniqueName("settings"))}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), settings))
	for _, w := range watches {
		w.awaitName(t, settings.Name)
	}
}

func TestForwardedWatchEndsWithTheRights(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	viewer := cluster.TenantUser(t)
	viewerBinding := team.bind(t, viewer, "view")
	account, accountBinding := team.newAccount(t, "view")
	bystander, _ := team.newAccount(t, "view")
	spareBinding := team.bind(t, bystander, "edit")
	watchAs := func(user *harness.User) *openWatch { return startWatch(t, proxied(t, user), team.configMaps()) }
	ofViewer, ofAccount, ofOwner, ofBystander := watchAs(viewer), watchAs(account), watchAs(team.owner), watchAs(bystander)
	team.wantDelivery(t, ofViewer, ofAccount, ofOwner, ofBystander)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), spareBinding))
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), viewerBinding))
	_ = ofViewer.awaitEnd(t)
	team.wantDelivery(t, ofAccount, ofOwner, ofBystander)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), accountBinding))
	_ = ofAccount.awaitEnd(t)
	team.wantDelivery(t, ofOwner, ofBystander)

	cluster.EditTenant(t, team.tenant, func() { team.tenant.Spec.Owners[0].Name = harness.UniqueName("successor") })
	_ = ofOwner.awaitEnd(t)
	team.wantDelivery(t, ofBystander)
}

func TestWatchEndsWithTheCredential(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	lasting, _ := team.newAccount(t, "view")
	doomed := cluster.ServiceAccount(t, team.namespace, "doomed")
	team.bind(t, doomed, "view")
	// Both last long enough for a busy machine to open the watches.
	expiry := time.Now().Add(10 * time.Second)
	const apiServerLeeway = time.Minute
	shortToken := withToken(t, lasting, cluster.TokenExpiringAt(t, lasting, expiry.Add(-apiServerLeeway)))
	shortCertificate := withCertificate(t, team.owner, issueChanged(t, cluster.ControlPlane.CA, func(certificate *x509.Certificate) {
		certificate.RawSubject, certificate.Subject.CommonName, certificate.NotAfter = nil, team.owner.Subject.Name, expiry
	}))

	watchAs := func(user *harness.User) *openWatch { return startWatch(t, proxied(t, user), team.configMaps()) }
	ending := map[string]*openWatch{"expired token": watchAs(shortToken), "expired certificate": watchAs(shortCertificate), "deleted account": watchAs(doomed)}
	ofLasting := watchAs(lasting)
	team.wantDelivery(t, slices.Collect(maps.Values(ending))...)
	ending["deleted account, filtered"] = startWatch(t, proxied(t, doomed), "/api/v1/namespaces")

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), &corev1.ServiceAccount{ObjectMeta: harness.NamedIn(team.namespace, "doomed")}))
	for name, w := range ending {
		t.Run(name, func(t *testing.T) { _ = w.awaitEnd(t) })
	}
	team.wantDelivery(t, ofLasting)
}
