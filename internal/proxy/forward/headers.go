package forward

import (
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"

	"k8s.io/apiserver/pkg/apis/audit"

	"github.com/tenure-project/tenure/internal/proxy/authn"
)

const forwardedFor = "X-Forwarded-For"

// Headers says how a request's headers are rewritten.
type Headers struct {
	// ForwardedCert names the header of forwarded certificates.
	ForwardedCert string
	// TrustedPeers keeps the X-Forwarded-For addresses that the peer sent.
	TrustedPeers bool
}

// rewrite drops every header that carries an identity, and sets the caller's.
func (h Headers) rewrite(request *httputil.ProxyRequest, who *authn.Identity) {
	header := request.Out.Header
	maps.DeleteFunc(header, func(name string, _ []string) bool {
		return name == "Authorization" || name == "X-Real-Ip" || name == "X-Forwarded-Client-Cert" || strings.EqualFold(name, h.ForwardedCert) ||
			strings.HasPrefix(name, authn.ImpersonationPrefix) || strings.HasPrefix(name, "X-Remote-")
	})
	protocols := authn.Protocols(header)
	delete(header, authn.ProtocolHeader)
	if len(protocols) > 0 {
		header.Set(authn.ProtocolHeader, strings.Join(protocols, ", "))
	}

	// A client's Connection header must not part the two audit logs.
	if id := request.In.Header.Get(audit.HeaderAuditID); id != "" {
		header.Set(audit.HeaderAuditID, id)
	}
	var addresses []string
	if h.TrustedPeers {
		addresses = append(addresses, request.In.Header[forwardedFor]...)
	}
	if peer, _, err := net.SplitHostPort(request.In.RemoteAddr); err == nil {
		header.Set(forwardedFor, strings.Join(append(addresses, peer), ", "))
	}

	if who.Token != "" {
		header.Set("Authorization", "Bearer "+who.Token)
		maps.Copy(header, who.Impersonation)
		return
	}
	impersonate(header, who.Principal)
}

func impersonate(header http.Header, who *authn.Principal) {
	header.Set(authenticationv1.ImpersonateUserHeader, who.Name)
	header[authenticationv1.ImpersonateGroupHeader] = who.Groups
	if who.UID != "" {
		header.Set(authenticationv1.ImpersonateUIDHeader, who.UID)
	}
	for key, values := range who.Extra {
		header[http.CanonicalHeaderKey(authenticationv1.ImpersonateUserExtraHeaderPrefix+escapeExtraKey(key))] = values
	}
}

// escapeExtraKey also escapes capitals, since the API server lowers the case before it unescapes.
func escapeExtraKey(key string) string {
	const hex = "0123456789ABCDEF"
	var escaped []byte
	for _, c := range []byte(key) {
		if ('a' <= c && c <= 'z') || ('0' <= c && c <= '9') || c == '.' || c == '-' {
			escaped = append(escaped, c)
		} else {
			escaped = append(escaped, '%', hex[c>>4], hex[c&0xf])
		}
	}
	return string(escaped)
}
