package authn

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
)

// ForwardedCertificate accepts the certificate that a load balancer has put into an Envoy-style
// header. The header proves nothing, so only trusted peers may reach this method. authority may be nil.
func ForwardedCertificate(header string, authority x509request.VerifyOptionFunc) Method {
	return func(r *http.Request) (*Credential, error) {
		values := r.Header.Values(header)
		if len(values) == 0 {
			return nil, nil
		}
		if len(values) > 1 {
			return nil, invalid(header + " is repeated")
		}
		certificate, err := parseForwarded(values[0])
		if err != nil {
			return nil, invalid(fmt.Sprintf("%s: %v", header, err))
		}
		if authority != nil {
			if err := verify(certificate, nil, authority); err != nil {
				return nil, err
			}
		}
		return credentialOf(certificate)
	}
}

func parseForwarded(element string) (*x509.Certificate, error) {
	pairs, err := parsePairs(element)
	if err != nil {
		return nil, err
	}
	if len(pairs["cert"]) != 1 || len(pairs["hash"]) > 1 {
		return nil, errors.New("it must have one Cert and at most one Hash")
	}
	// A plus sign is part of base64, not a space.
	text, err := url.PathUnescape(pairs["cert"][0])
	if err != nil {
		return nil, errors.New("its Cert is not URL-encoded")
	}
	text = strings.TrimSpace(text)
	block, rest := pem.Decode([]byte(text))
	const opening = "-----BEGIN"
	if block == nil || block.Type != "CERTIFICATE" || len(bytes.TrimSpace(rest)) > 0 || strings.LastIndex(text, opening) != 0 {
		return nil, errors.New("its Cert must hold one PEM certificate and nothing else")
	}
	digest := sha256.Sum256(block.Bytes)
	if hash := pairs["hash"]; hash != nil && !strings.EqualFold(hash[0], hex.EncodeToString(digest[:])) {
		return nil, errors.New("its Hash is not that of its Cert")
	}
	return x509.ParseCertificate(block.Bytes)
}

// parsePairs reads key=value;key="value". Keys come back in lower case.
func parsePairs(element string) (map[string][]string, error) {
	pairs := map[string][]string{}
	for rest := element; rest != ""; {
		key, after, found := strings.Cut(rest, "=")
		key = strings.ToLower(strings.TrimSpace(key))
		if !found || key == "" || strings.ContainsAny(key, `;,"`) {
			return nil, errors.New("it must be key=value pairs, separated by semicolons")
		}
		value, after, err := cutValue(strings.TrimLeft(after, " \t"))
		if err != nil {
			return nil, err
		}
		pairs[key] = append(pairs[key], value)

		after = strings.TrimLeft(after, " \t")
		if rest, found = strings.CutPrefix(after, ";"); !found && after != "" {
			return nil, errors.New("it must have exactly one element")
		}
	}
	return pairs, nil
}

func cutValue(text string) (value, rest string, err error) {
	if !strings.HasPrefix(text, `"`) {
		end := strings.IndexAny(text, `;,"`)
		if end < 0 {
			end = len(text)
		}
		return strings.TrimSpace(text[:end]), text[end:], nil
	}
	var unquoted []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return string(unquoted), text[i+1:], nil
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unquoted = append(unquoted, text[i])
	}
	return "", "", errors.New("a quote is not closed")
}
