// Package canon encodes JSON in canonical form (RFC 8785) and hashes it.
package canon

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// Marshal returns the canonical JSON of v. RFC 8785 treats every number as a
// float, so callers keep integers within 2^53 and money in strings.
func Marshal(v any) (jsontext.Value, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(text)
	if err := value.Canonicalize(); err != nil {
		return nil, err
	}
	return value, nil
}

// Hash returns the SHA-256 of its arguments run together, in lowercase hex.
func Hash(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(part)
	}
	var sum [sha256.Size]byte
	return hex.EncodeToString(hash.Sum(sum[:0]))
}
