package company_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type object = apptest.Args

type fixture struct{ *apptest.Company }

// found starts a company whose ledger the offline verifier judges when the test ends.
func found(t *testing.T, policy ...string) *fixture {
	t.Parallel()
	f := &fixture{apptest.New(t, apptest.Options{Policy: strings.Join(policy, "\n")})}
	t.Cleanup(func() { f.Verify() })
	return f
}

// as reads the result of an answer that has one.
func as[T any](answer govern.Answer) (result T) {
	if err := json.Unmarshal(answer.Result, &result); err != nil {
		panic(err)
	}
	return result
}

func (f *fixture) do(seat, tool string, arguments object) govern.Answer {
	f.T.Helper()
	answer := f.Try(seat, tool, arguments)
	require.NoError(f.T, answer.Err())
	return answer
}

// propose makes a call that needs the board, and files its draft.
func (f *fixture) propose(seat, tool string, arguments object) *board.View {
	f.T.Helper()
	return apptest.ResultOf[*board.View](f.T, f.file(seat, f.Refused(govern.ProposalRequired, seat, tool, arguments)))
}

func (f *fixture) file(seat string, refusal *govern.Refusal) govern.Answer {
	draft := refusal.DraftProposal
	return f.Try(seat, "proposal_create", object{"tool": draft.Tool, "arguments": draft.Arguments, "title": draft.Title})
}

func (f *fixture) cast(id, vote string, member int) govern.Answer {
	return f.Vote(apptest.Members[member], f.Proposal(id), vote)
}

// pass has that many members approve, and runs the proposal as its workflow would.
func (f *fixture) pass(id string, members int) {
	f.T.Helper()
	for member := range members {
		require.NoError(f.T, f.cast(id, authority.Approve, member).Err())
	}
	f.runProposal(id)
}

func (f *fixture) runProposal(id string) {
	f.T.Helper()
	_, err := f.Board.Execute(f.T.Context(), id)
	require.NoError(f.T, err)
}

// order has the treasurer sign an order, and sends it to the bridge.
func (f *fixture) order(order *board.Order, id string, input object) (answer govern.Answer) {
	result, err := member.Order[jsontext.Value](f.T.Context(), f.Member("treasurer"), order, id, input)
	if answer.Result, answer.Refusal = result, govern.AsRefusal(err); answer.Refusal == nil {
		require.NoError(f.T, err)
	}
	return answer
}
