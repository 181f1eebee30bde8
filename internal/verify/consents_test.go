package verify_test

import (
	"bytes"
	"testing"
	"time"
	"uuid"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/verify"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

func TestForgedConsentsAreCaught(t *testing.T) {
	signed := authority.Consent{Seat: "growth", Origin: "https://chat.example"}
	type forgery struct {
		terms authority.Terms
		votes int
		given []authority.Evidence
	}
	for _, c := range []struct {
		want  string
		forge func(*forgery)
	}{
		{"", func(*forgery) {}},
		{"1 of the 2 approvals", func(f *forgery) { f.votes = 1 }},
		{"Class 3", func(f *forgery) { f.terms.Class, f.votes = 2, 1 }},
		{"another seat or client", func(f *forgery) { f.given[0] = authority.Consent{Seat: "finance", Origin: signed.Origin} }},
		{"another seat or client", func(f *forgery) { f.given = nil }},
		{"consent to a sign-in", func(f *forgery) { f.terms.Requester = authority.Seat("growth") }},
		{"did not permit", func(f *forgery) { f.terms.Tool, f.given = "vto_update", nil }},
	} {
		company := verifytest.Found("chair", "treasurer", "secretary")
		f := forgery{votes: 2, given: []authority.Evidence{signed}, terms: authority.Terms{
			ID: uuid.NewV4().String(), Requester: authority.OAuth, Tool: policy.ConsentTool, Class: 3,
			ExpiresAt: company.Now.Add(time.Hour), Digest: canon.Hash(nil), Subject: signed.Subject(),
		}}
		c.forge(&f)
		company.Write(verifytest.Step(authority.OAuth, "oauth_sign_in"), f.terms)
		company.Vote(f.terms, authority.Approve, company.Board[:f.votes]...)
		company.Write(verifytest.Approved(f.terms), f.given...)
		report, err := verify.Ledger(t.Context(), bytes.NewReader(company.Export), company.Pins, verify.Options{})
		require.NoError(t, err)
		require.Equal(t, c.want == "", report.Valid, report.String())
		require.Contains(t, report.String(), c.want)
	}
}

func TestAnAgentConnectedBelowClass3IsCaught(t *testing.T) {
	for class, valid := range map[int]bool{2: false, 3: true} {
		company := verifytest.Found("chair", "treasurer", "secretary")
		terms := authority.Terms{
			ID: uuid.NewV4().String(), Requester: authority.Member("chair"), Tool: policy.ConnectTool, Class: class,
			ExpiresAt: company.Now.Add(time.Hour), Digest: canon.Hash(nil),
		}
		company.Write(verifytest.Step(terms.Requester, authority.ActionProposeCall), company.Request(company.Board[0], authority.ActionProposeCall, terms.Tool+" {}"), terms)
		company.Vote(terms, authority.Approve, company.Board[:class-1]...)
		company.Write(verifytest.Approved(terms))
		report, err := verify.Ledger(t.Context(), bytes.NewReader(company.Export), company.Pins, verify.Options{})
		require.NoError(t, err)
		require.Equal(t, valid, report.Valid, report.String())
	}
}
