package filtering

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/test/harness"
)

type record struct {
	Caller, Impersonator, Verb, Resource, AuditID, Grants string
	Outcome                                               int32
}

// Not parallel: the logs are short while few tests have run.
func TestElevatedReadsLeaveARecord(t *testing.T) {
	user, labels := newCaller(t), uniqueLabels()
	shown, hidden := runtimeClasses.create(t, "", labels), runtimeClasses.create(t, "", nil)
	settings := grant(t, user.Subject, entry(runtimeClasses, labels))
	user.awaitView(t, runtimeClasses.all(), shown)
	impersonator := cluster.ClusterAdmin.Via(t, cluster.Proxies[0]).With(t, func(config *rest.Config) {
		config.Impersonate = rest.ImpersonationConfig{UserName: user.Subject.Name}
	})

	forwarded := get(t, user.User, secrets.in("default")).header.Get("Audit-Id")
	for _, read := range []struct {
		answer http.Header
		want   record
	}{
		{get(t, user.User, runtimeClasses.all()).header, record{Verb: "list", Outcome: http.StatusOK}},
		{get(t, user.User, runtimeClasses.named(shown)).header, record{Verb: "get", Outcome: http.StatusOK}},
		{get(t, user.User, runtimeClasses.named(hidden)).header, record{Verb: "get", Outcome: http.StatusNotFound}},
		{follow(t, user.User, runtimeClasses, shown).Header, record{Verb: "watch", Outcome: http.StatusOK}},
		{
			get(t, impersonator, runtimeClasses.all()).header,
			record{Verb: "list", Outcome: http.StatusOK, Impersonator: cluster.ClusterAdmin.Subject.Name},
		},
	} {
		want := read.want
		want.Caller, want.Resource = user.Subject.Name, "runtimeclasses"
		want.AuditID = read.answer.Get("Audit-Id")
		want.Grants = "GlobalProxySettings/" + settings.Name + " spec.rules[0].clusterResources[0]"
		harness.Eventually(t, func() error {
			return errors.Join(harness.Equal(recordsOf(t, want.AuditID), []record{want}), auditedAsTheProxy(t, want.AuditID))
		})
	}
	harness.WantEqual(t, recordsOf(t, forwarded), nil)
}

func recordsOf(t *testing.T, auditID string) (records []record) {
	t.Helper()
	for line := range strings.Lines(cluster.Proxies[0].Log(t)) {
		if strings.Contains(line, auditID) && strings.HasSuffix(line, "\n") {
			event := decode[auditv1.Event](t, []byte(line))
			found := record{
				Caller: event.User.Username, Verb: event.Verb, Resource: event.ObjectRef.Resource, AuditID: string(event.AuditID),
				Grants: event.Annotations["tenure-project.github.io/grants"], Outcome: event.ResponseStatus.Code,
			}
			if event.ImpersonatedUser != nil {
				found.Caller, found.Impersonator = event.ImpersonatedUser.Username, found.Caller
			}
			records = append(records, found)
		}
	}
	return records
}

func auditedAsTheProxy(t *testing.T, auditID string) error {
	t.Helper()
	if !slices.ContainsFunc(cluster.AuditLog(t), func(call auditv1.Event) bool {
		return string(call.AuditID) == auditID && call.User.Username == harness.ProxyUsername
	}) {
		return fmt.Errorf("the API server has no request of the proxy with the audit ID %q", auditID)
	}
	return nil
}
