package pki_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenure-project/tenure/internal/kube/pki"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestServes(t *testing.T) {
	ca, otherCA := must(pki.NewAuthority("ours")), must(pki.NewAuthority("theirs"))
	server := must(ca.IssueServer("hook.example", "127.0.0.1"))
	now := time.Now()

	for name, c := range map[string]struct {
		pair  pki.KeyPair
		ca    []byte
		at    time.Time
		hosts []string
		want  bool
	}{
		"name and address":   {server, ca.Cert, now, []string{"hook.example", "127.0.0.1"}, true},
		"one of a bundle":    {server, slices.Concat(otherCA.Cert, ca.Cert), now, []string{"hook.example"}, true},
		"eleven months on":   {server, ca.Cert, now.AddDate(0, 11, 0), nil, true},
		"expired":            {server, ca.Cert, now.AddDate(1, 1, 0), nil, false},
		"one host missing":   {server, ca.Cert, now, []string{"hook.example", "other.example"}, false},
		"another authority":  {server, otherCA.Cert, now, nil, false},
		"no authority":       {server, nil, now, nil, false},
		"another key":        {pki.KeyPair{Cert: server.Cert, Key: ca.Key}, ca.Cert, now, nil, false},
		"client certificate": {must(ca.IssueClient("alice")), ca.Cert, now, nil, false},
		"empty":              {pki.KeyPair{}, ca.Cert, now, nil, false},
	} {
		if got := c.pair.Serves(c.ca, c.at, c.hosts...); got != c.want {
			t.Errorf("%s: Serves = %t, want %t", name, got, c.want)
		}
	}
}

func TestClientCertificateNamesUserAndGroups(t *testing.T) {
	ca := must(pki.NewAuthority("ours"))
	client := must(ca.IssueClient("alice", "dev", "ops"))
	leaf := must(tls.X509KeyPair(client.Cert, client.Key)).Leaf

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.Cert)
	if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}); err != nil {
		t.Error(err)
	}
	if leaf.Subject.CommonName != "alice" || !slices.Equal(leaf.Subject.Organization, []string{"dev", "ops"}) {
		t.Errorf("subject is %s", leaf.Subject)
	}
}

func TestIssuingNamesWhatIsWrong(t *testing.T) {
	ca := must(pki.NewAuthority("ours"))
	for want, issue := range map[string]func() (pki.KeyPair, error){
		"at least one host":     func() (pki.KeyPair, error) { return ca.IssueServer() },
		"needs a user name":     func() (pki.KeyPair, error) { return ca.IssueClient("") },
		"reading the authority": func() (pki.KeyPair, error) { return pki.KeyPair{}.IssueClient("alice") },
		"not an authority":      func() (pki.KeyPair, error) { return must(ca.IssueClient("alice")).IssueClient("bob") },
	} {
		if _, err := issue(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAuthorityIsKeptInItsFiles(t *testing.T) {
	files := pki.Files(filepath.Join(t.TempDir(), "ca"))
	first, second := must(files.Authority("ours")), must(files.Authority("ours"))
	if !bytes.Equal(first.Key, second.Key) {
		t.Error("the second call made a new authority")
	}

	if err := os.WriteFile(files.Key(), []byte("not a key"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := files.Authority("ours"); err == nil || !strings.Contains(err.Error(), files.Key()) {
		t.Errorf("got %v, want an error that names the damaged file", err)
	}
}
