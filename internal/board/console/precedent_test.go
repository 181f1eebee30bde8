package console_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestAMemberLiftsARejectionAndSeesItBesideTheRepeat(t *testing.T) {
	f := start(t, apptest.Options{})
	budget := args{"name": "Ads", "amount": "5", "currency": "USD"}
	rejected := f.Propose("finance", "budget_set", budget)
	_, err := f.Member("chair").Cast(t.Context(), rejected, board.Ballot{Vote: authority.Reject, Reason: "<b>No</b> ads"})
	require.NoError(t, err)
	f.reads("items/"+rejected.ID, "The same action is refused", "Lift the rejection")
	f.act("items/"+rejected.ID, "lift")
	f.reads("items/"+rejected.ID, "chair has lifted the rejection")
	f.reads("items/"+f.Propose("finance", "budget_set", budget).ID, "This is a repeat", "was rejected", "chair: <b>No</b> ads")
}
