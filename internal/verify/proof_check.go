package verify

import (
	"cmp"
	"crypto/ecdsa"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/reporting"
)

// proofCheck takes a proof's records through those rules of a whole ledger that need no other action.
type proofCheck struct {
	*ledger
	proof      *Proof
	checkpoint records.Checkpoint
	// boardRules follow every record, and actionRules only the action's own.
	boardRules, actionRules []rule
	changes                 *policyChanges
	recoveries              *recoveries
	actions                 *actions
	action                  ProvenAction

	policies map[string][]byte // by digest
	compiled bool              // the policy in force is more than its board
	tools    []string          // those of the action's own records
	signer   *ecdsa.PublicKey
	pinned   bool // the pinned record has been passed
	terms    *authority.Terms
	signed   *records.SignedAction
	// These say whether the action ran, had its class worked out again, and had an objection window.
	ran, classed, waited bool
}

// proofEntry is a record of the action's own, a whole one of its history, or an excerpt.
type proofEntry struct {
	*records.Entry
	own, whole bool
}

// Check returns what the proof shows, without its seal or its anchor.
func (p *Proof) Check(pins *records.Pins) (*ProvenAction, error) {
	c := newProofCheck(p, pins)
	return &c.action, c.run()
}

func newProofCheck(p *Proof, pins *records.Pins) *proofCheck {
	l := &ledger{pins: pins, partial: true, unknownEvidence: map[string]bool{}}
	c := &proofCheck{ledger: l, proof: p, changes: &policyChanges{ledger: l}, recoveries: newRecoveries(l), actions: newActions(), policies: map[string][]byte{}}
	standings := newStandings(l)
	c.boardRules = []rule{newRequests(l), newApprovals(l, standings), standings, c.changes, c.recoveries}
	c.actionRules = []rule{&permission{ledger: l}, &classes{ledger: l}, &consents{}, newPayments(l), newSignedPayments(l), c.actions}
	return c
}

func (c *proofCheck) run() (err error) {
	if c.checkpoint, err = c.pins.OpenCheckpoint(c.proof.Checkpoint); err != nil {
		return fmt.Errorf("its checkpoint is bad: %w", err)
	}
	entries, err := c.readEntries()
	if err != nil {
		return err
	}
	for i, entry := range entries {
		if i == 0 {
			err = c.found(entry)
		} else if entry.SequenceNumber == entries[i-1].SequenceNumber {
			err = errors.New("it is in the proof twice")
		} else {
			err = c.visit(entry)
		}
		if err != nil {
			return fmt.Errorf("record %d: %w", entry.SequenceNumber, err)
		}
	}
	switch {
	case !c.pinned:
		return errors.New("its history does not start from the pinned founding records")
	case len(c.actions.rows) != 1:
		return fmt.Errorf("its records are of %s, not of one", count(len(c.actions.rows), "action"))
	case c.proof.Signed != nil && c.terms == nil:
		return errors.New("it holds a text that no proposal is for")
	}
	c.action.Row = *c.actions.rows[0]
	return nil
}

func (c *proofCheck) readEntries() (entries []proofEntry, err error) {
	var history ProofHistory
	if err := history.Unpack(c.proof.History); err != nil {
		return nil, fmt.Errorf("its history cannot be read: %w", err)
	}
	for _, text := range history.Policies {
		c.policies[canon.Hash(text)] = text
	}
	for _, record := range c.proof.Records {
		entry, err := records.ReadEntry(record.Line)
		if err == nil {
			err = c.checkpoint.CheckInclusion(entry.SequenceNumber, entry.Sealed, record.Inclusion)
		}
		if err != nil {
			return nil, fmt.Errorf("one of its records is bad: %w", err)
		}
		entries = append(entries, proofEntry{Entry: entry, own: true, whole: true})
		c.tools = append(c.tools, entry.ActionDetail.ToolName)
	}
	for _, line := range history.Whole {
		entry, err := records.ReadEntry(line)
		if err != nil {
			return nil, fmt.Errorf("a record of its history is bad: %w", err)
		}
		entries = append(entries, proofEntry{Entry: entry, whole: true})
	}
	for _, e := range history.Excerpts {
		entries = append(entries, proofEntry{Entry: &records.Entry{Record: records.Record{
			SequenceNumber: e.Record, Timestamp: e.Time, AgentID: e.AgentID, ActionDetail: e.Detail, Outcome: records.OutcomeSuccess,
		}}})
	}
	slices.SortFunc(entries, func(a, b proofEntry) int { return cmp.Compare(a.SequenceNumber, b.SequenceNumber) })
	return entries, nil
}

// found takes the first key and the first policy from the ledger's first record.
func (c *proofCheck) found(first proofEntry) error {
	keys := c.pins.LedgerKeys()
	at := slices.IndexFunc(keys, func(key *ecdsa.PublicKey) bool { return first.CheckSignature(key) == nil })
	change, err := authority.Find[authority.PolicyChange](&first.Record)
	if err != nil || change == nil || at < 0 || first.SequenceNumber != 0 || first.own {
		return errors.New("it does not found the pinned ledger")
	}
	c.signer = keys[at]
	if err := c.checkWhole(first); err != nil {
		return err
	}
	return c.replacePolicy(&step{Entry: first.Entry}, change)
}

func (c *proofCheck) checkWhole(entry proofEntry) error {
	if entry.SessionID != c.pins.LedgerID {
		return errors.New("it belongs to another ledger")
	}
	c.pinned = c.pinned || entry.Hash == c.pins.FoundingHash
	return entry.CheckSignature(c.signer)
}

