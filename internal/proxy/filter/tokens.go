package filter

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/crypto/chacha20poly1305"
)

// TokenKeyBytes is the length of the key that seals continue tokens.
const TokenKeyBytes = chacha20poly1305.KeySize

// Tokens are padded to a multiple of tokenBlock, because the API server's token contains a key that may be a hidden object's.
const tokenBlock = 1024

// continuation is the content of a continue token.
type continuation struct {
	cursor
	// View is the fingerprint of the view that the earlier pages were filtered by.
	View string `json:"f,omitempty"`
}

// sealer encrypts and authenticates continue tokens. Its nonces are long enough that random ones do not collide.
type sealer struct{ aead cipher.AEAD }

func newSealer(key []byte) (*sealer, error) {
	aead, err := chacha20poly1305.NewX(key)
	if err != nil {
		return nil, fmt.Errorf("the key for continue tokens: %w", err)
	}
	return &sealer{aead}, nil
}

// seal returns a token that opens only with the same scope.
func (s *sealer) seal(content continuation, scope string) string {
	// Strings always encode, and rand.Read never fails.
	plain, _ := json.Marshal(content)
	plain = append(plain, bytes.Repeat([]byte{' '}, tokenBlock-len(plain)%tokenBlock)...)
	nonce := make([]byte, s.aead.NonceSize())
	_, _ = rand.Read(nonce)
	return base64.RawURLEncoding.EncodeToString(s.aead.Seal(nonce, nonce, plain, []byte(scope)))
}

func (s *sealer) open(token, scope string) (content continuation, err error) {
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(token)
	if err != nil || len(sealed) < s.aead.NonceSize() {
		return content, errors.New("not a token")
	}
	plain, err := s.aead.Open(nil, sealed[:s.aead.NonceSize()], sealed[s.aead.NonceSize():], []byte(scope))
	if err != nil {
		return content, err
	}
	err = json.Unmarshal(plain, &content)
	return content, err
}
