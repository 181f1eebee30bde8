package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func (f *fixture) skillProposal(name string) *board.View {
	return f.Propose("growth", "skill_publish", args{"name": name, "body": "Answer within a day, and say what happens next."})
}

// photographBoth saves the page at a desk's width and a phone's, and requires it to fit and be legible in each.
func (b *browser) photographBoth(name string) {
	b.T.Helper()
	for _, width := range []int64{360, 1280} {
		b.emulate(width, "light")
		require.Equal(b.T, width, evaluate[int64](b, "document.documentElement.scrollWidth"), name)
		require.Empty(b.T, evaluate[[]string](b, faintText), name)
		b.photograph(name, fmt.Sprint(width))
	}
}

func TestReasonsStandingApprovalsAndBatches(t *testing.T) {
	for _, way := range []string{"wallet", "passkey"} {
		t.Run(way, func(t *testing.T) {
			f, b := claimBy(t, way)

			const reason = `Not <b>this</b> "week"`
			unwanted := f.skillProposal("refunds")
			b.open(f.url + "items/" + unwanted.ID)
			b.click("#reject")
			b.fill("#field input", reason)
			b.confirm(way)
			b.sees(".reading .callout.bad", "chair voted to reject:\n"+reason)
			require.Equal(t, reason, f.Proposal(unwanted.ID).Reasons[0].Text)

			b.open(f.url + "items/" + f.skillProposal("support").ID)
			b.click("#allow")
			b.sees("#offer-list", "Calls whose name is “support”")
			b.fill("#limits input", "5")
			b.photographBoth("allow-" + way)
			b.confirm(way)
			b.sees("#standing", "Uses: 0 of 5")
			b.photographBoth("allowed-" + way)
			require.NoError(t, f.Try("growth", "skill_publish", args{"name": "support", "body": "Second"}).Err())
			f.Refused(govern.ProposalRequired, "growth", "skill_publish", args{"name": "sales", "body": "Other"})
			b.click("#to-board")
			b.sees("#standings", "Uses: 1 of 5")
			b.photographBoth("standings-" + way)
			b.click("#standings a")
			b.sees(".story", "signed to approve with a "+way+", and to allow calls like it for 1h, at most 5 times")
			b.photographBoth("standing-" + way)
			b.sign("main [id^=end-]", way)
			b.sees(".facts", "Chair ended it")
			f.Refused(govern.ProposalRequired, "growth", "skill_publish", args{"name": "support", "body": "Third"})

			var batch []*board.View
			for i := range authority.MaxBatch {
				batch = append(batch, f.skillProposal(fmt.Sprint("batch-", i)))
			}
			b.open(f.url)
			b.sees("#to-review", "Review 25 together")
			b.photographBoth("inbox-" + way)
			b.click("#to-review")
			b.sees("#review-"+batch[0].ID, "Answer within a day")
			b.click("#approve")
			b.sees("#toast", "Tick at least one")
			b.click("#tick-all")
			b.click("#review-" + batch[0].ID + " input")
			b.photographBoth("review-" + way)
			late := f.skillProposal("late")
			apptest.Call[board.View](f.Company, "growth", "proposal_withdraw", args{"id": batch[1].ID})
			b.click("#approve")
			b.sees("#question", "Approve these 24?")
			b.photographBoth("batch-" + way)
			b.confirm(way)
			b.sees("#toast", "1 of 24 votes did not count")
			require.Equal(t, lifecycle.ProposalApproved, f.Proposal(batch[2].ID).State)
			require.Empty(t, f.Proposal(batch[0].ID).Approvals)
			require.Empty(t, f.Proposal(late.ID).Approvals)
		})
	}
}

func TestAMemberJoinsTheTermsThatAnotherSigned(t *testing.T) {
	f := start(t, apptest.Options{})
	terms := authority.StandingTerms{Seconds: 7200, Times: 3, When: `has(facts.vto.focus)`}
	proposal, err := f.Member("chair").Cast(t.Context(), f.proposePlan(), board.Ballot{Vote: authority.Approve, Standing: terms})
	require.NoError(t, err)
	response, _ := f.request(http.MethodPost, f.url+"prepare/votes", `{"proposal_id":"`+proposal.ID+`","vote":"approve"}`)
	require.Equal(t, http.StatusUnauthorized, response.StatusCode, "a vote's text tells of its proposal")

	b := f.signedIn("treasurer", "items/"+proposal.ID)
	b.click("#allow")
	b.sees("#offer-list label", "for 2h, at most 3 times, as chair signed")
	b.confirm("wallet")
	b.sees("#standing", "Uses: 0 of 3")
	require.Equal(t, terms, f.Proposal(proposal.ID).Standing.StandingTerms)
}
