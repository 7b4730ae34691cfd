package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/authz"
)

// This file turns the flags about identity into an authenticator.

func newAuthenticator(
	ctx context.Context, mgr ctrl.Manager, clients kubernetes.Interface, decider *authz.Decider, options Options,
) (*authn.Authenticator, error) {
	impersonation, err := newImpersonation(options)
	if err != nil {
		return nil, err
	}
	impersonation.Allows, impersonation.AllowsPath = decider.Allows, decider.Reviewer.AllowsPath
	if impersonation.Constrained, err = followConstraints(ctx, mgr, clients); err != nil {
		return nil, err
	}
	if impersonation.Unreviewed {
		mgr.GetLogger().Info("Warning: SkipImpersonationReview is on, so any authenticated caller can become anyone")
	}
	authenticator := &authn.Authenticator{Impersonation: impersonation}
	for _, name := range options.AuthMethods {
		method, err := newMethod(ctx, name, mgr, clients, options)
		if err != nil {
			return nil, err
		}
		authenticator.Methods = append(authenticator.Methods, method)
	}
	return authenticator, nil
}

func newMethod(ctx context.Context, name string, mgr ctrl.Manager, clients kubernetes.Interface, options Options) (authn.Method, error) {
	switch name {
	case tokenMethod:
		return authn.BearerToken(clients.AuthenticationV1().TokenReviews()), nil
	case certificateMethod:
		authority, err := clientAuthority(ctx, mgr, clients, options.ClientCAFile)
		return authn.TLSCertificate(authority), err
	case forwardedMethod:
		authority, err := forwardedAuthority(mgr, options)
		return authn.ForwardedCertificate(options.ForwardedCertHeader, authority), err
	}
	return nil, fmt.Errorf("--auth-preferred-types has %q; the methods are %s, %s and %s",
		name, certificateMethod, tokenMethod, forwardedMethod)
}

// clientAuthority falls back to the CA that the API server publishes for its own clients. The one that signed its serving
// certificate may be any other, even a public one.
func clientAuthority(
	ctx context.Context, mgr ctrl.Manager, clients kubernetes.Interface, file string,
) (x509request.VerifyOptionFunc, error) {
	if file != "" {
		return reloadedAuthority(mgr, "--client-ca-file", file)
	}
	const name, key = "extension-apiserver-authentication", "client-ca-file"
	content, err := dynamiccertificates.NewDynamicCAFromConfigMapController("client-ca", metav1.NamespaceSystem, name, key, clients)
	if err != nil {
		return nil, err
	}
	published, err := clients.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the API server's client CA: %w", err)
	}
	return content.VerifyOptions, errors.Join(keepRunning(mgr, content), mgr.AddReadyzCheck("client-ca", func(*http.Request) error {
		if _, loaded := content.VerifyOptions(); !loaded && published.Data[key] != "" {
			return errors.New("the API server's client CA has not been loaded yet")
		}
		return nil
	}))
}

// forwardedAuthority returns nil if no CA is configured, since the gateway's need not be the API server's.
func forwardedAuthority(mgr ctrl.Manager, options Options) (x509request.VerifyOptionFunc, error) {
	switch {
	case options.ForwardedCertCAFile != "":
		return reloadedAuthority(mgr, "--xfcc-ca-file", options.ForwardedCertCAFile)
	case options.ClientCAFile != "":
		return reloadedAuthority(mgr, "--client-ca-file", options.ClientCAFile)
	}
	return nil, nil
}

func reloadedAuthority(mgr ctrl.Manager, source, file string) (x509request.VerifyOptionFunc, error) {
	content, err := dynamiccertificates.NewDynamicCAContentFromFile("client-ca", file)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", source, err)
	}
	return content.VerifyOptions, keepRunning(mgr, content)
}

func keepRunning(mgr ctrl.Manager, content dynamiccertificates.ControllerRunner) error {
	return mgr.Add(ctrl.RunnableFunc(func(ctx context.Context) error {
		content.Run(ctx, 1)
		return nil
	}))
}

// versionRecheck is how soon the proxy notices an upgrade of the API server.
const versionRecheck = 5 * time.Minute

// followConstraints returns a function that tells whether the API server honours constrained impersonation.
func followConstraints(ctx context.Context, mgr ctrl.Manager, clients kubernetes.Interface) (func() bool, error) {
	var honoured atomic.Bool
	ask := func(context.Context) error {
		info, err := clients.Discovery().ServerVersion()
		if err != nil {
			return fmt.Errorf("asking for the API server's version: %w", err)
		}
		honoured.Store(authn.HonoursConstraints(info))
		return nil
	}
	if err := ask(ctx); err != nil {
		return nil, err
	}
	return honoured.Load, mgr.Add(ctrl.RunnableFunc(func(ctx context.Context) error {
		// The last answer stands while there is no new one.
		wait.UntilWithContext(ctx, func(ctx context.Context) { _ = ask(ctx) }, versionRecheck)
		return nil
	}))
}

func newImpersonation(options Options) (impersonation *authn.Impersonation, err error) {
	impersonation = &authn.Impersonation{Unreviewed: options.Gates.Enabled(skipImpersonationGate)}
	if options.ImpersonationGroups != "" {
		if impersonation.Groups, err = regexp.Compile(options.ImpersonationGroups); err != nil {
			return nil, fmt.Errorf("--impersonation-group-regexp: %w", err)
		}
	}
	for _, pattern := range options.IgnoredImpersonationGroups {
		ignored, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("--ignored-impersonation-group: %w", err)
		}
		impersonation.IgnoredGroups = append(impersonation.IgnoredGroups, ignored)
	}
	return impersonation, nil
}

func parseRanges(ranges []string) ([]netip.Prefix, error) {
	prefixes := make([]netip.Prefix, len(ranges))
	for i, text := range ranges {
		var err error
		if prefixes[i], err = netip.ParsePrefix(strings.TrimSpace(text)); err != nil {
			return nil, fmt.Errorf("--trusted-proxy-cidrs has %q, which is not a range such as 10.0.0.0/8", text)
		}
	}
	return prefixes, nil
}
