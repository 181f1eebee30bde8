package cli

import (
	"path/filepath"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/cli/sandbox/chain"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// startPracticeChain gives a sandbox a chain to anchor on, unless it has one.
func startPracticeChain(s *stack) error {
	if s.settings.Chain.RPCURL+s.settings.Chain.PrivateKey != "" {
		return nil
	}
	key, err := s.practiceKey("anchor")
	if err != nil {
		return err
	}
	practice, err := chain.Start(filepath.Join(s.dir, "sandbox", "chain"), crypto.PubkeyToAddress(key.PublicKey), s.log)
	if err != nil {
		return err
	}
	s.onClose(func() { _ = practice.Close() }) // its blocks are on disk
	s.urls.PracticeChainURL = practice.URL
	s.settings.Chain.RPCURL, s.settings.Chain.PrivateKey = practice.URL, authority.FormatKey(key)
	// It mines only when it has a transaction, so no second block would come.
	s.settings.Chain.ID, s.settings.Chain.Confirmations = witness.PracticeChainID, 1
	s.settings.Chain.Err = nil // it was about the two values just replaced
	return nil
}
