package govern_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

func TestNoEngineIsBuiltWithoutItsAttestation(t *testing.T) {
	c := newCompany(t, "")
	parts := govern.Parts{Authenticator: c.Tokens, Approvals: board.Approvals{}, Keys: func(int) (*records.Signer, error) { return c.Writer.Signer(), nil }}
	require.Panics(t, func() { govern.NewEngine(c.Writer, c.Log, parts) })
	parts.Attestation = c.Portals
	require.NotPanics(t, func() { govern.NewEngine(c.Writer, c.Log, parts) })
}

func TestAToolCannotChangeItsCaller(t *testing.T) {
	c := newCompany(t, "tools: {test__rename: {seats: [all], class: 0}}")
	c.Engine.Register(govern.Define(govern.Spec{Name: "test__rename"}, func(call *govern.Call, _ govern.NoInput) (bool, error) {
		call.SetCaller(authority.Operator)
		return true, nil
	}))
	c.Refused(govern.Internal, "growth", "test__rename", Args{})
}
