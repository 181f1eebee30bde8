package board

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// standingID is that of the one standing approval that can come of the proposal.
func (p *Proposal) standingID() string { return Standings.NamedID(p.ID) }

// CheckStanding refuses a vote whose standing terms cannot be added to the proposal.
func (p *Proposal) CheckStanding(c *govern.Call, vote authority.Vote) error {
	if vote.Standing == (authority.StandingTerms{}) {
		return nil
	}
	scope, err := p.Terms.CheckStanding(vote.Standing)
	tool := c.Catalogue().Lookup(p.Tool)
	switch {
	case vote.Vote != authority.Approve || len(vote.Batch) > 0:
		return govern.Refuse(govern.Invalid, "a standing approval goes only with the approval of one proposal")
	case err != nil:
		return govern.Refuse(govern.Invalid, "%v", err)
	case tool == nil:
		return govern.Refuse(govern.Busy, "%s is not connected here, so its calls cannot be allowed ahead", p.Tool).
			WithHint("Try again in a moment, or approve only this call.")
	case tool.Standing.NeedsCondition && (scope == nil || len(scope.Names()) == 0):
		return govern.Refuse(govern.Invalid, "%s can do too much to be allowed with any arguments", p.Tool).
			WithHint("Add a condition. `bylaw board show %s` offers some.", p.ID)
	case scope == nil:
		return nil
	}
	known := p.factNames(c, tool)
	for _, name := range scope.Names() {
		if !slices.Contains(known, name) {
			return govern.Refuse(govern.Invalid, "the condition reads facts.%.64s, which %s does not have", name, p.Tool).
				WithHint("It has: %.500s.", strings.Join(known, ", "))
		}
	}
	return nil
}

// factNames returns what a condition on the proposal's tool can read.
func (p *Proposal) factNames(c *govern.Call, tool *govern.Tool) (names []string) {
	var given map[string]jsontext.Value
	_ = json.Unmarshal(p.Arguments, &given) // they were stored as an object
	for name := range given {
		names = append(names, name)
	}
	for name := range govern.Describe([]*govern.Tool{tool})[tool.Name].Members {
		names = append(names, name)
	}
	rule, _ := c.Policy.RuleFor(p.Tool)
	for _, fact := range rule.Facts {
		name, _, _ := strings.Cut(fact, ".")
		names = append(names, name)
	}
	for _, choice := range p.choices(c) {
		if scope, err := policy.CompileScope(choice.When); err == nil {
			names = append(names, scope.Names()...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// grantStanding stages a standing approval if a quorum has now signed these terms.
func (p *Proposal) grantStanding(c *govern.Call, terms authority.StandingTerms) error {
	if terms == (authority.StandingTerms{}) {
		return nil
	}
	approval := p.Stand(c.LedgerID(), c.Policy, p.FiledQuorum, p.signedVotes(), terms)
	if approval == nil {
		return nil
	}
	// A proposal that lost a signer is voted on again, and must not bring back what ended then.
	if earlier, err := Standings.Find(c.Tx, p.standingID()); earlier != nil || err != nil {
		return err
	}
	if err := EndStandings(c, func(*Standing) string { return "" }); err != nil {
		return err
	}
	approval.StandingGranted = authority.StandingGranted{ID: p.standingID(), EndsAt: c.Now.Add(terms.Life()).Truncate(time.Millisecond)}
	c.Prove(approval.StandingGranted)
	standing := &Standing{StandingApproval: *approval, Words: wordsFor(p.choices(c), terms.When), CreatedAt: c.Now}
	standing.Signers = p.Count(c.LedgerID(), c.Policy, p.FiledQuorum, approval.Votes).Approvals
	return Standings.Put(c.Tx, standing)
}

func (p *Proposal) signedVotes() []authority.Vote {
	votes := make([]authority.Vote, len(p.Votes))
	for i, cast := range p.Votes {
		votes[i] = cast.Signed
	}
	return votes
}

// StandingOffer is a way to allow calls like a proposal's.
type StandingOffer struct {
	govern.Choice
	// Signers have signed it already, with these Seconds and Times. Only identical terms add up to a quorum.
	Signers []string `json:"signers,omitempty"`
	Seconds int      `json:"seconds,omitzero"`
	Times   int      `json:"times,omitzero"`
}

// Terms returns those of an offer that has been signed.
func (o StandingOffer) Terms() authority.StandingTerms {
	return authority.StandingTerms{Seconds: o.Seconds, Times: o.Times, When: o.When}
}

// standingOffers returns the tool's choices, and then what members have signed, so that a vote changes no offer's number.
func (p *Proposal) standingOffers(c *govern.Call) (offers []StandingOffer) {
	choices := p.choices(c)
	for _, choice := range choices {
		offers = append(offers, StandingOffer{Choice: choice})
	}
	for _, cast := range p.Votes {
		terms := cast.Signed.Standing
		if terms == (authority.StandingTerms{}) {
			continue
		}
		at := slices.IndexFunc(offers, func(o StandingOffer) bool { return o.Terms() == terms })
		if at < 0 {
			at = len(offers)
			offers = append(offers, StandingOffer{
				Choice: govern.Choice{When: terms.When, Words: wordsFor(choices, terms.When)}, Seconds: terms.Seconds, Times: terms.Times,
			})
		}
		offers[at].Signers = append(offers[at].Signers, cast.Member)
	}
	return offers
}

// choices returns the conditions that the proposal's tool offers, narrowest first.
func (p *Proposal) choices(c *govern.Call) []govern.Choice {
	tool := c.Catalogue().Lookup(p.Tool)
	if tool == nil || p.MayStand() != nil {
		return nil
	}
	offer := tool.Standing.Offer
	if offer == nil {
		offer = offerByArguments
	}
	choices := slices.DeleteFunc(offer(p.Arguments, p.SignedContext), func(choice govern.Choice) bool {
		return choice.When == "" || len(choice.When) > longestCondition
	})
	if !tool.Standing.NeedsCondition {
		choices = append(choices, govern.Choice{Words: anyArguments})
	}
	return choices
}

// longestCondition is the limit of StandingTerms.When.
const longestCondition = 1000

var anyArguments = govern.Say("with any arguments")

func wordsFor(choices []govern.Choice, when string) govern.Sentence {
	for _, choice := range choices {
		if choice.When == when {
			return choice.Words
		}
	}
	return govern.Say("for which %s", when)
}
