package board

import (
	"encoding/json/v2"
	"errors"
	"fmt"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// seating is the board under one policy. What ends with a seat or a key is judged
// by these, so that no way of changing the members can forget to end it.
type seating struct {
	Members []policy.Member
	// Taken is set if a claim or a recovery made this board.
	Taken bool
	// Proposal is the one that made it otherwise.
	Proposal string
}

// seatingsSince returns the board as it stood after a record, and each one since.
func seatingsSince(c *govern.Call, seq int64) ([]seating, error) {
	type key struct{ seq int64 }
	return store.Cached(c.Tx, key{seq}, func() ([]seating, error) {
		stored, err := ledger.PoliciesSince(c.Context(), c.DB(), seq)
		seatings := make([]seating, len(stored))
		for i, p := range stored {
			var document struct {
				Board struct {
					Members []policy.Member `json:"members"`
				} `json:"board"`
			}
			if err := json.Unmarshal(p.Document, &document); err != nil {
				return nil, err
			}
			seatings[i] = seating{document.Board.Members, p.Tool == authority.ActionClaim || p.Tool == authority.ActionRecover, p.Proposal}
		}
		return seatings, err
	})
}

// signedRequest is a member's request, with the place of its record.
type signedRequest struct {
	authority.Request
	Seq    int64
	Member string
}

// requestIn returns the member's request in the record that a lookup found, or nil if it found none.
func requestIn(record *records.Record, err error) (*signedRequest, error) {
	if record == nil {
		return nil, err
	}
	request, err := authority.Find[authority.Request](record)
	if request == nil {
		return nil, errors.Join(fmt.Errorf("record %d holds no signed request", record.SequenceNumber), err)
	}
	signer, err := authority.ParseAgent(record.AgentID)
	return &signedRequest{*request, record.SequenceNumber, signer.Name}, err
}

// recordedGap is a loss of records, as after a restore. Its zero value is none.
type recordedGap struct {
	ID  string
	Seq int64
}

// lastGap can be cached, as a new gap voids all tokens, which raises the epoch.
func lastGap(c *govern.Call) (recordedGap, error) {
	type key struct{}
	return store.Cached(c.Tx, key{}, func() (recordedGap, error) {
		record, err := ledger.LastSuccessOfKind(c.Context(), c.DB(), authority.Gap{}.Kind())
		if record == nil {
			return recordedGap{}, err
		}
		gap, err := authority.Find[authority.Gap](record)
		if gap == nil {
			return recordedGap{}, err
		}
		return recordedGap{gap.ID, record.SequenceNumber}, nil
	})
}