func (c *proofCheck) visit(entry proofEntry) (err error) {
	s := &step{Entry: entry.Entry}
	if s.at, err = time.Parse(time.RFC3339, s.Time()); err != nil {
		return err
	}
	if entry.whole {
		if err := c.checkWhole(entry); err != nil {
			return err
		}
	}
	change, err := evidence[authority.PolicyChange](s)
	if err != nil {
		return err
	}
	if claim, _ := evidence[authority.Claim](s); entry.own || claim != nil {
		if err := c.compilePolicy(); err != nil {
			return err
		}
	}
	c.rules = c.boardRules
	if entry.own {
		c.rules = slices.Concat(c.boardRules, c.actionRules)
		if err := c.attachText(s); err != nil {
			return err
		}
	}
	err = c.checkRecord(s)
	c.noteNewer(s)
	if err != nil {
		return err
	}
	c.noteBatch(s)
	if entry.own {
		if err := c.noteOwn(s); err != nil {
			return err
		}
	}
	if change == nil {
		return c.rotate(s, entry)
	}
	// The pinned record names the policy before it, which can only be the first.
	if !c.pinned || change.Previous != c.policy.Digest {
		return errors.New("it replaces a policy other than the one in force, or than the pinned one")
	}
	before := c.policy
	if err := c.replacePolicy(s, change); err != nil || !entry.own {
		return err
	}
	c.action.Changes = policy.Diff(before, c.policy)
	return nil
}

func (c *proofCheck) rotate(s *step, entry proofEntry) (err error) {
	rotation, err := evidence[authority.KeyRotation](s)
	if rotation != nil && entry.whole {
		c.signer, err = c.nextKey(rotation, c.signer)
	}
	return err
}

// replacePolicy does what the records of a policy's text do in a whole ledger. Until the
// action's first record it reads only each policy's board, which is all that a change is judged by.
func (c *proofCheck) replacePolicy(s *step, change *authority.PolicyChange) error {
	var read struct {
		Board policy.Board `json:"board"`
	}
	text := c.policies[change.Digest]
	if err := json.Unmarshal(text, &read); err != nil {
		return errors.New("the proof lacks the text of the policy that it sets")
	}
	replaced := &replacement{before: c.policy, record: s.SequenceNumber}
	c.policy, c.compiled = &policy.Policy{Board: read.Board, JSON: text, Digest: change.Digest}, false
	if c.action.Policy != "" {
		if err := c.compilePolicy(); err != nil {
			return err
		}
	}
	for _, r := range c.boardRules {
		if err := r.check(&step{Entry: new(records.Entry), at: s.at, replaced: replaced}); err != nil {
			return err
		}
	}
	return nil
}

func (c *proofCheck) compilePolicy() error {
	if c.compiled {
		return nil
	}
	whole, err := policy.FromJSONFor(c.policy.JSON, c.tools)
	if policy.IsUnknownKey(err) {
		return errNewerProof
	} else if err != nil {
		return fmt.Errorf("its policy cannot be read: %w", err)
	}
	c.policy, c.compiled = whole, true
	return nil
}

// attachText holds the proof's text against the digest in the proposal's terms, and
// puts it beside the record that runs the proposal, as an export does.
func (c *proofCheck) attachText(s *step) error {
	s.Signed = nil
	terms, err := evidence[authority.Terms](s)
	if text := c.proof.Signed; terms != nil && text != nil {
		arguments, argumentsErr := respell(text.Arguments)
		refers, refersErr := respell(text.Refers)
		c.terms, c.signed = terms, &records.SignedAction{Arguments: string(arguments), Refers: string(refers)}
		if argumentsErr != nil || refersErr != nil || !c.signed.Matches(text.Salt, terms.Digest) {
			return errors.New("the action in the proof is not the one that members were asked to sign")
		}
	}
	if c.signed != nil && s.ActionDetail.ParametersHash == c.terms.Digest {
		s.Signed = c.signed
	}
	return err
}

func (c *proofCheck) noteOwn(s *step) error {
	if ref := s.Principal.AuthorityRef; ref != nil && strings.HasPrefix(*ref, authority.PolicyRef("")) && *ref != authority.PolicyRef(c.policy.Digest) {
		return errors.New("it was made under another policy than the proof's history leads to")
	}
	if s.approval != nil && c.actions.byProposal[s.approval.ID] == nil {
		return errors.New("it runs another proposal than the proof's")
	}
	if payment, _ := evidence[authority.Payment](s); payment != nil && payment.State == lifecycle.PaymentObjectionWindow {
		c.waited = true
	}
	if !c.ran {
		c.action.Board, c.action.Policy, c.action.Quorum = c.policy.MemberNames(), c.policy.Digest, s.tally.Quorum
	}
	if rows := c.actions.rows; s.approval != nil || len(rows) > 0 && rows[0].Basis == reporting.ByPolicy && !c.ran {
		c.ran, c.classed = true, s.ActionDetail.FactsHash == "" || s.Facts != nil
	}
	return nil
}

func (c *proofCheck) noteBatch(s *step) {
	vote, _ := evidence[authority.Vote](s)
	if vote == nil {
		return
	}
	for _, line := range vote.Batch {
		if !strings.Contains(line, vote.ProposalID) && !slices.Contains(c.action.AlsoNames, line) {
			c.action.AlsoNames = append(c.action.AlsoNames, line)
		}
	}
}
