package board

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/bylaw/bylaw/internal/govern"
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
		rows, _ := c.DB().Query(c.Context(), `
			select tool, coalesce(proposal, ''), document from policies join ledger using (seq)
			where seq >= (select max(seq) from policies where seq <= $1) order by seq`, seq)
		return pgx.CollectRows(rows, func(row pgx.CollectableRow) (s seating, err error) {
			var tool string
			var text []byte
			if err := row.Scan(&tool, &s.Proposal, &text); err != nil {
				return s, err
			}
			var document struct {
				Board struct {
					Members []policy.Member `json:"members"`
				} `json:"board"`
			}
			err = json.Unmarshal(text, &document)
			s.Members, s.Taken = document.Board.Members, tool == authority.ActionClaim || tool == authority.ActionRecover
			return s, err
		})
	})
}

// signedRequest is a member's request, with the place of its record.
type signedRequest struct {
	authority.Request
	Seq    int64
	Member string
}

// findRecord returns the first record of a success that meets a condition on the ledger, or nil.
func findRecord(c *govern.Call, condition string, values ...any) (*records.Record, error) {
	var sealed []byte
	err := c.DB().QueryRow(c.Context(), `select record from ledger where outcome = 'success' and `+condition+` limit 1`, values...).Scan(&sealed)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var record records.Record
	if err := json.Unmarshal(sealed, &record); err != nil {
		return nil, err
	}
	return &record, nil
}

// findRequest is findRecord for a member's request.
func findRequest(c *govern.Call, condition string, values ...any) (*signedRequest, error) {
	record, err := findRecord(c, condition, values...)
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
		record, err := findRecord(c, `kind = $1 order by kind desc, seq desc`, authority.Gap{}.Kind())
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
