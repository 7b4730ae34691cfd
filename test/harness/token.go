package harness

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

// TokenExpiringAt signs a ServiceAccount's token anew with the test cluster's key and another expiry.
// The API server itself issues none that lasts under ten minutes.
func (c *Cluster) TokenExpiringAt(t *testing.T, account *User, expiry time.Time) string {
	t.Helper()
	encoding := base64.RawURLEncoding
	parts := strings.Split(account.Config.BearerToken, ".")
	payload, err := encoding.DecodeString(parts[1])
	Must(t, err)
	var claims map[string]json.RawMessage
	Must(t, json.Unmarshal(payload, &claims))
	for claim, at := range map[string]time.Time{
		"iat": time.Now().Add(-24 * time.Hour), "nbf": time.Now().Add(-24 * time.Hour), "exp": expiry,
	} {
		claims[claim] = strconv.AppendInt(nil, at.Unix(), 10)
	}
	payload, err = json.Marshal(claims)
	Must(t, err)

	signed := parts[0] + "." + encoding.EncodeToString(payload)
	digest := sha256.Sum256([]byte(signed))
	r, s, err := ecdsa.Sign(rand.Reader, c.tokenKey(t), digest[:])
	Must(t, err)
	const half = 32 // ES256 is r and s side by side.
	return signed + "." + encoding.EncodeToString(append(r.FillBytes(make([]byte, half)), s.FillBytes(make([]byte, half))...))
}

func (c *Cluster) tokenKey(t *testing.T) *ecdsa.PrivateKey {
	t.Helper()
	content, err := os.ReadFile(c.path("control-plane/pki/service-accounts.key"))
	Must(t, err)
	block, _ := pem.Decode(content)
	key, err := x509.ParseECPrivateKey(block.Bytes)
	Must(t, err)
	return key
}
