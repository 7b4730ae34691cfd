package authn

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenure-project/tenure/internal/kube/pki"
)

func issue(tb testing.TB, name string) (encoded, hash string) {
	tb.Helper()
	authority, err := pki.NewAuthority("test")
	if err != nil {
		tb.Fatal(err)
	}
	pair, err := authority.IssueClient(name)
	if err != nil {
		tb.Fatal(err)
	}
	block, _ := pem.Decode(pair.Cert)
	digest := sha256.Sum256(block.Bytes)
	return url.PathEscape(string(pair.Cert)), hex.EncodeToString(digest[:])
}

func TestParseForwarded(t *testing.T) {
	cert, hash := issue(t, "alice")
	other, otherHash := issue(t, "bob")
	for name, test := range map[string]struct{ element, fault string }{
		"bare":               {element: "Cert=" + cert},
		"as Envoy writes it": {element: `By=spiffe://mesh;Hash=` + hash + `;Cert="` + cert + `";Subject="CN=alice,O=\"a;b\"";DNS=a;DNS=b`},
		"upper-case hash":    {element: "Hash=" + strings.ToUpper(hash) + ";Cert=" + cert},
		"wrong hash":         {element: "Hash=" + otherHash + ";Cert=" + cert, fault: "Hash"},
		"empty hash":         {element: "Hash=;Cert=" + cert, fault: "Hash"},
		"no certificate":     {element: "Hash=" + hash, fault: "one Cert"},
		"two Cert keys":      {element: "Cert=" + cert + ";cert=" + other, fault: "one Cert"},
		"two elements":       {element: "Cert=" + cert + ",Cert=" + other, fault: "one element"},
		"two certificates":   {element: "Cert=" + cert + other, fault: "nothing else"},
		"text before":        {element: "Cert=x%0A" + cert, fault: "nothing else"},
		"open quote":         {element: `Cert="` + cert, fault: "quote"},
		"bad escape":         {element: "Cert=%zz", fault: "URL-encoded"},
		"no pairs":           {element: "alice", fault: "key=value"},
	} {
		t.Run(name, func(t *testing.T) {
			certificate, err := parseForwarded(test.element)
			switch {
			case test.fault == "" && (err != nil || certificate.Subject.CommonName != "alice"):
				t.Errorf("want alice's certificate, got the error %v", err)
			case test.fault != "" && (err == nil || !strings.Contains(err.Error(), test.fault)):
				t.Errorf("want an error about %q, got %v", test.fault, err)
			}
		})
	}
}

func FuzzParseForwarded(f *testing.F) {
	cert, hash := issue(f, "alice")
	f.Add("Hash=" + hash + `;Cert="` + cert + `"`)
	f.Add(`Subject="a\"b;c";URI=x, By=y`)
	f.Fuzz(func(t *testing.T, element string) {
		pairs, err := parsePairs(element)
		if err != nil {
			return
		}
		quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
		var respelled []string
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			for _, value := range pairs[key] {
				respelled = append(respelled, key+`="`+quote.Replace(value)+`"`)
			}
		}
		again, err := parsePairs(strings.Join(respelled, ";"))
		if difference := cmp.Diff(pairs, again); err != nil || difference != "" {
			t.Fatalf("the pairs changed when written out and read again: %v\n%s", err, difference)
		}

		if certificate, err := parseForwarded(element); err == nil {
			text, _ := url.PathUnescape(pairs["cert"][0])
			block, rest := pem.Decode([]byte(strings.TrimSpace(text)))
			if !bytes.Equal(block.Bytes, certificate.Raw) || len(bytes.TrimSpace(rest)) > 0 {
				t.Fatal("the certificate is not the whole of Cert")
			}
		}
	})
}
