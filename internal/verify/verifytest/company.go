// Package verifytest writes a company's ledger by hand, with the server's own
// keys, so that tests can forge what the server would refuse. It panics on errors.
package verifytest

import (
	"crypto/ecdsa"
	"time"
	"uuid"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/records/recordstest"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Member is a board member with a wallet.
type Member struct {
	policy.Member
	Key *ecdsa.PrivateKey
}

// NewMember returns a member with a fresh key.
func NewMember(name string) Member {
	key := Must(crypto.GenerateKey())
	return Member{policy.Member{Name: name, Address: authority.Address(key)}, key}
}

// Sign returns the member's proof over a text.
func (m Member) Sign(text string) authority.Proof {
	return authority.Proof{Signature: Must(authority.SignText(m.Key, text))}
}

// Company is a ledger being written.
type Company struct {
	*recordstest.Trail
	Policy *policy.Policy
	Board  []Member
	Pins   *records.Pins
	// Export and WithFacts hold the ledger so far, in the two forms of an export.
	Export, WithFacts []byte
	// Last is the sequence number of the last record.
	Last int64
}

// Found starts a ledger under the default policy, with members of these names.
func Found(names ...string) *Company {
	c := &Company{Trail: recordstest.NewTrail(), Last: -1}
	var members []policy.Member
	for _, name := range names {
		c.Board = append(c.Board, NewMember(name))
		members = append(members, c.Board[len(c.Board)-1].Member)
	}
	first := Must(policy.Default().WithMembers(members))
	c.Write(recordstest.Genesis(), authority.PolicyChange{Digest: first.Digest})
	c.Pins = c.Trail.Pins()
	c.WritePolicy(first)
	return c
}

// Write appends a record with its evidence.
func (c *Company) Write(record records.Record, evidence ...authority.Evidence) {
	c.WriteWithFacts(record, policy.Facts{}, evidence...)
}

// WriteWithFacts is Write for a call whose facts were kept.
func (c *Company) WriteWithFacts(record records.Record, facts policy.Facts, evidence ...authority.Evidence) {
	salt := uuid.New()
	c.write(record, salt[:], facts, evidence)
}

// WriteSigned appends the record of an action from ProposeAction, with the text that it claims was signed.
func (c *Company) WriteSigned(terms authority.Terms, signed records.SignedAction, facts policy.Facts, evidence ...authority.Evidence) {
	c.write(Approved(terms), saltOf(terms.ID), facts, evidence)
	c.WithFacts = Must(records.AddSigned(c.WithFacts, signed))
}

func saltOf(proposalID string) []byte { return []byte(proposalID[:records.SaltSize]) }

func (c *Company) write(record records.Record, salt []byte, facts policy.Facts, evidence []authority.Evidence) {
	for _, item := range evidence {
		record.ActionDetail.Evidence = append(record.ActionDetail.Evidence, Must(authority.Encode(item)))
	}
	var kept []byte
	if !facts.IsZero() {
		kept = Must(canon.Marshal(facts))
		record.ActionDetail.FactsHash = canon.Hash(salt, kept)
	}
	if c.Policy != nil && record.Principal.AuthorityRef == nil {
		record.Principal.AuthorityRef = new(authority.PolicyRef(c.Policy.Digest))
	}
	sealed := c.Seal(record)
	c.Export, c.WithFacts = records.AppendLine(c.Export, sealed), records.AppendLineWithFacts(c.WithFacts, sealed, salt, kept)
	c.Last++
}

// WritePolicy appends the text of the policy that the last record set.
func (c *Company) WritePolicy(next *policy.Policy) {
	for _, part := range authority.SplitPolicy(next) {
		c.Write(Step(authority.System("policy"), "policy_text"), part)
	}
	c.Policy = next
}

// Step returns the record of something that is not a tool.
func Step(by authority.Agent, name string) records.Record {
	return records.Record{
		AgentID: by.URN(), ActionType: records.TypeDecision, Outcome: records.OutcomeSuccess, RecordPhase: records.PhasePost,
		ActionDetail: records.Detail{ToolName: name, DecisionType: name},
	}
}

// Call returns the record of a seat's call that ran at once.
func Call(seat, tool string, class int) records.Record {
	return recordstest.Call(authority.Seat(seat).URN(), tool, class)
}

// Propose files a proposal that expires in an hour.
func (c *Company) Propose(seat, tool string, class int, subject string) authority.Terms {
	return c.propose(seat, tool, class, subject, records.SignedAction{})
}

// ProposeAction is Propose for an action whose text matters.
func (c *Company) ProposeAction(seat, tool string, class int, action records.SignedAction) authority.Terms {
	return c.propose(seat, tool, class, "", action)
}

func (c *Company) propose(seat, tool string, class int, subject string, action records.SignedAction) authority.Terms {
	id := uuid.NewV4().String()
	terms := authority.Terms{
		ID: id, Requester: authority.Seat(seat), Tool: tool, Class: class,
		ExpiresAt: c.Now.Add(time.Hour), Digest: authority.ActionDigest(saltOf(id), []byte(action.Arguments), []byte(action.Refers)), Subject: subject,
	}
	c.Write(Call(seat, "proposal_create", 0), terms)
	return terms
}

// Vote records each member's vote.
func (c *Company) Vote(terms authority.Terms, vote string, members ...Member) {
	for _, member := range members {
		c.Write(Step(authority.Member(member.Name), "vote"),
			authority.Vote{ProposalID: terms.ID, Vote: vote, Proof: member.Sign(terms.VoteMessage(c.ID, vote))})
	}
}

// Approved returns the record of a proposal's action.
func Approved(terms authority.Terms) records.Record {
	record := recordstest.Call(terms.Requester.URN(), terms.Tool, terms.Class)
	detail := &record.ActionDetail
	detail.Decision, detail.ProposalID, detail.ParametersHash = records.DecisionApproved, terms.ID, terms.Digest
	record.Principal.AuthorityRef = new(authority.ProposalRef(terms.ID))
	return record
}

// Request returns a request that the member has signed.
func (c *Company) Request(member Member, action, target string) authority.Request {
	request := authority.Request{Action: action, Target: target}
	request.Nonce, request.ExpiresAt = uuid.NewV4().String(), c.Now.Add(time.Minute).Truncate(time.Second)
	request.Proof = member.Sign(request.Message(c.ID))
	return request
}

// Must returns value, or panics with err.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
