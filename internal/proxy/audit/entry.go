package audit

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/sets"
	auditapi "k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/proxy/authn"
)

// The annotations of an event. Each list has commas between its items.
const (
	// FilteredKey is "true" for a read that the proxy made with its own rights.
	FilteredKey = "tenure-project.github.io/filtered"
	// NamespacesKey lists those that a filtered read across namespaces covered.
	NamespacesKey = "tenure-project.github.io/namespaces"
	// GrantsKey lists the declarations behind a filtered read of cluster-scoped objects.
	GrantsKey = "tenure-project.github.io/grants"
	// RequestKey lists the AccessRequests under which a request was made.
	RequestKey = "tenure-project.github.io/access-request"
	// LentKey is the group that the proxy added, so that the caller could apply a namespace or write an AccessRequest.
	LentKey = "tenure-project.github.io/lent-group"
)

// Entry is the record of one request, which its own goroutine fills in. Nothing is built unless an event is due.
type Entry struct {
	Log     *Log
	Request *http.Request
	Info    *request.RequestInfo
	Began   time.Time
	// TrustsPeer says that the peer's X-Forwarded-For may be believed.
	TrustsPeer bool

	who   *authn.Identity
	id    string
	notes map[string]sets.Set[string]
}

type contextKey struct{}

// Into returns a context from which From gets the entry.
func (e *Entry) Into(ctx context.Context) context.Context {
	return context.WithValue(ctx, contextKey{}, e)
}

// From returns the entry of a request, or one that records nothing.
func From(ctx context.Context) *Entry {
	if e, found := ctx.Value(contextKey{}).(*Entry); found {
		return e
	}
	return &Entry{}
}

// ID returns the audit ID, which the API server's own log must get too.
func (e *Entry) ID() string {
	if e.id == "" {
		e.id = uuid.NewString()
	}
	return e.id
}

// Identified notes the caller as it authenticated. There is no event without one.
func (e *Entry) Identified(who *authn.Identity) {
	if e.who = who; e.Log.policy != nil {
		e.Request.Header.Set(auditapi.HeaderAuditID, e.ID())
	}
}

// Lent notes that a request is forwarded with a group of the proxy's, and has the API server log it under the same ID.
func (e *Entry) Lent(key string, values ...string) {
	if len(values) > 0 {
		e.note(key, values...)
		e.Request.Header.Set(auditapi.HeaderAuditID, e.ID())
	}
}

func (e *Entry) note(key string, values ...string) {
	if len(values) == 0 {
		return
	}
	if e.notes == nil {
		e.notes = map[string]sets.Set[string]{}
	}
	e.notes[key] = sets.New(values...).Union(e.notes[key])
}

// Filtered notes a view through which the request is answered. A watch may have several in turn.
func (e *Entry) Filtered(view access.View) {
	e.note(FilteredKey, "true")
	e.note(NamespacesKey, view.Namespaces()...)
	e.note(GrantsKey, view.Origins()...)
}

// Started records that a watch or a session has begun.
func (e *Entry) Started(code int) { e.emit(auditapi.StageResponseStarted, code) }

// Completed records the end of any request.
func (e *Entry) Completed(code int) { e.emit(auditapi.StageResponseComplete, code) }

func (e *Entry) isDue(stage auditapi.Stage) bool {
	switch {
	case e.who == nil:
		return false
	case e.notes[RequestKey] != nil, e.notes[LentKey] != nil, e.Log.policy == nil:
		return e.notes != nil
	}
	info := e.Info
	config := e.Log.policy.EvaluatePolicyRule(authorizer.AttributesRecord{
		User: e.who.Sender, Verb: info.Verb, Namespace: info.Namespace, APIGroup: info.APIGroup, APIVersion: info.APIVersion,
		Resource: info.Resource, Subresource: info.Subresource, Name: info.Name, ResourceRequest: info.IsResourceRequest, Path: info.Path,
	})
	return config.Level != auditapi.LevelNone && !slices.Contains(config.OmitStages, stage)
}

const maxUserAgent = 1024

func (e *Entry) emit(stage auditapi.Stage, code int) {
	if !e.isDue(stage) {
		return
	}
	r, info := e.Request, e.Info
	event := &auditapi.Event{
		Level: auditapi.LevelMetadata, AuditID: types.UID(e.ID()), Stage: stage, RequestURI: r.URL.RequestURI(), Verb: info.Verb,
		User: userOf(e.who.Sender), SourceIPs: e.addresses(), UserAgent: r.UserAgent()[:min(len(r.UserAgent()), maxUserAgent)],
		ResponseStatus:           &metav1.Status{Code: int32(code)},
		RequestReceivedTimestamp: metav1.NewMicroTime(e.Began), StageTimestamp: metav1.NowMicro(), Annotations: map[string]string{},
	}
	if info.Subresource == "proxy" {
		// The query is an application's, and may have its secrets.
		event.RequestURI = r.URL.EscapedPath()
	}
	if e.who.Impersonated() {
		event.ImpersonatedUser = new(userOf(e.who.Principal))
	}
	if info.IsResourceRequest {
		event.ObjectRef = &auditapi.ObjectReference{
			APIGroup: info.APIGroup, APIVersion: info.APIVersion, Resource: info.Resource, Subresource: info.Subresource,
			Namespace: info.Namespace, Name: info.Name,
		}
	}
	for key, values := range e.notes {
		event.Annotations[key] = strings.Join(sets.List(values), ",")
	}
	e.Log.backend.ProcessEvents(event)
}

func (e *Entry) addresses() (addresses []string) {
	if !e.TrustsPeer {
		peer, _, _ := net.SplitHostPort(e.Request.RemoteAddr)
		return []string{peer}
	}
	for _, address := range utilnet.SourceIPs(e.Request) {
		addresses = append(addresses, address.String())
	}
	return addresses
}

func userOf(who *authn.Principal) authenticationv1.UserInfo {
	user := authenticationv1.UserInfo{Username: who.Name, UID: who.UID, Groups: who.Groups, Extra: map[string]authenticationv1.ExtraValue{}}
	for key, values := range who.Extra {
		user.Extra[key] = values
	}
	return user
}
