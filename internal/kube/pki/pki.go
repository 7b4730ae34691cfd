// Package pki issues the certificates that Tenure needs for itself: a private authority, and
// serving and client certificates signed by it.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"time"
)

const (
	year              = 365 * 24 * time.Hour
	authorityLifetime = 10 * year
	leafLifetime      = year
	// clockSkew backdates certificates, so that a peer with a slow clock accepts them at once.
	clockSkew = time.Hour
)

// KeyPair is a certificate and its private key, both in PEM.
type KeyPair struct{ Cert, Key []byte }

// NewAuthority returns a self-signed authority that is valid for ten years.
func NewAuthority(name string) (KeyPair, error) {
	return sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}, authorityLifetime, nil)
}

// IssueServer returns a serving certificate, valid for a year, for DNS names and IP addresses.
func (p KeyPair) IssueServer(hosts ...string) (KeyPair, error) {
	if len(hosts) == 0 {
		return KeyPair{}, errors.New("a serving certificate needs at least one host")
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: hosts[0]}}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return p.issue(template, x509.ExtKeyUsageServerAuth)
}

// IssueClient returns a client certificate, valid for a year, that Kubernetes reads as that user
// in those groups.
func (p KeyPair) IssueClient(user string, groups ...string) (KeyPair, error) {
	if user == "" {
		return KeyPair{}, errors.New("a client certificate needs a user name")
	}
	return p.issue(&x509.Certificate{Subject: pkix.Name{CommonName: user, Organization: groups}}, x509.ExtKeyUsageClientAuth)
}

// Serves reports whether the key fits the certificate, and a client that trusts caPEM would accept
// the certificate at that time for every one of the hosts.
func (p KeyPair) Serves(caPEM []byte, at time.Time, hosts ...string) bool {
	pair, err := tls.X509KeyPair(p.Cert, p.Key)
	if err != nil {
		return false
	}
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: at}
	options.Roots.AppendCertsFromPEM(caPEM)
	options.Intermediates.AppendCertsFromPEM(p.Cert)
	_, err = pair.Leaf.Verify(options)
	return err == nil && !slices.ContainsFunc(hosts, func(host string) bool { return pair.Leaf.VerifyHostname(host) != nil })
}

func (p KeyPair) issue(template *x509.Certificate, usage x509.ExtKeyUsage) (KeyPair, error) {
	issuer, err := tls.X509KeyPair(p.Cert, p.Key)
	if err != nil {
		return KeyPair{}, fmt.Errorf("reading the authority: %w", err)
	}
	if !issuer.Leaf.IsCA {
		return KeyPair{}, fmt.Errorf("the certificate of %q is not an authority", issuer.Leaf.Subject.CommonName)
	}
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{usage}
	return sign(template, leafLifetime, &issuer)
}

// sign makes a key and certifies it. Without an issuer, the key signs its own certificate.
func sign(template *x509.Certificate, lifetime time.Duration, issuer *tls.Certificate) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, fmt.Errorf("generating a key: %w", err)
	}
	now := time.Now()
	template.NotBefore, template.NotAfter = now.Add(-clockSkew), now.Add(lifetime)
	parent, signer := template, crypto.PrivateKey(key)
	if issuer != nil {
		parent, signer = issuer.Leaf, issuer.PrivateKey
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return KeyPair{}, fmt.Errorf("signing the certificate of %q: %w", template.Subject.CommonName, err)
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return KeyPair{}, fmt.Errorf("encoding a key: %w", err)
	}
	return KeyPair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}),
	}, nil
}

// Files is the path of a key pair without the extension, .crt or .key.
type Files string

// Cert returns the path of the certificate.
func (f Files) Cert() string { return string(f) + ".crt" }

// Key returns the path of the private key.
func (f Files) Key() string { return string(f) + ".key" }

// Save writes the pair, readable by this user alone.
func (f Files) Save(pair KeyPair) error {
	// The certificate comes last, because its presence is what marks the pair as complete.
	if err := os.WriteFile(f.Key(), pair.Key, 0o600); err != nil {
		return err
	}
	return os.WriteFile(f.Cert(), pair.Cert, 0o600)
}

// Authority loads the CA from the files, or creates one with that name.
func (f Files) Authority(name string) (KeyPair, error) {
	cert, err := os.ReadFile(f.Cert())
	if errors.Is(err, fs.ErrNotExist) {
		authority, err := NewAuthority(name)
		if err != nil {
			return KeyPair{}, err
		}
		return authority, f.Save(authority)
	}
	if err != nil {
		return KeyPair{}, err
	}
	key, err := os.ReadFile(f.Key())
	if err != nil {
		return KeyPair{}, err
	}
	if _, err := tls.X509KeyPair(cert, key); err != nil {
		return KeyPair{}, fmt.Errorf("%s and %s are damaged: %w", f.Cert(), f.Key(), err)
	}
	return KeyPair{Cert: cert, Key: key}, nil
}
