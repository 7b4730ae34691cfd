package proxy

import (
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/internal/netbird/directory"
	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/reply"
)

// overlayPeer takes a connection's source address for the credential, and ignores any other. It is
// sound only on a listener that is bound to the overlay's device.
func overlayPeer(peers *directory.Directory, allowedOrigins []string) authn.Method {
	return func(r *http.Request) (*authn.Credential, error) {
		if fromWebPage(r.Header, allowedOrigins) {
			return nil, reply.Refusal(http.StatusForbidden, metav1.StatusReasonForbidden, "a web page may not use this device's NetBird identity")
		}
		source, err := netip.ParseAddrPort(r.RemoteAddr)
		if err != nil {
			return nil, err
		}
		caller, err := peers.Identify(r.Context(), source.Addr())
		var barred directory.BarredError
		switch {
		case errors.Is(err, directory.ErrUnknown):
			return nil, apierrors.NewUnauthorized("Unauthorized: " + err.Error())
		case errors.As(err, &barred):
			return nil, reply.Refusal(http.StatusForbidden, metav1.StatusReasonForbidden, "NetBird: %s", barred)
		case err != nil:
			return nil, reply.Unavailable(err.Error())
		}
		sender, err := authn.NewPrincipal(&user.DefaultInfo{Name: caller.Name, Groups: caller.Groups}, time.Time{})
		if err != nil {
			return nil, err
		}
		return &authn.Credential{Sender: sender, GuardsStreams: true}, nil
	}
}

// fromWebPage also catches the GETs that browsers send without an Origin.
func fromWebPage(header http.Header, allowedOrigins []string) bool {
	if origins := header.Values("Origin"); len(origins) > 0 {
		return len(origins) > 1 || !slices.Contains(allowedOrigins, origins[0])
	}
	site := header.Get("Sec-Fetch-Site")
	return site != "" && site != "none"
}
