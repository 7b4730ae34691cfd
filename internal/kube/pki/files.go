package pki

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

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
