package proxy

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/authz"
)

// This file turns the flags about identity into an authenticator.

func newAuthenticator(
	mgr ctrl.Manager, clients kubernetes.Interface, reviewer *authz.Reviewer, options Options,
) (*authn.Authenticator, error) {
	impersonation, err := newImpersonation(options)
	if err != nil {
		return nil, err
	}
	impersonation.Allows = reviewer.Allows
	if impersonation.Unreviewed {
		mgr.GetLogger().Info("Warning: SkipImpersonationReview is on, so any authenticated caller can become anyone")
	}
	authenticator := &authn.Authenticator{Impersonation: impersonation}
	for _, name := range options.AuthMethods {
		method, err := newMethod(name, mgr, clients, options)
		if err != nil {
			return nil, err
		}
		authenticator.Methods = append(authenticator.Methods, method)
	}
	return authenticator, nil
}

func newMethod(name string, mgr ctrl.Manager, clients kubernetes.Interface, options Options) (authn.Method, error) {
	switch name {
	case tokenMethod:
		return authn.BearerToken(clients.AuthenticationV1().TokenReviews()), nil
	case certificateMethod:
		authority, err := clientAuthority(mgr, options.ClientCAFile)
		return authn.TLSCertificate(authority), err
	case forwardedMethod:
		authority, err := forwardedAuthority(mgr, options)
		return authn.ForwardedCertificate(options.ForwardedCertHeader, authority), err
	}
	return nil, fmt.Errorf("--auth-preferred-types has %q; the methods are %s, %s and %s",
		name, certificateMethod, tokenMethod, forwardedMethod)
}

// clientAuthority falls back to the CA by which the proxy trusts the API server.
func clientAuthority(mgr ctrl.Manager, file string) (x509request.VerifyOptionFunc, error) {
	config := mgr.GetConfig()
	switch {
	case file != "":
		return reloadedAuthority(mgr, "--client-ca-file", file)
	case len(config.CAData) > 0:
		content, err := dynamiccertificates.NewStaticCAContent("client-ca", config.CAData)
		if err != nil {
			return nil, fmt.Errorf("reading the API server's CA: %w", err)
		}
		return content.VerifyOptions, nil
	case config.CAFile == "":
		return func() (x509.VerifyOptions, bool) { return x509.VerifyOptions{}, false }, nil
	}
	return reloadedAuthority(mgr, "the API server's CA", config.CAFile)
}

// forwardedAuthority returns nil if no CA is configured, since the gateway's need not be the API server's.
func forwardedAuthority(mgr ctrl.Manager, options Options) (x509request.VerifyOptionFunc, error) {
	switch {
	case options.ForwardedCertCAFile != "":
		return reloadedAuthority(mgr, "--xfcc-ca-file", options.ForwardedCertCAFile)
	case options.ClientCAFile != "":
		return clientAuthority(mgr, options.ClientCAFile)
	}
	return nil, nil
}

func reloadedAuthority(mgr ctrl.Manager, source, file string) (x509request.VerifyOptionFunc, error) {
	content, err := dynamiccertificates.NewDynamicCAContentFromFile("client-ca", file)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", source, err)
	}
	return content.VerifyOptions, mgr.Add(ctrl.RunnableFunc(func(ctx context.Context) error {
		content.Run(ctx, 1)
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
