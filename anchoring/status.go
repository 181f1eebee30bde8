package anchoring

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
)

// Status is how much of the ledger is anchored.
type Status struct {
	// Anchored counts the records under the last anchor. If there is an
	// independent anchor, it is the last of those.
	Anchored int64 `json:"anchored_records"`
	// Unanchored counts the rest, and Since is the time of the oldest of them that
	// is not anchoring's own, if there is one.
	Unanchored  int64     `json:"unanchored_records"`
	Since       time.Time `json:"unanchored_since,omitzero"`
	Independent bool      `json:"independently_anchored"`
	Alarm       string    `json:"alarm,omitzero"`
	Witnesses   []Witness `json:"witnesses"`
}

// readState reads the state without an engine, and so without the ledger's key.
func readState(ctx context.Context, pool *ledger.DB) (now state, err error) {
	err = ledger.VisitItems(ctx, pool, []string{stateID}, func(_ string, data []byte) error { return json.Unmarshal(data, &now) })
	return now, err
}

// ReadStatus returns where anchoring stands.
func ReadStatus(ctx context.Context, pool *ledger.DB) (*Status, error) {
	now, err := readState(ctx, pool)
	if err != nil {
		return nil, err
	}
	status := &Status{Alarm: now.Alarm, Independent: slices.ContainsFunc(now.Witnesses, func(w Witness) bool { return w.Independent })}
	for _, witness := range now.Witnesses {
		if witness.Independent == status.Independent {
			status.Anchored = max(status.Anchored, witness.Size)
		}
		witness.Roots = nil
		if witness.Active {
			status.Witnesses = append(status.Witnesses, witness)
		}
	}
	status.Unanchored, status.Since, err = ledger.Tail(ctx, pool, status.Anchored, self.URN())
	return status, err
}

// Tell says the status in lines for people, marking those that need attention.
func (s *Status) Tell(say func(attention bool, line string)) {
	say(false, fmt.Sprintf("%d records anchored, %d not yet", s.Anchored, s.Unanchored))
	if s.Alarm != "" {
		say(true, "ALARM: "+s.Alarm)
	}
	for _, witness := range s.Witnesses {
		say(witness.Failure != "", witness.String())
	}
	if !s.Independent {
		hint := ""
		if !slices.ContainsFunc(s.Witnesses, Witness.outside) {
			hint = ": set ANCHOR_RPC_URL or ANCHOR_TSA_URL"
		}
		say(true, "the ledger is not independently anchored"+hint)
	}
}

func (w Witness) outside() bool {
	return w.Name == witness.NameTimestamp || w.Name == witness.NameEVM && w.Account.ChainID != witness.PracticeChainID
}

// String says in one line what the witness holds.
func (w Witness) String() string {
	var text strings.Builder
	switch w.Account.ChainID {
	case 0:
		text.WriteString(w.Name)
	case witness.PracticeChainID:
		text.WriteString("practice chain")
	default:
		fmt.Fprintf(&text, "chain %d, account %s", w.Account.ChainID, w.Account.Address)
	}
	if w.Size == 0 {
		text.WriteString(": nothing yet")
	} else if fmt.Fprintf(&text, ": %d records at %s", w.Size, w.At.UTC().Format(time.RFC3339)); w.Mined != nil {
		fmt.Fprintf(&text, ", in block %d, transaction %s", w.Mined.Block, w.Mined.Transaction)
	}
	if w.Failure != "" {
		fmt.Fprintf(&text, "; the last run failed: %q", w.Failure)
	}
	return text.String()
}

// Pin adds the witnesses to what an auditor pins.
func Pin(ctx context.Context, pool *ledger.DB, pins *records.Pins) error {
	now, err := readState(ctx, pool)
	account := now.witness(witness.NameEVM).Account
	pins.ChainID, pins.AnchorAddress, pins.TimestampRoots = account.ChainID, account.Address, now.witness(witness.NameTimestamp).Roots
	return err
}
