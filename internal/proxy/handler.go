package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/streaming/pkg/httpstream"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/proxy/audit"
	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/authz"
	"github.com/tenure-project/tenure/internal/proxy/filter"
	"github.com/tenure-project/tenure/internal/proxy/forward"
	"github.com/tenure-project/tenure/internal/proxy/metrics"
	"github.com/tenure-project/tenure/internal/proxy/reply"
	"github.com/tenure-project/tenure/internal/proxy/review"
	"github.com/tenure-project/tenure/internal/proxy/self"
)

const (
	healthPath     = "/_healthz"
	maxHeaderBytes = 256 << 10
)

// handler is the pipeline that every request takes.
type handler struct {
	trusted       []netip.Prefix
	authenticator *authn.Authenticator
	decider       *authz.Decider
	forwarder     *forward.Forwarder
	filter        *filter.Server
	reviews       *review.Server
	self          *self.Server
	streams       *streams
	audit         *audit.Log
	log           logr.Logger
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The error is for a path that names no resource, which the API server will refuse.
	info, _ := authn.RequestInfos.NewRequestInfo(r)
	response := metrics.Observe(w, routeOf(info))
	if r.URL.Path == healthPath {
		_, _ = io.WriteString(response, "ok")
		return
	}
	record := &audit.Entry{Log: h.audit, Request: r, Info: info, Began: time.Now(), TrustsPeer: len(h.trusted) > 0}
	defer func() { record.Completed(response.Code()) }()
	c := call{w: response, r: r, info: info, record: record}
	if info.Verb == access.Watch || c.isSession() {
		response.OnBegin = record.Started
	}
	err := h.serve(c)
	if err == nil {
		return
	}
	if !reply.IsRefusal(err) && r.Context().Err() == nil {
		h.log.Error(err, "Could not answer a request", "method", r.Method, "path", r.URL.Path)
	}
	if response.Code() != 0 {
		// A list that broke off must not look complete.
		panic(http.ErrAbortHandler)
	}
	reply.Error(response, err)
}

func (h *handler) serve(c call) (err error) {
	if err := h.screen(c.r); err != nil {
		return err
	}
	if c.who, err = h.authenticator.Identify(c.r); err != nil {
		if apierrors.IsUnauthorized(err) {
			metrics.AuthenticationFailures.Inc()
		}
		return err
	}

	authenticated := c.who
	c.record.Identified(authenticated)
	if c.who, err = h.lend(c); err != nil {
		return err
	}
	if c.info.Verb == access.Watch || c.isSession() {
		ctx, release := h.streams.untilShutdown(c.r.Context())
		defer release()
		c.r = c.r.WithContext(ctx)
		valid, cancel := h.authenticator.WhileValid(c.r, authenticated)
		defer cancel()
		if c.isSession() {
			return h.forwardSession(valid, c)
		}
		c.r = c.r.WithContext(valid)
	}

	switch read, isRead := authz.ReadOf(c.r, c.info); {
	case self.Is(c.r):
		return h.self.Serve(c.w, c.r, c.who.Principal)
	case h.decider.Ignores(c.who.Principal):
	case isRead:
		return h.read(c, read)
	case review.Is(c.info):
		return h.reviews.Serve(c.w, c.r, c.who)
	case mayCreateNamespace(c):
		return h.createNamespace(c)
	}
	if c.info.Verb == access.Watch {
		return h.forwardWatch(c)
	}
	return h.forward(c, nil)
}

// lend returns the caller with the reserved groups that it has for this request.
func (h *handler) lend(c call) (*authn.Identity, error) {
	loan, err := h.decider.Lend(c.r.Context(), c.who, c.action())
	c.record.Lent(audit.RequestKey, slices.Concat(loan.Requests, loan.Withheld)...)
	if loan.AsParty {
		c.record.Lent(audit.LentKey, temporary.Parties)
	}
	if len(loan.Withheld) > 0 {
		reply.Warn(c.w.Header(), "only your own rights count here: an AccessRequest lets nobody %s", temporary.Withheld)
	}
	if err == nil && loan.Identity != c.who && (slices.Contains(c.info.Parts, ".") || slices.Contains(c.info.Parts, "..")) {
		// Whatever tidies such a path would make it another request.
		err = apierrors.NewBadRequest(`the proxy lends nothing for a path with "." or ".."`)
	}
	return loan.Identity, err
}

