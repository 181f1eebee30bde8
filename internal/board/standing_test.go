package board_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

type standingTerms = authority.StandingTerms

var forAnHour = standingTerms{Seconds: 3600}

func approveWith(c *apptest.Company, name string, proposal *board.View, terms standingTerms) (*board.View, error) {
	return c.Member(name).Cast(c.T.Context(), proposal, board.Ballot{Vote: authority.Approve, Standing: terms})
}

// allowSkills has the chair allow growth's calls of skill_publish, in a company whose ledger must verify in the end.
func allowSkills(c *apptest.Company, terms standingTerms) *board.StandingView {
	c.T.Helper()
	c.T.Cleanup(func() { c.Verify() })
	proposal, err := approveWith(c, "chair", c.Propose("growth", "skill_publish", skill("notes", c.Writer.Now().String())), terms)
	require.NoError(c.T, err)
	c.Approve(proposal.ID)
	return proposal.Standing
}

var published atomic.Int64

// publishes reports whether a new call of growth's runs under a standing approval, and otherwise requires it to need a proposal.
func publishes(c *apptest.Company, name string) bool {
	c.T.Helper()
	answer := c.Try("growth", "skill_publish", skill(name, fmt.Sprint(published.Add(1))))
	if answer.Decision != records.DecisionStanding {
		apptest.RequireRefusal(c.T, govern.ProposalRequired, answer.Err())
	}
	return answer.Err() == nil
}

func standings(c *apptest.Company, all bool) []*board.StandingView {
	page, err := board.ListStanding(c.View(), all)
	require.NoError(c.T, err)
	return page.Items
}

func TestAStandingApprovalCoversOnlyWhatWasSigned(t *testing.T) {
	c := newCompany(t)
	require.NoError(t, c.Try("growth", "attest_subject", Args{"subject_content": "p", "subject_metadata": Args{"filename": "a.md"}}).Err())
	sub := apptest.Call[attest.Grant](c, "growth", "delegate_to_subagent", Args{"delegation_purpose": "p", "requested_ttl_seconds": 600})
	rejected := c.Propose("growth", "skill_publish", skill("notes-rejected", "no"))
	require.Equal(t, lifecycle.ProposalRejected, vote(c, "chair", rejected, authority.Reject))
	c.Propose("growth", "skill_publish", skill("notes-waiting", "open"))
	standing := allowSkills(c, standingTerms{Seconds: 3600, When: `facts.name.startsWith("notes")`})

	require.True(t, publishes(c, "notes-1"))
	require.False(t, publishes(c, "other"))
	c.Refused(govern.ProposalRequired, "finance", "skill_publish", skill("notes-1", "b"))
	c.Refused(govern.ProposalRequired, "growth", "skill_publish", Args{"name": "notes-1", "body": "b", "requested_class": 3})
	c.Refused(govern.ProposalRequired, "growth", "skill_publish", skill("notes-waiting", "open"))
	require.Error(t, c.TryWith(sub.Token, "skill_publish", skill("notes-1", "b")).Err())
	require.Error(t, c.Try("growth", "skill_publish", skill("notes-rejected", "no")).Err())

	keyed := Args{"name": "notes-2", "body": "b", "idempotency_key": "k"}
	require.Equal(t, records.DecisionStanding, c.Try("growth", "skill_publish", keyed).Decision)
	require.True(t, c.Try("growth", "skill_publish", keyed).Replayed())
	require.Equal(t, 2, standings(c, false)[0].Uses, "a retry is no use")

	c.SetPaused(true)
	c.Refused(govern.Paused, "growth", "skill_publish", skill("notes-3", "b"))
	c.SetPaused(false)
	require.True(t, publishes(c, "notes-3"))
	require.Contains(t, c.Verify().String(), "1 standing approval, used for 3 calls")
	require.WithinDuration(t, c.Writer.Now().Add(time.Hour), standing.ExpiresAt, time.Minute)
}

func TestAStandingApprovalNeverCoversWhatWasRejected(t *testing.T) {
	c := newCompany(t)
	vote(c, "chair", c.Propose("growth", "skill_publish", skill("a", "no")), authority.Reject)
	allowSkills(c, standingTerms{Seconds: 7 * 86400})
	c.Advance(c.View().Policy.Proposals.TTL.Std() + time.Minute)
	require.True(t, publishes(c, "a"))
	c.Refused(govern.ProposalRequired, "growth", "skill_publish", skill("a", "no"))
}

