package audit

import (
	"encoding/json/v2"
	"fmt"
	"slices"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/verify"
)

// entry is a stored record, decoded.
type entry struct {
	ledger.Stored
	records.Record
}

func decodeAll(found []ledger.Stored, err error) ([]*entry, error) {
	entries := make([]*entry, len(found))
	for i, stored := range found {
		entries[i] = &entry{Stored: stored}
		if err := json.Unmarshal(stored.Record, &entries[i].Record); err != nil {
			return nil, fmt.Errorf("read record %d: %w", stored.Seq, err)
		}
	}
	return entries, err
}

// find takes evidence that cannot be read for none. The proof then fails its own check.
func find[E authority.Evidence](e *entry) *E {
	found, _ := authority.Find[E](&e.Record)
	return found
}

func (e *entry) filesOrVotesOn(proposalID string) bool {
	terms, vote := find[authority.Terms](e), find[authority.Vote](e)
	return terms != nil && terms.ID == proposalID || vote != nil && vote.ProposalID == proposalID && len(e.DenyReasons) == 0
}

// history gathers each record once, and none of the action's own.
type history struct {
	verify.ProofHistory
	taken map[int64]bool
}

// packHistory returns how the board, the policy and the key got from the founding to an action's last record.
func packHistory(c *govern.Call, own []*entry, pins *records.Pins) ([]byte, error) {
	h, last := &history{taken: map[int64]bool{}}, max(own[len(own)-1].Seq, pins.FoundingRecords-1)
	for _, e := range own {
		h.taken[e.Seq] = true
	}
	changes, err := decodeAll(ledger.PolicyRecords(c.Context(), c.DB(), last))
	if err != nil {
		return nil, err
	}
	for _, e := range changes {
		if err := h.addChange(c, e, e.Seq < pins.FoundingRecords); err != nil {
			return nil, err
		}
	}
	rotations, err := ledger.OfKindBefore(c.Context(), c.DB(), authority.KeyRotation{}.Kind(), last, 1<<20)
	if err != nil {
		return nil, err
	}
	for _, rotation := range rotations {
		h.Whole = append(h.Whole, rotation.Record)
	}
	return h.Pack()
}

func (h *history) addChange(c *govern.Call, e *entry, founding bool) error {
	change := find[authority.PolicyChange](e)
	if change == nil {
		return fmt.Errorf("record %d is stored as a change of policy, but holds none", e.Seq)
	}
	text, err := ledger.PolicyDocument(c.Context(), c.DB(), change.Digest)
	if err != nil {
		return err
	}
	h.Policies = append(h.Policies, text)
	if founding {
		h.Whole = append(h.Whole, e.Stored.Record)
		return nil
	}
	h.addExcerpt(e)
	if find[authority.Claim](e) != nil {
		return h.addRecoveryKeys(c, e.Seq)
	}
	proposalID := e.ActionDetail.ProposalID
	story, err := decodeAll(ledger.EvidenceAbout(c.Context(), c.DB(), proposalID))
	for _, earlier := range story {
		if earlier.Seq < e.Seq && earlier.filesOrVotesOn(proposalID) {
			h.addExcerpt(earlier)
		}
	}
	return err
}

// addRecoveryKeys adds what says whose key may recover the board: the keys that were set, and the members' own invitations.
func (h *history) addRecoveryKeys(c *govern.Call, recovery int64) error {
	found, err := decodeAll(ledger.SuccessesOfTools(c.Context(), c.DB(), recovery, authority.ActionSetRecoveryKey, authority.ActionInvite, authority.ActionJoin))
	invited := map[string]bool{}
	for _, e := range found {
		request, item := find[authority.Request](e), e.ActionDetail.ItemID
		member, _ := authority.ParseAgent(e.AgentID)
		if request != nil && request.InvitesSelf(member.Name) {
			invited[item] = true
		}
		if invited[item] || find[authority.RecoveryKey](e) != nil {
			h.addExcerpt(e)
		}
	}
	return err
}

var boardEvidence = []string{
	authority.Terms{}.Kind(), authority.Vote{}.Kind(), authority.Request{}.Kind(), authority.PolicyChange{}.Kind(),
	authority.PolicyMerge{}.Kind(), authority.Claim{}.Kind(), authority.RecoveryKey{}.Kind(),
}

func (h *history) addExcerpt(e *entry) {
	if h.taken[e.Seq] {
		return
	}
	h.taken[e.Seq] = true
	whole := e.ActionDetail
	detail := records.Detail{ToolName: whole.ToolName, ItemID: whole.ItemID, ProposalID: whole.ProposalID}
	if whole.Decision == records.DecisionApproved {
		detail.Decision, detail.Class, detail.ParametersHash = whole.Decision, whole.Class, whole.ParametersHash
	}
	detail.Evidence = slices.DeleteFunc(slices.Clone(whole.Evidence), func(item records.Evidence) bool { return !slices.Contains(boardEvidence, item.Kind) })
	h.Excerpts = append(h.Excerpts, verify.Excerpt{Record: e.Seq, Time: e.Time(), AgentID: e.AgentID, Detail: detail})
}