// screen refuses what is not worth authenticating.
func (h *handler) screen(r *http.Request) error {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	within := func(trusted netip.Prefix) bool { return trusted.Contains(peer.Addr().Unmap().WithZone("")) }
	if len(h.trusted) > 0 && !slices.ContainsFunc(h.trusted, within) {
		return reply.Refusal(http.StatusForbidden, metav1.StatusReasonForbidden,
			"the address %s is not among the proxy's trusted ranges", peer.Addr())
	}
	size := len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	if size > maxHeaderBytes {
		return reply.Refusal(http.StatusRequestHeaderFieldsTooLarge, metav1.StatusReasonRequestEntityTooLarge,
			"the URL and headers have %d bytes; the limit is %d", size, maxHeaderBytes)
	}
	return nil
}

var errForbidden = errors.New("forbidden, in a namespace that does not exist")

func (h *handler) read(c call, read authz.Read) error {
	decision, err := h.decider.Decide(c.r.Context(), c.who.Principal, read)
	if err != nil {
		return err
	}
	switch decision.Route {
	case authz.Filtered:
		if read.Verb == access.Watch {
			defer countWatch("filtered")()
		}
		if read.Verb == access.List && decision.View.Empty() && !temporary.Declares(read.Resource.GroupResource()) &&
			!h.decider.IsMember(c.who.Principal) {
			reply.Warn(c.w.Header(), "this list is empty because %q is in no Tenant; `tenure status` shows your groups, "+
				"and an administrator can give you or one of them a role in a Tenant", c.who.Name)
		}
		return h.filter.Serve(c.w, c.r.WithContext(c.record.Into(c.r.Context())), c.who, read, decision)
	case authz.Permitted:
		if answered, err := h.filter.Admit(c.w, c.r, c.who, read, decision); answered {
			return err
		}
	case authz.Forwarded:
	}
	if read.Verb == access.Watch {
		return h.forwardWatch(c)
	}

	err = h.forward(c, func(response *http.Response) error {
		if response.StatusCode != http.StatusForbidden {
			return nil
		}
		var absent bool
		decision.Resource, absent = h.decider.FindsNothing(c.r.Context(), c.who.Principal, read)
		if absent {
			return errForbidden
		}
		return nil
	})
	if errors.Is(err, errForbidden) {
		return h.filter.ServeNothing(c.w, c.r, c.who, read, decision)
	}
	return err
}

// forwardWatch ends the watch when the caller loses the right to it. The API server checks only at the start.
func (h *handler) forwardWatch(c call) error {
	defer countWatch("forwarded")()
	allowed := c.r.Context()
	if !h.decider.Ignores(c.who.Principal) {
		read, _ := authz.ReadOf(c.r, c.info)
		allowed = h.decider.WhileAllowed(allowed, c.who.Principal, read.Action())
	}
	r, inspect := forward.Until(allowed, c.r)
	return h.forwarder.Forward(c.w, r, c.who, inspect)
}

// forwardSession cuts an exec, attach, port-forward or log when the credential or the right behind it ends.
func (h *handler) forwardSession(valid context.Context, c call) error {
	if h.decider.Ignores(c.who.Principal) {
		return h.forward(c, forward.Session(valid, c.info.Subresource))
	}
	action := c.action()
	valid = h.decider.WhileAllowed(valid, c.who.Principal, action)
	if action.Verb == access.Get && httpstream.IsUpgradeRequest(c.r) {
		// A WebSocket begins with a get, for which a newer API server also asks the right to create.
		action.Verb = "create"
		if needed, err := h.decider.Allows(valid, c.who.Principal, action); err != nil {
			return err
		} else if needed {
			valid = h.decider.WhileAllowed(valid, c.who.Principal, action)
		}
	}
	return h.forward(c, forward.Session(valid, c.info.Subresource))
}

func (h *handler) forward(c call, inspect forward.Inspector) error {
	return h.forwarder.Forward(c.w, c.r, c.who, inspect)
}

func countWatch(mode string) (ended func()) {
	open := metrics.OpenWatches.WithLabelValues(mode)
	open.Inc()
	return open.Dec
}
