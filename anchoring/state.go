package anchoring

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/merkle"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/server/recovery"
)

// state is where anchoring stands. There is one, and it changes with a record.
type state struct {
	Witnesses []Witness `json:"witnesses"`
	// Alarm says how the ledger fails to extend an anchor, for as long as it does.
	Alarm string `json:"alarm,omitzero"`
	// Chains holds the chain of each address's latest transaction.
	Chains map[string]uint64 `json:"chains,omitempty"`
}

// Witness is what is known of a witness that is in use, or once was.
type Witness struct {
	Name   string `json:"name"`
	Active bool   `json:"active"`
	// Account and Roots are what an auditor pins for it.
	Account witness.Account `json:"account,omitzero"`
	Roots   []string        `json:"roots,omitempty"`
	// The last checkpoint that it confirmed.
	Size        int64          `json:"size"`
	Checkpoint  string         `json:"checkpoint,omitzero"`
	Mined       *witness.Mined `json:"mined,omitzero"`
	Independent bool           `json:"independent"`
	At          time.Time      `json:"at,omitzero"`
	// Failure says why the last run did not reach it.
	Failure string `json:"failure,omitzero"`
}

// witness returns the named witness, adding it if it is new.
func (s *state) witness(name string) *Witness {
	at := slices.IndexFunc(s.Witnesses, func(w Witness) bool { return w.Name == name })
	if at < 0 {
		at, s.Witnesses = len(s.Witnesses), append(s.Witnesses, Witness{Name: name})
	}
	return &s.Witnesses[at]
}

const stateID = "00000000-0000-8000-8000-0000000a9c40"

var states = store.Table[state]{Kind: "anchor_state", Unlisted: true, Index: func(*state) store.Meta { return store.Meta{ID: stateID} }}

func loadState(tx *store.Tx) (*state, error) {
	found, err := states.Find(tx, stateID)
	if found == nil {
		found = &state{}
	}
	return found, err
}

// nonce is the transactions that were signed for one nonce of an account.
type nonce struct {
	ID        string    `json:"id"`
	Attempts  []attempt `json:"attempts"`
	Confirmed bool      `json:"confirmed"`
}

type attempt struct {
	Transaction witness.Transaction `json:"transaction"`
	At          time.Time           `json:"at"`
}

var nonces = store.Table[nonce]{Kind: "anchor_nonce", Unlisted: true, Index: func(n *nonce) store.Meta { return store.Meta{ID: n.ID} }}

func loadNonce(tx *store.Tx, account witness.Account, number uint64) (*nonce, error) {
	id := nonces.NamedID(strconv.FormatUint(account.ChainID, 10), account.Address, strconv.FormatUint(number, 10))
	found, err := nonces.Find(tx, id)
	if found == nil {
		found = &nonce{ID: id}
	}
	return found, err
}

// journal is the ledger as a witness sees it.
type journal struct{ *Service }

func (j journal) Extends(ctx context.Context, note string) error {
	older, err := j.tree.Open(ctx, note)
	if err != nil {
		return err
	}
	if gaps, err := recovery.Read(j.engine.Store().Begin(ctx)); err != nil {
		return err
	} else if gaps.Acknowledged.HasRoot(older.Root) {
		return witness.ErrAcknowledged
	}
	now, err := j.tree.Checkpoint(ctx)
	if err == nil {
		_, err = now.ProveExtends(ctx, older)
	}
	return diverged(err)
}

func (j journal) LastChain(ctx context.Context, address string) (uint64, error) {
	now, err := j.state(ctx)
	return now.Chains[address], err
}

func (j journal) Transactions(ctx context.Context, account witness.Account, number uint64) (sent []witness.Sent, err error) {
	tx := j.engine.Store().Begin(ctx)
	gaps, err := recovery.Read(tx)
	if err != nil {
		return nil, err
	}
	found, err := loadNonce(tx, account, number)
	if err == nil && !found.Confirmed && number < gaps.Acknowledged.Nonces(account.ChainID, account.Address) {
		return nil, witness.ErrAcknowledged
	}
	for _, a := range found.Attempts {
		sent = append(sent, witness.Sent{Transaction: a.Transaction, At: a.At, Confirmed: found.Confirmed})
	}
	return sent, err
}

func (j journal) Record(ctx context.Context, transaction witness.Transaction, number int) error {
	return j.update(ctx, "anchor_send", func(c *govern.Call, now *state) error {
		found, err := loadNonce(c.Tx, transaction.Account, transaction.Nonce)
		if err != nil {
			return err
		} else if len(found.Attempts) != number {
			return govern.Refuse(govern.Conflict, "another run has just signed nonce %d", transaction.Nonce)
		}
		if now.Chains == nil {
			now.Chains = map[string]uint64{}
		}
		now.Chains[transaction.Address] = transaction.ChainID
		now.witness(witness.NameEVM).Account = transaction.Account
		found.Attempts = append(found.Attempts, attempt{transaction, c.Now})
		c.Record.RecordPhase = records.PhasePre
		c.Prove(transaction)
		return nonces.Put(c.Tx, found)
	})
}

// diverged gives the tree's finding the name that witnesses know.
func diverged(err error) error {
	if errors.Is(err, merkle.ErrRewritten) {
		return fmt.Errorf("%w: %w", witness.ErrDiverged, err)
	}
	return err
}
