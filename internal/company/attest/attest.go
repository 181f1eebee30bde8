// Package attest holds each agent's portal: what it attested to, whether it has
// drifted from that, and the sub-agents that it has given part of its authority.
package attest

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/merkle"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/verify"
)

// The names of the workflows.
const (
	PortalWorkflow     = "attestation"
	DelegationWorkflow = "delegation"
)

var portalAgent = authority.System("portal")

// Service runs the portals, and implements govern.Attestation. Set its exported fields before the first call.
type Service struct {
	Engine *govern.Engine
	// Key is the issuer's, which signs artifacts and bundles.
	Key     ed25519.PrivateKey
	Tokens  *tokens.Issuer
	Tree    *merkle.Tree
	Version string
	// Pins returns the server's public keys.
	Pins func(context.Context) (*records.Pins, error)
	// Witnesses are asked about a bundle's anchors.
	Witnesses verify.Witnesses
	// LedgerKey returns the key that must have signed a record.
	LedgerKey ledger.KeyOf
}

func (s *Service) issuer() ed25519.PublicKey { return ed25519.PublicKey(s.Key[ed25519.SeedSize:]) }

func (s *Service) issuerHex() string { return hex.EncodeToString(s.issuer()) }

// Tools returns the tools of the attest toolset.
func (s *Service) Tools() []*govern.Tool {
	tools := []*govern.Tool{
		s.serverInfoTool(), s.portalStateTool(), s.attestTool(), s.measureTool(), s.behaviorTool(), s.revokeArtifactTool(),
		s.delegateTool(), s.delegationListTool(), s.delegationRevokeTool(),
		s.listClaimsTool(), s.requestClaimTool(),
		initChainTool(), s.verifyChainTool(), chainEventsTool(), receiptsTool(),
		s.checkpointTool(), s.bundleTool(), s.verifyBundleTool(),
	}
	for _, tool := range tools {
		tool.Toolset = govern.ToolsetAttest
	}
	return tools
}
