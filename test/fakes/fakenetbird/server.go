// Package fakenetbird is a stateful fake of the NetBird management API, with the real server's quirks.
package fakenetbird

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tenure-project/tenure/internal/netbird/management"
)

//nolint:gosec // They open nothing but the fake.
const (
	// WriteToken belongs to an administrator.
	WriteToken = "nbp_standInWrite"
	// ReadToken belongs to a service user, who may read everything and write nothing.
	ReadToken = "nbp_standInRead"

	// OtherAdminToken belongs to a second administrator.
	OtherAdminToken = "nbp_standInOtherAdmin"

	userTokenPrefix = "nbp_standInUser_"
)

// tokenUsers are the service users behind the tokens. Each shows only in its own list of users.
var tokenUsers = map[string]management.User{
	WriteToken:      {ID: "service-write", Status: "active", Role: "admin"},
	OtherAdminToken: {ID: "service-other", Status: "active", Role: "admin"},
	ReadToken:       {ID: "service-read", Status: "active", Role: "auditor"},
}

// The objects that a new account has.
const (
	AllGroupID      = "group-all"
	DefaultPolicyID = "policy-default"
	PostureCheckID  = "posture-check"
)

// UserToken returns the token of an ordinary user, who sees only their own entries.
func UserToken(userID string) string { return userTokenPrefix + userID }

// Server is one NetBird account. It is safe for concurrent use.
type Server struct {
	routes *http.ServeMux
	// schema is nil unless SchemaVariable is set.
	schema    *document
	schemaErr error

	mu         sync.Mutex
	peers      map[string]management.Peer
	users      map[string]management.User
	groups     map[string]*group
	keys       map[string]*setupKey
	policies   map[string]management.PolicyRequest
	lastID     int
	failure    int
	groupsLost bool
	requests   int
	mismatches []string
	// limits has each token's, and is nil while the rate is not limited.
	limits map[string]*rate.Limiter
}

// New returns a new account: the group All, and the policy Default that lets everyone reach everyone.
func New() *Server {
	s := &Server{
		routes:   http.NewServeMux(),
		peers:    map[string]management.Peer{},
		users:    map[string]management.User{},
		groups:   map[string]*group{AllGroupID: {name: management.AllGroup}},
		keys:     map[string]*setupKey{},
		policies: map[string]management.PolicyRequest{DefaultPolicyID: defaultPolicy()},
	}
	if file := os.Getenv(SchemaVariable); file != "" {
		s.schema, s.schemaErr = loadDocument(file)
	}
	route(s, "GET /api/peers", s.listPeers)
	route(s, "GET /api/users", s.listUsers)
	route(s, "GET /api/groups", s.listGroups)
	route(s, "POST /api/groups", s.createGroup)
	route(s, "GET /api/groups/{groupId}", s.getGroup)
	route(s, "PUT /api/groups/{groupId}", s.updateGroup)
	route(s, "DELETE /api/groups/{groupId}", s.deleteGroup)
	route(s, "GET /api/setup-keys", s.listKeys)
	route(s, "POST /api/setup-keys", s.createKey)
	route(s, "GET /api/setup-keys/{keyId}", s.getKey)
	route(s, "PUT /api/setup-keys/{keyId}", s.updateKey)
	route(s, "DELETE /api/setup-keys/{keyId}", s.deleteKey)
	route(s, "GET /api/policies", s.listPolicies)
	route(s, "POST /api/policies", s.createPolicy)
	route(s, "GET /api/policies/{policyId}", s.getPolicy)
	route(s, "PUT /api/policies/{policyId}", s.updatePolicy)
	route(s, "DELETE /api/policies/{policyId}", s.deletePolicy)
	return s
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.change(func() { s.requests++ })
	s.routes.ServeHTTP(w, r)
}

// Fail makes every request fail with the status, until it is called with 0.
func (s *Server) Fail(status int) { s.change(func() { s.failure = status }) }

// LimitRate turns on the limit of a self-hosted server: for each token, 6 calls a minute after a burst of 500, with no Retry-After.
func (s *Server) LimitRate() { s.change(func() { s.limits = map[string]*rate.Limiter{} }) }

func (s *Server) withinLimit(token string) bool {
	if s.limits == nil {
		return true
	}
	if s.limits[token] == nil {
		s.limits[token] = rate.NewLimiter(rate.Every(time.Minute/6), 500)
	}
	return s.limits[token].Allow()
}

// Requests counts the requests so far, failed ones included.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Mismatches lists where requests and answers have departed from the schema. Each was also answered with 500.
func (s *Server) Mismatches() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.mismatches)
}

func (s *Server) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *Server) newID(kind string) string {
	s.lastID++
	return fmt.Sprintf("%s-%04d", kind, s.lastID)
}

// call is an authenticated request.
type call struct {
	*http.Request
	body  []byte
	token string
	// userID is set for an ordinary user.
	userID string
}

// apiError is the body of an error.
type apiError struct {
	Message string `json:"message"`
	Code    int    `json:"code"`
}

func newError(status int, message string) *apiError {
	return &apiError{Code: status, Message: strings.ToLower(message)}
}

func invalid(message string) *apiError { return newError(http.StatusUnprocessableEntity, message) }

func notFound(kind, id string) *apiError {
	return newError(http.StatusNotFound, kind+": "+id+" not found")
}

func decode[Request any](c call) (request Request, _ *apiError) {
	if json.Unmarshal(c.body, &request) != nil {
		return request, newError(http.StatusBadRequest, "couldn't parse JSON request")
	}
	return request, nil
}

func route[Answer any](s *Server, pattern string, handle func(call) (Answer, *apiError)) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		s.mu.Lock()
		answer, apiErr := serve(s, call{Request: r, body: body}, handle)
		s.mu.Unlock()

		w.Header().Set("Content-Type", "application/json")
		if apiErr != nil {
			w.WriteHeader(apiErr.Code)
			_ = json.NewEncoder(w).Encode(apiErr)
			return
		}
		_, _ = w.Write(answer)
	})
}

func serve[Answer any](s *Server, c call, handle func(call) (Answer, *apiError)) ([]byte, *apiError) {
	if s.failure != 0 {
		return nil, newError(s.failure, http.StatusText(s.failure))
	}
	if apiErr := s.authorize(&c); apiErr != nil {
		return nil, apiErr
	}
	answer, apiErr := handle(c)
	if apiErr != nil {
		return nil, apiErr
	}
	encoded, err := json.Marshal(answer)
	if err == nil {
		err = s.checkAgainstSchema(c, encoded)
	}
	if err != nil {
		s.mismatches = append(s.mismatches, c.Pattern+": "+err.Error())
		return nil, newError(http.StatusInternalServerError, err.Error())
	}
	return encoded, nil
}

func (s *Server) authorize(c *call) *apiError {
	kind, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	userID, isUser := strings.CutPrefix(token, userTokenPrefix)
	user, known := s.users[userID]
	c.token = token
	switch {
	case kind != "Token" && kind != "Bearer":
		return newError(http.StatusUnauthorized, "no valid authentication provided")
	case !s.withinLimit(token):
		return newError(http.StatusTooManyRequests, "too many requests")
	case token == WriteToken, token == OtherAdminToken, token == ReadToken && c.Method == http.MethodGet:
		return nil
	case token != ReadToken && (!isUser || !known):
		return newError(http.StatusUnauthorized, "token invalid")
	case isUser && !user.IsBlocked && (c.URL.Path == "/api/peers" || c.URL.Path == "/api/users"):
		c.userID = userID
		return nil
	}
	return newError(http.StatusForbidden, "permission denied")
}