func TestAQuorumSignsIdenticalTerms(t *testing.T) {
	c := newCompany(t)
	twice := standingTerms{Seconds: 3600, Times: 2}
	for i, second := range []standingTerms{{}, forAnHour, twice} {
		proposal, err := approveWith(c, "chair", c.Propose("integrator", "vto_update", plan(fmt.Sprint(i))), twice)
		require.NoError(t, err)
		require.Nil(t, proposal.Standing)
		signed := proposal.StandingOffers[len(proposal.StandingOffers)-1]
		require.Equal(t, []any{[]string{"chair"}, twice}, []any{signed.Signers, signed.Terms()})

		proposal, err = approveWith(c, "treasurer", proposal, second)
		require.NoError(t, err)
		require.Equal(t, lifecycle.ProposalExecuted, c.Approve(proposal.ID).State)
		require.Equal(t, second == twice, c.Try("integrator", "vto_update", plan("later")).Err() == nil)
	}
	require.Equal(t, []string{"chair", "treasurer"}, standings(c, false)[0].Signers)
	c.Verify()
}

func TestWhatEndsAStandingApproval(t *testing.T) {
	change := func(c *apptest.Company, patch Args) {
		id := c.Propose("integrator", "policy_update", Args{"policy": patch}).ID
		vote(c, "treasurer", c.Proposal(id), authority.Approve)
		vote(c, "secretary", c.Proposal(id), authority.Approve)
		require.Equal(c.T, lifecycle.ProposalExecuted, c.Approve(id).State)
	}
	seat := func(c *apptest.Company, members []policy.Member) { change(c, Args{"board": Args{"members": members}}) }
	for why, end := range map[string]func(c *apptest.Company, id string){
		"": func(c *apptest.Company, _ string) { c.Advance(time.Hour) },
		"secretary ended it": func(c *apptest.Company, id string) {
			_, err := member.Order[board.StandingView](c.T.Context(), c.Member("secretary"), board.RevokeStandingOrder, strings.ToUpper(id), board.RevokeStandingInput{})
			require.NoError(c.T, err)
		},
		"its tool's rule changed": func(c *apptest.Company, _ string) {
			change(c, Args{"tools": Args{"skill_publish": Args{"seats": []string{"growth"}}}})
			change(c, Args{"tools": Args{"skill_publish": Args{"seats": []string{"all"}}}})
		},
		"a key that signed it left the board, or the quorum rose": func(c *apptest.Company, _ string) {
			members := c.View().Policy.Board.Members
			seat(c, members[1:])
			seat(c, members)
		},
	} {
		t.Run(why, func(t *testing.T) {
			c := newCompany(t)
			standing, replica := allowSkills(c, forAnHour), c.Replica()
			change(c, Args{"tools": Args{"rock_create": Args{"seats": []string{"growth"}}}})
			require.True(t, publishes(replica, "a"))
			end(c, standing.ID)
			require.False(t, publishes(replica, "a"))
			require.Empty(t, standings(c, false))
			require.Equal(t, why, standings(c, true)[0].EndedBecause)
		})
	}
}

func TestTheNumberOfUsesHoldsOnEveryReplica(t *testing.T) {
	c := newCompany(t)
	allowSkills(c, standingTerms{Seconds: 3600, Times: 7})
	var ran atomic.Int64
	var callers sync.WaitGroup
	for r, replica := range []*apptest.Company{c, c.Replica(), c.Replica()} {
		for i := range 10 {
			callers.Go(func() {
				if replica.Try("growth", "skill_publish", skill(fmt.Sprintf("s%d-%d", r, i), "b")).Err() == nil {
					ran.Add(1)
				}
			})
		}
	}
	callers.Wait()
	require.EqualValues(t, 7, ran.Load())
	require.Equal(t, board.StandingUsedUp, standings(c, true)[0].State)
}

