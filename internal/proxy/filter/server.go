// Package filter answers a read with the proxy's own rights, and passes on only what the caller's
// view shows. A filtered collection behaves like a real one that holds nothing else.
package filter

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/authz"
)

// Options configures a Server.
type Options struct {
	Decider *authz.Decider
	// TokenKey seals continue tokens. Replicas that share it can continue each other's lists.
	TokenKey []byte
	// MaxReads and MaxWatches bound what the callers of one Tenant have open.
	MaxReads, MaxWatches int
	// Log gets the failures whose cause a caller may not be told.
	Log logr.Logger
}

// Server answers filtered reads.
type Server struct {
	decider              *authz.Decider
	upstream             upstream
	tokens               *sealer
	history              *history
	sharedWatches        sharedWatches
	cache                *itemCache
	budget               *budget
	maxReads, maxWatches int
	log                  logr.Logger
}

// New returns a server that reads with the config's credential.
func New(config *rest.Config, options Options) (*Server, error) {
	upstream, err := newUpstream(config)
	if err != nil {
		return nil, err
	}
	tokens, err := newSealer(options.TokenKey)
	if err != nil {
		return nil, err
	}
	return &Server{
		decider: options.Decider, upstream: upstream, tokens: tokens, history: newHistory(options.Decider), log: options.Log,
		sharedWatches: sharedWatches{shared: map[watchKey]*upstreamWatch{}}, cache: newItemCache(),
		budget: newBudget(), maxReads: options.MaxReads, maxWatches: options.MaxWatches,
	}, nil
}

// Serve answers a read through the decision's view. The caller must send a returned error to the client.
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, who *authn.Identity, asked authz.Read, decision authz.Decision) error {
	read, err := s.newRead(w, r, who, asked, decision)
	if err != nil {
		return err
	}
	what, limit := "filtered gets and lists", s.maxReads
	if asked.Verb == access.Watch {
		what, limit = "filtered watches", s.maxWatches
	}
	leave, err := read.share.enter(what, limit)
	if err != nil {
		return err
	}
	defer leave()
	// A prefetch can outlive the request, and must then leave its headers alone.
	defer read.relayed.Do(func() {})
	switch asked.Verb {
	case access.Get:
		return read.get(r.Context())
	case access.List:
		return read.list(r.Context())
	case access.Watch:
		return read.watch(r.Context())
	}
	return fmt.Errorf("the verb %q is never elevated", asked.Verb)
}

// ServeNothing answers a get or list as if its namespace were empty.
func (s *Server) ServeNothing(
	w http.ResponseWriter, r *http.Request, who *authn.Identity, asked authz.Read, decision authz.Decision,
) error {
	if asked.Verb == access.Get {
		return apierrors.NewNotFound(asked.Resource.GroupResource(), asked.Name)
	}
	return s.Serve(w, r, who, asked, authz.Decision{Resource: decision.Resource})
}

// Admit prepares a read that RBAC allows now but that may have been filtered earlier. A watch that resumes from a filtered version
// gets 410. A list that could return such a version is made current, so that the watch after it is accepted.
func (s *Server) Admit(
	w http.ResponseWriter, r *http.Request, who *authn.Identity, asked authz.Read, decision authz.Decision,
) (answered bool, err error) {
	if asked.Verb == access.Get || !r.URL.Query().Has(versionParameter) {
		return false, nil
	}
	read, err := s.newRead(w, r, who, asked, decision)
	if err != nil || !s.history.predatesRights(r.Context(), read) {
		// The API server rejects what the proxy cannot parse.
		return false, nil //nolint:nilerr // See above.
	}
	switch {
	case asked.Verb == access.Watch && read.resumes():
		return true, read.refuseResume(r.Context())
	case asked.Verb == access.List && read.options.Continue == "" && !read.exact():
		r.URL.RawQuery = without(r.URL.Query(), versionParameter, matchParameter).Encode()
	}
	return false, nil
}

func without(query url.Values, names ...string) url.Values {
	rest := make(url.Values, len(query))
	for name, values := range query {
		rest[name] = values[:1]
	}
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}
