// Package self answers a caller's question about itself. No request names a user, so none can be about anyone else.
package self

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/provenance"
	"github.com/tenure-project/tenure/internal/core/self"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/authz"
	"github.com/tenure-project/tenure/internal/proxy/reply"
)

// maxInFlight bounds the reports of one Tenant's callers, since each costs lists with the proxy's own rights.
const maxInFlight = 4

// Is reports whether a request is for the Server.
func Is(r *http.Request) bool {
	return r.URL.Path == self.Path || strings.HasPrefix(r.URL.Path, self.SpecPath)
}

// Server serves a self.Report, and to owners their effective specs.
type Server struct {
	Decider *authz.Decider
	// Cached reads Tenants. Live reads budgets, which the proxy does not follow.
	Cached, Live client.Reader

	mu       sync.Mutex
	inFlight map[string]int
}

// Serve answers an authenticated request. The caller must send a returned error to the client.
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, who *authn.Principal) error {
	if r.Method != http.MethodGet {
		return reply.Refusal(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "%s takes only GET", self.Path)
	}
	if !s.Decider.Model.Synced() {
		return authz.ErrStale
	}
	leave, err := s.enter(s.Decider.ShareOf(who))
	if err != nil {
		return err
	}
	defer leave()
	if tenant, isSpec := strings.CutPrefix(r.URL.Path, self.SpecPath); isSpec {
		return s.serveSpec(w, who.Caller(), tenant)
	}
	report, err := s.report(r.Context(), who.Caller())
	if err != nil {
		return err
	}
	return writeJSON(w, report)
}

func (s *Server) serveSpec(w http.ResponseWriter, caller tenancy.Caller, tenant string) (err error) {
	var spec *provenance.Spec
	s.Decider.Model.Read(func(m *model.Model) { spec, err = self.SpecOf(m, caller, tenant) })
	if err != nil {
		return reply.Refusal(http.StatusForbidden, metav1.StatusReasonForbidden, "%s", err)
	}
	return writeJSON(w, spec)
}

func writeJSON[T any](w http.ResponseWriter, answer T) error {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	return json.NewEncoder(w).Encode(answer)
}

func (s *Server) report(ctx context.Context, caller tenancy.Caller) (report self.Report, err error) {
	var names []string
	s.Decider.Model.Read(func(m *model.Model) { report, names = self.Identify(m, caller) })
	var shares []*self.Share
	// The model is borrowed for one Tenant at a time, so that an administrator's report holds up no change.
	for _, name := range names {
		if share := model.Ask(s.Decider.Model, func(m *model.Model) *self.Share { return self.ShareOf(m, caller, name) }); share != nil {
			shares = append(shares, share)
		}
	}
	if err := s.addBudgets(ctx, shares); err != nil {
		return self.Report{}, reply.Internal("reading budgets", err)
	}
	for _, share := range shares {
		report.Tenants = append(report.Tenants, share.Tenant)
	}
	return report, nil
}

func (s *Server) enter(share string) (leave func(), _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inFlight[share] >= maxInFlight {
		return nil, apierrors.NewTooManyRequests(share+" has too many requests for "+self.Path+" in flight", 1)
	}
	if s.inFlight == nil {
		s.inFlight = map[string]int{}
	}
	s.inFlight[share]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.inFlight[share]--
		if s.inFlight[share] == 0 {
			delete(s.inFlight, share)
		}
	}, nil
}
