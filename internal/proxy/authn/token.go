package authn

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/request/websocket"
	"k8s.io/apiserver/pkg/authentication/token/cache"
	"k8s.io/apiserver/pkg/authentication/user"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"

	"github.com/tenure-project/tenure/internal/proxy/metrics"
	"github.com/tenure-project/tenure/internal/proxy/reply"
)

const (
	successTTL = 10 * time.Second
	failureTTL = time.Second

	// ProtocolHeader lists a WebSocket's subprotocols, of which one may be a token.
	ProtocolHeader      = "Sec-Websocket-Protocol"
	tokenProtocolPrefix = "base64url.bearer.authorization.k8s.io." //nolint:gosec // It is no credential.
)

// BearerToken accepts the tokens that the API server accepts, from the Authorization header or a
// WebSocket subprotocol.
func BearerToken(reviews authenticationclient.TokenReviewInterface) Method {
	live := tokenReviewer{reviews}
	cached := cache.New(live, false, successTTL, failureTTL)

	return func(r *http.Request) (*Credential, error) {
		token, err := tokenOf(r)
		if token == "" || err != nil {
			return nil, err
		}
		metrics.CacheLookups.WithLabelValues("token").Inc()
		sender, err := principalOf(r.Context(), cached, token)
		if err == nil && !sender.Expires.IsZero() && !time.Now().Before(sender.Expires) {
			// The token looks expired, but the API server may allow for clock skew, so ask it without the cache.
			sender, err = principalOf(r.Context(), live, token)
		}
		if err != nil {
			return nil, err
		}
		return &Credential{Sender: sender, Token: token}, nil
	}
}

// tokenOf finds the token as the API server does.
func tokenOf(r *http.Request) (token string, err error) {
	// Declining the token makes the library leave the request as it is.
	capture := authenticator.TokenFunc(func(_ context.Context, found string) (*authenticator.Response, bool, error) {
		token = found
		return nil, false, nil
	})
	var finder authenticator.Request = bearertoken.New(capture)
	if r.Header.Get("Authorization") == "" {
		finder = websocket.NewProtocolAuthenticator(capture)
	}
	if _, _, err = finder.AuthenticateRequest(r); token == "" && err != nil {
		return "", invalid(err.Error())
	}
	return token, nil
}

// Protocols returns the WebSocket subprotocols that a request offers, less any token.
func Protocols(header http.Header) []string {
	var protocols []string
	for _, line := range header[ProtocolHeader] {
		for protocol := range strings.SplitSeq(line, ",") {
			protocol = strings.TrimSpace(protocol)
			if protocol != "" && !strings.HasPrefix(protocol, tokenProtocolPrefix) {
				protocols = append(protocols, protocol)
			}
		}
	}
	return protocols
}

func principalOf(ctx context.Context, tokens authenticator.Token, token string) (*Principal, error) {
	response, authenticated, err := tokens.AuthenticateToken(ctx, token)
	if err != nil {
		return nil, err
	}
	if !authenticated {
		return nil, invalid("the token is not valid")
	}
	sender, ours := response.User.(*Principal)
	if !ours {
		return nil, errors.New("the token cache returned a foreign user")
	}
	return sender, nil
}

// tokenReviewer tells an invalid token from a failed review, which the library's webhook authenticator does not.
type tokenReviewer struct {
	reviews authenticationclient.TokenReviewInterface
}

func (t tokenReviewer) AuthenticateToken(ctx context.Context, token string) (*authenticator.Response, bool, error) {
	metrics.CacheMisses.WithLabelValues("token").Inc()
	request := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	review, err := t.reviews.Create(ctx, request, metav1.CreateOptions{})
	if err != nil {
		return nil, false, reply.Internal("reviewing a token", err)
	}
	if !review.Status.Authenticated {
		return nil, false, nil
	}
	reviewed := review.Status.User
	info := &user.DefaultInfo{Name: reviewed.Username, UID: reviewed.UID, Groups: reviewed.Groups, Extra: map[string][]string{}}
	for key, values := range reviewed.Extra {
		info.Extra[key] = values
	}
	sender, err := NewPrincipal(info, expiryOf(token))
	if err != nil {
		return nil, false, err
	}
	return &authenticator.Response{User: sender}, true, nil
}

// expiryOf returns a JWT's exp claim, or the zero time. The claim is not verified, and can only shorten the time for which a
// review is cached.
func expiryOf(token string) time.Time {
	parts := strings.SplitN(token, ".", 4)
	if len(parts) != 3 {
		return time.Time{}
	}
	var claims struct {
		Expiry float64 `json:"exp"`
	}
	const farFuture = 1 << 40
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Expiry < 1 || claims.Expiry > farFuture {
		return time.Time{}
	}
	return time.Unix(int64(claims.Expiry), 0)
}
