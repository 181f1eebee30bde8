// Package keys keeps the server's private keys and secrets, each in a 0600 file
// of its own or in an environment variable.
package keys

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bylaw/bylaw/internal/server/atomicfile"
)

// Folder finds keys by name. No error of its methods quotes a key.
type Folder struct {
	Dir string
	// Getenv looks up BYLAW_KEY_<NAME>, which takes the place of a key's file.
	Getenv func(string) string
	// Create allows a missing key to be generated. Replicas must share their keys,
	// so only `up` and `init` set it.
	Create bool
	// Advice, if set, says what to do about a missing key.
	Advice string
}

// P256 returns an ES256 key.
func (f Folder) P256(name string) (*ecdsa.PrivateKey, error) {
	return privateKey(f, name, func() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) })
}

// Ed25519 returns an Ed25519 key.
func (f Folder) Ed25519(name string) (ed25519.PrivateKey, error) {
	return privateKey(f, name, func() (ed25519.PrivateKey, error) {
		_, key, err := ed25519.GenerateKey(rand.Reader)
		return key, err
	})
}

// RSA returns an RS256 key.
func (f Folder) RSA(name string) (*rsa.PrivateKey, error) {
	return privateKey(f, name, func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })
}

// Secret returns 32 random bytes, which are stored in hex.
func (f Folder) Secret(name string) ([]byte, error) {
	text, source, err := f.read(name, ".hex", func() ([]byte, error) {
		secret := make([]byte, 32)
		rand.Read(secret)
		return fmt.Appendf(nil, "%x\n", secret), nil
	})
	if err != nil {
		return nil, err
	}
	secret, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(secret) != 32 {
		return nil, fmt.Errorf("%s does not hold 64 hex digits", source)
	}
	return secret, nil
}

func privateKey[Key crypto.Signer](f Folder, name string, generate func() (Key, error)) (key Key, err error) {
	text, source, err := f.read(name, ".pem", func() ([]byte, error) {
		key, err := generate()
		if err != nil {
			return nil, err
		}
		der, err := x509.MarshalPKCS8PrivateKey(key)
		return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
	})
	if err != nil {
		return key, err
	}
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(Key); ok {
			return key, nil
		}
	}
	return key, fmt.Errorf("%s does not hold a PKCS #8 private key, in PEM, of the kind that the %s key needs", source, name)
}

// Variable returns the setting that takes the place of a key's file.
func Variable(name string) string {
	return "BYLAW_KEY_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func (f Folder) read(name, extension string, generate func() ([]byte, error)) (text []byte, source string, err error) {
	variable := Variable(name)
	if f.Getenv != nil && f.Getenv(variable) != "" {
		return []byte(f.Getenv(variable)), variable, nil
	}
	path := filepath.Join(f.Dir, name+extension)
	text, err = os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return text, path, err
	}
	if !f.Create {
		return nil, path, fmt.Errorf("the %s key is neither at %s nor in %s: %s", name, path, variable,
			cmp.Or(f.Advice, "check --data, or run `bylaw up` or `bylaw init` first"))
	}
	if text, err = generate(); err != nil {
		return nil, path, err
	}
	if err := atomicfile.WriteNew(path, text); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, path, err
	}
	text, err = os.ReadFile(path) // another process may have been first
	return text, path, err
}
