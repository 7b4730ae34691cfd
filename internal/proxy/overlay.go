package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/internal/kube/pki"
	"github.com/tenure-project/tenure/internal/kube/serve"
	"github.com/tenure-project/tenure/internal/netbird/directory"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/internal/netbird/overlay"
	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/reply"
)

// OverlayOptions configures the listener for NetBird peers. It is off without an Interface.
type OverlayOptions struct {
	directory.Naming

	Interface                string
	Port                     uint16
	ManagementURL, TokenFile string
	Refresh                  time.Duration
	AllowedOrigins           []string
}

func defaultOverlayOptions() OverlayOptions {
	// The stock client knows no other port.
	return OverlayOptions{Naming: directory.Naming{Prefix: "netbird:"}, Port: 443, Refresh: directory.DefaultRefresh}
}

func (o *OverlayOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Interface, "netbird-interface", o.Interface,
		"also serve the NetBird peers on this interface; only them, without --ssl-cert-path")
	flags.Uint16Var(&o.Port, "netbird-port", o.Port, "the port on that interface")
	flags.StringVar(&o.ManagementURL, "netbird-management-url", o.ManagementURL, "the NetBird management server")
	flags.StringVar(&o.TokenFile, "netbird-token-file", o.TokenFile, "a file with a read-only token for that server; reread at each call")
	flags.DurationVar(&o.Refresh, "netbird-refresh", o.Refresh, "how often to read the peers")
	flags.StringVar(&o.Prefix, "netbird-prefix", o.Prefix, "what goes before the name of each NetBird user and group")
	flags.Func("netbird-username", "name users by their id (the default) or their email", func(source string) error {
		o.ByEmail = source == "email"
		if !o.ByEmail && source != "id" {
			return errors.New("it must be id or email")
		}
		return nil
	})
	flags.BoolVar(&o.IncludeAll, "netbird-include-all-group", o.IncludeAll, "pass on the group All")
	flags.StringSliceVar(&o.Groups, "netbird-groups", o.Groups, "pass on only the groups with these ids")
	flags.StringSliceVar(&o.SetupKeyGroups, "netbird-setup-key-groups", o.SetupKeyGroups,
		"admit the peers without a user that are in a group with one of these ids")
	flags.StringSliceVar(&o.AllowedOrigins, "netbird-allowed-origins", o.AllowedOrigins, "web origins that may use a peer's identity")
}

func (o *OverlayOptions) validate() error {
	switch {
	case o.Interface == "" && o.ManagementURL+o.TokenFile == "":
		return nil
	case o.Interface == "" || o.ManagementURL == "" || o.TokenFile == "":
		return errors.New("--netbird-interface, --netbird-management-url and --netbird-token-file go together; there is no default server")
	case o.Refresh < time.Second || o.Refresh > directory.MaxRefresh:
		return fmt.Errorf("--netbird-refresh is %s; it must be from 1s to %s", o.Refresh, directory.MaxRefresh)
	}
	if err := o.Validate(); err != nil {
		return fmt.Errorf("--netbird-prefix: %w", err)
	}
	return nil
}

// overlayEndpoint returns the one endpoint at which an address is an identity. The rest of the pipeline is shared.
func overlayEndpoint(ctx context.Context, mgr ctrl.Manager, shared *handler, options OverlayOptions) (serve.Endpoint, error) {
	account, err := management.New(options.ManagementURL, options.TokenFile)
	if err != nil {
		return serve.Endpoint{}, fmt.Errorf("--netbird-management-url and --netbird-token-file: %w", err)
	}
	certificate, err := throwawayCertificate()
	if err != nil {
		return serve.Endpoint{}, err
	}
	listener := overlay.NewListener(overlay.Interface(options.Interface), options.Port)
	peers := directory.New(account, options.Naming, options.Refresh, listener.Address)
	listener.Ready = peers.Ready

	h := *shared
	h.trusted = nil
	h.authenticator = &authn.Authenticator{
		Methods: []authn.Method{overlayPeer(peers, options.AllowedOrigins)}, Impersonation: shared.authenticator.Impersonation,
	}
	servePeer := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A peer speaks for itself alone, whatever ranges the other endpoint trusts.
		r.Header.Del("X-Forwarded-For")
		if peers.Ready() != nil && r.Header.Get("Upgrade") == "" {
			// The port is closed, so the client's next connection goes to another replica.
			w.Header().Set("Connection", "close")
		}
		h.ServeHTTP(w, r)
	})
	ready := func(*http.Request) error {
		if err := peers.Ready(); err != nil || listener.Bound() {
			return err
		}
		return fmt.Errorf("not bound to %s", options.Interface)
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{certificate}}
	err = errors.Join(mgr.Add(listener), mgr.Add(peers), mgr.AddReadyzCheck("overlay", ready))
	return newEndpoint(ctx, listener, config, servePeer, h.streams), err
}

// throwawayCertificate is enough, since trust comes from the tunnel and the stock kubeconfig checks nothing.
func throwawayCertificate() (tls.Certificate, error) {
	name, err := os.Hostname()
	if err != nil {
		return tls.Certificate{}, err
	}
	authority, err := pki.NewAuthority(name)
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := authority.IssueServer(name)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(pair.Cert, pair.Key)
}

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
		return &authn.Credential{Sender: sender}, nil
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
