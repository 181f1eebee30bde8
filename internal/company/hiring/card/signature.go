package card

import (
	"context"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"
	"github.com/go-jose/go-jose/v4"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Sign returns the card with the signer's detached JWS as its one signature.
func (s *Signer) Sign(c *Card) (*Card, error) {
	signer, err := a2acrypto.NewSigner(a2acrypto.SignerConfig{PrivateKey: s.key, KeyID: s.Public.Kid})
	if err != nil {
		return nil, err
	}
	signature, err := signer.Sign(context.Background(), []byte(c.JSON))
	if err != nil {
		return nil, err
	}
	tree := c.tree()
	tree["signatures"] = []any{signature}
	return fromTree(tree)
}

// Verify returns the first of the keys that signed the card. Nothing in the card
// can add a key: its jku, jwk and x5c headers never count.
func (c *Card) Verify(keys []policy.PublicKey) (policy.PublicKey, error) {
	switch {
	case len(c.Signatures) == 0:
		return policy.PublicKey{}, errors.New("the card is not signed")
	case len(c.Signatures) > maxSignatures:
		return policy.PublicKey{}, fmt.Errorf("the card has more than %d signatures", maxSignatures)
	}
	payloads, err := c.payloads()
	if err != nil {
		return policy.PublicKey{}, err
	}
	for _, signature := range c.Signatures {
		for _, key := range keys {
			if signedBy(key, signature, payloads) {
				return key, nil
			}
		}
	}
	return policy.PublicKey{}, errors.New("no trusted key signed the card as it is: it has been changed, or its signer is not trusted")
}

func signedBy(jwk policy.PublicKey, signature a2a.AgentCardSignature, payloads [][]byte) bool {
	var header struct {
		Kid  string         `json:"kid"`
		Crit jsontext.Value `json:"crit"`
	}
	text, err := base64.RawURLEncoding.DecodeString(signature.Protected)
	if err != nil || json.Unmarshal(text, &header) != nil || header.Crit != nil || header.Kid == "" || jwk.Kid != "" && jwk.Kid != header.Kid {
		return false
	}
	key, algorithm := usable(jwk)
	if algorithm == "" {
		return false
	}
	// Not a2acrypto: it tries one payload only, and would use any key under any algorithm's name.
	return slices.ContainsFunc(payloads, func(payload []byte) bool {
		signed, err := jose.ParseDetached(signature.Protected+".."+signature.Signature, payload, []jose.SignatureAlgorithm{algorithm})
		return err == nil && signed.DetachedVerify(payload, key) == nil
	})
}
