package board

import (
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// The states of a standing approval. Only the first two are stored: time and a counter give the others.
const (
	StandingActive  = "active"
	StandingEnded   = "ended"
	StandingExpired = "expired"
	StandingUsedUp  = "used_up"
)

// Standing lets a caller's calls of a tool run without a proposal, within limits that a quorum signed.
type Standing struct {
	authority.StandingApproval
	// Words says which calls it covers, and Signers what its signers were called then.
	Words     govern.Sentence `json:"words"`
	Signers   []string        `json:"signers"`
	CreatedAt time.Time       `json:"created_at"`
	ClosedAt  time.Time       `json:"closed_at,omitzero"`
	// EndedBecause is empty if it was closed only once its time was up.
	EndedBecause string `json:"ended_because,omitzero"`
}

// Standings is every standing approval. They govern, so a call finds its own without a
// query, and one that ends does so on every replica at once. Its owner is the caller's short name.
var Standings = store.Table[Standing]{
	Kind: "standing_approval", Governing: true, States: []string{StandingActive, StandingEnded},
	Index: func(s *Standing) store.Meta {
		meta := store.Meta{ID: s.ID, State: StandingActive, Owner: s.Proposal.Requester.String()}
		if !s.ClosedAt.IsZero() {
			meta.State = StandingEnded
		}
		return meta
	},
}

// usesKey names the counter of its uses, which many calls can raise in one commit.
func (s *Standing) usesKey() string { return "standing:" + s.ID }

// EndStandings ends each open standing approval for which why gives a reason, and closes those whose time is up.
func EndStandings(c *govern.Call, why func(*Standing) string) error {
	open, err := Standings.All(c.Tx, store.Query{States: store.In(StandingActive)})
	if err != nil {
		return err
	}
	for _, s := range open {
		if c.Now.Before(s.EndsAt) {
			s.EndedBecause = why(s)
			if s.EndedBecause == "" {
				continue
			}
		}
		s.ClosedAt = c.Now
		if err := Standings.Put(c.Tx, s); err != nil {
			return err
		}
	}
	return nil
}

// EndStandingsOf ends the standing approvals of a tool whose definition or server has changed.
func EndStandingsOf(c *govern.Call, tool string) error {
	return EndStandings(c, func(s *Standing) string {
		if s.Proposal.Tool != tool {
			return ""
		}
		return "its tool changed"
	})
}

// setPolicy stages a policy, and ends what does not outlive the change, so that undoing the change revives nothing.
func (b *Board) setPolicy(c *govern.Call, next *policy.Policy) error {
	if err := b.Privileges.SetPolicy(c, next); err != nil || c.DryRun {
		return err
	}
	return EndStandings(c, func(s *Standing) string { return s.EndedBy(c.LedgerID(), next) })
}

// RevokeStandingInput is the body of a request to end a standing approval.
type RevokeStandingInput struct{}

// AllowedWithSharedSecret is always true: ending an approval makes nothing happen.
func (RevokeStandingInput) AllowedWithSharedSecret() bool { return true }

// RevokeStandingOrder lets any one member end a standing approval.
var RevokeStandingOrder = DefineOrder(authority.ActionRevokeStanding, "/standing/{id}/revoke",
	func(c *govern.Call, id string, _ RevokeStandingInput) (*StandingView, error) {
		s, err := Standings.Get(c.Tx, id)
		if err != nil {
			return nil, err
		}
		if s.ClosedAt.IsZero() {
			s.ClosedAt, s.EndedBecause = c.Now, c.Caller().Name+" ended it"
			if err := Standings.Put(c.Tx, s); err != nil {
				return nil, err
			}
		}
		return s.View(c)
	})
