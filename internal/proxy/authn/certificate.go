package authn

import (
	"crypto/x509"
	"net/http"
	"time"

	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
)

// TLSCertificate accepts the client certificates that verify. Common Name is the user, and
// Organizations are the groups.
func TLSCertificate(authority x509request.VerifyOptionFunc) Method {
	return func(r *http.Request) (*Credential, error) {
		if r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
			return nil, nil
		}
		leaf := r.TLS.PeerCertificates[0]
		if err := verify(leaf, r.TLS.PeerCertificates[1:], authority); err != nil {
			return nil, err
		}
		return credentialOf(leaf)
	}
}

func verify(leaf *x509.Certificate, intermediates []*x509.Certificate, authority x509request.VerifyOptionFunc) error {
	options, loaded := authority()
	// Without roots, Verify would trust the system's CAs.
	if !loaded || options.Roots == nil {
		return invalid("the proxy has no CA for client certificates")
	}
	options.Intermediates = x509.NewCertPool()
	for _, intermediate := range intermediates {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := leaf.Verify(options); err != nil {
		return invalid("the client certificate is not valid: " + err.Error())
	}
	return nil
}

func credentialOf(certificate *x509.Certificate) (*Credential, error) {
	if now := time.Now(); now.Before(certificate.NotBefore) || now.After(certificate.NotAfter) {
		return nil, invalid("the client certificate has expired or is not yet valid")
	}
	response, named, err := x509request.CommonNameUserConversion.User([]*x509.Certificate{certificate})
	if err != nil || !named {
		return nil, invalid("the client certificate names no user")
	}
	sender, err := NewPrincipal(response.User, certificate.NotAfter)
	if err != nil {
		return nil, err
	}
	return &Credential{Sender: sender}, nil
}