func TestTermsThatCannotStandAreRefusedAndSpendNoVote(t *testing.T) {
	c := newCompany(t)
	publish := c.Propose("growth", "skill_publish", skill("a", "b"))
	for _, test := range []struct {
		proposal *board.View
		terms    standingTerms
		why      string
	}{
		{publish, standingTerms{Seconds: 7*86400 + 1}, "7 days"},
		{publish, standingTerms{Times: 3}, "7 days"},
		{publish, standingTerms{Seconds: 60, Times: -1}, "number of calls"},
		{publish, standingTerms{Seconds: 60, When: "facts.name =="}, "not valid CEL"},
		{publish, standingTerms{Seconds: 60, When: "true\n"}, "one line"},
		{publish, standingTerms{Seconds: 60, When: `!has(facts.nmae)`}, "facts.nmae, which skill_publish does not have"},
		{c.Propose("integrator", "policy_update", Args{"policy": Args{"charter": "New."}}), forAnHour, "Class 4"},
		{c.Propose("finance", "budget_set", Args{"name": "Ops", "amount": "5", "currency": "USD"}), forAnHour, "money"},
	} {
		_, err := approveWith(c, "chair", test.proposal, test.terms)
		require.ErrorContains(t, err, test.why)
		require.Empty(t, c.Proposal(test.proposal.ID).Approvals)
	}
	_, err := c.Member("chair").Cast(t.Context(), publish, board.Ballot{Vote: authority.Reject, Standing: forAnHour})
	require.ErrorContains(t, err, "only with the approval")

	for _, tool := range c.Engine.OwnTools() {
		family, _, _ := strings.Cut(tool.Name, "_")
		if tool.Toolset == govern.ToolsetAttest || tool.Toolset == govern.ToolsetHire || slices.Contains([]string{"payment", "budget", "counterparty", "policy", "proposal"}, family) {
			require.False(t, policy.MayStand(tool.Name), tool.Name)
		}
	}
}

// outsideTool stands for an upstream's or a hook's, which takes any arguments.
func outsideTool(name string, standing govern.StandingSpec) *govern.Tool {
	return &govern.Tool{
		Spec:   govern.Spec{Name: name, Standing: standing},
		Decode: func(object *args.Object) (any, jsontext.Value, error) { return nil, object.Canonical(), nil },
		Run:    func(*govern.Call) (any, error) { return "done", nil },
	}
}

func TestMembersAreOfferedNarrowChoices(t *testing.T) {
	c := newCompany(t)
	c.Engine.Register(outsideTool("files__any", govern.StandingSpec{}))
	const anything = "with any arguments"
	for arguments, want := range map[string][]string{
		`{"path":"/srv/my docs/a.md","content":"// x"}`: {`under(facts.path, "/srv/my docs")`, "whose path is in the folder “/srv/my docs”", "", anything},
		`{"from":"/a/x","in":"/b\"/y"}`:                 {`under(facts.from, "/a") && under(facts["in"], "/b\"")`, "whose from is in the folder “/a” and whose in is in the folder “/b'”", "", anything},
		`{"repo":"site","pull-id":"7","title":"A fix"}`: {`facts["pull-id"] == "7" && facts.repo == "site"`, "whose pull-id is “7” and whose repo is “site”", "", anything},
		`{"path":"/top"}`:                               {`facts.path == "/top"`, "whose path is “/top”", "", anything},
		`{"a) || (true":"b","n":1}`:                     {"", anything},
	} {
		var given Args
		require.NoError(t, json.Unmarshal([]byte(arguments), &given))
		var got []string
		for _, offer := range c.Proposal(c.Propose("growth", "files__any", given).ID).StandingOffers {
			got = append(got, offer.When, offer.Words.String())
		}
		require.Equal(t, want, got)
	}
}

func TestAToolCanRequireAConditionAndOfferItsOwn(t *testing.T) {
	c := newCompany(t)
	own := govern.Choice{When: `facts.program == "make"`, Words: govern.Say("that run make")}
	c.Engine.Register(outsideTool("box__run", govern.StandingSpec{
		NeedsCondition: true, Offer: func(_, _ jsontext.Value) []govern.Choice { return []govern.Choice{own} },
	}))
	proposal := c.Proposal(c.Propose("growth", "box__run", Args{"program": "make"}).ID)
	require.Equal(t, []board.StandingOffer{{Choice: own}}, proposal.StandingOffers)
	for _, when := range []string{"", "true"} {
		_, err := approveWith(c, "chair", proposal, standingTerms{Seconds: 60, When: when})
		require.ErrorContains(t, err, "too much to be allowed with any arguments")
	}
	proposal, err := approveWith(c, "chair", proposal, standingTerms{Seconds: 60, When: own.When})
	require.NoError(t, err)
	require.Equal(t, own.Words, proposal.Standing.Words)
	require.NoError(t, c.Try("growth", "box__run", Args{"program": "make", "target": "test"}).Err())
	require.Error(t, c.Try("growth", "box__run", Args{"program": "rm"}).Err())
}
