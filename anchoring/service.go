// Package anchoring is the steps of the anchor workflow: it picks the checkpoint to
// publish, drives the witnesses, and records what they did.
package anchoring

import (
	"bytes"
	"cmp"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/merkle"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/recovery"
	"github.com/bylaw/bylaw/outbox/notice"
)

// checkTimeout is how long a silent witness may delay the others. It is checked
// again before anything is sent to it.
const checkTimeout = 3 * time.Second

var self = authority.System("anchor")

// Service anchors one ledger. Each step can run twice with one effect.
type Service struct {
	// Behind, if set, is told what witnesses hold that the ledger lacks.
	Behind func(context.Context, records.Loss) error

	engine    *govern.Engine
	tree      *merkle.Tree
	witnesses []witness.Witness
}

// New returns a service that publishes to the witnesses.
func New(engine *govern.Engine, tree *merkle.Tree, witnesses []witness.Witness) *Service {
	return &Service{engine: engine, tree: tree, witnesses: witnesses}
}

// Plan is what a run has to do.
type Plan struct {
	// Size is that of the checkpoint to publish, to each of Witnesses.
	Size      int64    `json:"size"`
	Witnesses []string `json:"witnesses"`
	// Alarm, if set, says why nothing may be anchored.
	Alarm string `json:"alarm,omitempty"`
}

// Prepare proves that the ledger extends every anchor, and picks the checkpoint.
// With no witnesses it still grows the tree, which keeps other checkpoints cheap.
func (s *Service) Prepare(ctx context.Context) (Plan, error) {
	if err := s.Introduce(ctx); err != nil {
		return Plan{}, err
	}
	if alarm, err := s.Survey(ctx); alarm != "" || err != nil || len(s.witnesses) == 0 {
		return Plan{Alarm: alarm}, err
	}
	size, err := s.mark(ctx)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Size: size}
	now, err := s.state(ctx)
	for _, witness := range s.witnesses {
		if now.witness(witness.Name()).Size < size {
			plan.Witnesses = append(plan.Witnesses, witness.Name())
		}
	}
	return plan, err
}

// Introduce records which witnesses are in use, and what to pin for them, if
// that has changed. A node that cannot be reached is left for later.
func (s *Service) Introduce(ctx context.Context) error {
	var account witness.Account
	var roots []string
	for _, target := range s.witnesses {
		switch target := target.(type) {
		case *witness.EVM:
			brief, cancel := context.WithTimeout(ctx, checkTimeout)
			account, _ = target.Account(brief, journal{s})
			cancel()
		case *witness.Timestamper:
			roots = target.Roots()
		}
	}
	return s.update(ctx, "anchor_witnesses", func(_ *govern.Call, now *state) error {
		for i := range now.Witnesses {
			now.Witnesses[i].Active = false
		}
		for _, target := range s.witnesses {
			now.witness(target.Name()).Active = true
		}
		if account.ChainID != 0 {
			if known := now.witness(witness.NameEVM); known.Account != account {
				known.Account, known.Size = account, 0 // a new account has yet to anchor anything
			}
		}
		for _, root := range roots {
			now.witness(witness.NameTimestamp).pin(root)
		}
		return nil
	})
}

func (w *Witness) pin(root string) {
	if !slices.Contains(w.Roots, root) {
		w.Roots = append(w.Roots, root)
	}
}

// setAlarm raises the alarm for a cause, or clears it if there is none.
func (s *Service) setAlarm(ctx context.Context, cause error) error {
	return s.update(ctx, "anchor_alarm", func(c *govern.Call, now *state) error {
		if cause == nil {
			now.Alarm = ""
			return nil
		}
		kind := witness.ErrDiverged
		if !errors.Is(cause, kind) {
			kind = witness.ErrUnexplained
		}
		// Its wording changes as the ledger grows; one record is enough.
		if strings.Contains(now.Alarm, kind.Error()) {
			return nil
		}
		now.Alarm = cause.Error()
		c.Record.ActionType, c.Record.Outcome = records.TypeEscalation, records.OutcomeEscalated
		c.Record.ActionDetail.EscalationTarget = authority.Seat(policy.BoardSeat).URN()
		c.Record.ActionDetail.EscalationReason = kind.Error()
		if gaps, err := recovery.Read(c.Tx); err != nil || gaps.Open != nil { // the board is told of a gap
			return err
		}
		return notice.Post(c, notice.Notice{Kind: notice.AnchorFailed, Text: "Anchoring has stopped: " + kind.Error() + "."})
	})
}

// mark returns the size of the checkpoint to publish: up to the last mark if
// only anchoring's own records follow it, or else up to a new one.
func (s *Service) mark(ctx context.Context) (size int64, err error) {
	size, err = ledger.SizeAtLast(ctx, s.engine.Writer().Pool(), witness.Mark{}.Kind(), self.URN())
	if err != nil || size > 0 {
		return size, err
	}
	answer := s.engine.Do(ctx, self, "anchor_mark", func(c *govern.Call) error {
		c.Prove(witness.Mark{})
		return nil
	})
	return answer.AuditID + 1, answer.Err()
}

// Publish takes the checkpoint of that size one step towards a witness, and
// reports whether the witness now holds it.
func (s *Service) Publish(ctx context.Context, name string, size int64) (held bool, err error) {
	at := slices.IndexFunc(s.witnesses, func(w witness.Witness) bool { return w.Name() == name })
	if at < 0 {
		return false, fmt.Errorf("this worker is not set up for the %s witness", name)
	}
	now, err := s.state(ctx)
	if err != nil || now.witness(name).Size >= size {
		return err == nil, err
	} else if now.Alarm != "" {
		return false, errors.New(now.Alarm)
	}
	if waiting, err := s.awaitsBoard(ctx); waiting != "" || err != nil {
		return false, cmp.Or(err, errors.New(waiting))
	}
	// Anyone who reaches Temporal can ask for a size, and a verifier accepts only marked ones.
	marked, err := ledger.IsOfKind(ctx, s.engine.Writer().Pool(), size-1, witness.Mark{}.Kind())
	if err != nil || !marked {
		return false, cmp.Or(err, fmt.Errorf("no checkpoint to anchor ends at record %d", size-1))
	}
	snapshot, err := s.tree.At(ctx, size)
	if err != nil {
		return false, err
	}
	receipt, err := s.witnesses[at].Publish(ctx, journal{s}, snapshot.Checkpoint)
	if witness.IsAlarm(err) {
		err = errors.Join(err, s.recordLoss(ctx, err), s.setAlarm(ctx, err))
	}
	if err != nil || receipt == nil {
		return false, err
	}
	// A crash here loses only the receipt, which the witness gives again.
	return records.ClaimedSize(receipt.Checkpoint) >= size, s.confirm(ctx, *receipt)
}

func (s *Service) confirm(ctx context.Context, receipt witness.Receipt) error {
	return s.update(ctx, "anchor_confirm", func(c *govern.Call, now *state) error {
		w, size := now.witness(receipt.Witness), records.ClaimedSize(receipt.Checkpoint)
		if w.Size >= size {
			return nil
		}
		w.Size, w.Checkpoint, w.Mined, w.Independent, w.At, w.Failure = size, receipt.Checkpoint, receipt.Mined, receipt.Independent(), c.Now, ""
		c.Record.EventType = "ANCHOR_BATCH"
		c.Prove(receipt)
		if len(receipt.Token) > 0 {
			stamp, err := witness.OpenStamp(receipt.Token, receipt.Checkpoint)
			if err != nil {
				return err
			}
			if trusted, _ := witness.CertPool(w.Roots); stamp.ChainsTo(trusted) != nil {
				w.pin(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: stamp.Root().Raw})))
			}
		}
		if receipt.Mined == nil {
			return nil
		}
		found, err := loadNonce(c.Tx, receipt.Mined.Account, receipt.Mined.Nonce)
		if err != nil {
			return err
		}
		found.Confirmed = true
		return nonces.Put(c.Tx, found)
	})
}

// Fail records that a run gave up on a witness. The reason stays out of the
// record, since it may quote the witness.
func (s *Service) Fail(ctx context.Context, name, reason string) error {
	reason = strings.ToValidUTF8(fmt.Sprintf("%.500s", reason), "")
	return s.update(ctx, "anchor_fail", func(c *govern.Call, now *state) error {
		if !slices.ContainsFunc(now.Witnesses, func(w Witness) bool { return w.Name == name }) {
			return nil // anyone who reaches Temporal can name one
		}
		wasFailing := now.witness(name).Failure != ""
		now.witness(name).Failure = reason
		detail := &c.Record.ActionDetail
		c.Record.ActionType, c.Record.Outcome = records.TypeError, records.OutcomeFailure
		detail.ErrorCode, detail.ErrorCategory, detail.Recoverable = "WITNESS_FAILED", "external", new(true)
		detail.ErrorMessage = "the " + name + " witness did not confirm the checkpoint"
		if wasFailing { // the board has been told
			return nil
		}
		return notice.Post(c, notice.Notice{Kind: notice.AnchorFailed, Text: "Anchoring failed: " + detail.ErrorMessage + ".", Quote: reason})
	})
}

func (s *Service) state(ctx context.Context) (*state, error) {
	return loadState(s.engine.Store().Begin(ctx))
}

// update lets change edit the state, and leaves no record if nothing changed.
func (s *Service) update(ctx context.Context, name string, change func(*govern.Call, *state) error) error {
	return s.engine.Do(ctx, self, name, func(c *govern.Call) error {
		now, err := loadState(c.Tx)
		if err != nil {
			return err
		}
		before, err := canon.Marshal(now)
		if err == nil {
			err = change(c, now)
		}
		if err != nil {
			return err
		}
		if after, err := canon.Marshal(now); err != nil || bytes.Equal(before, after) {
			return err
		}
		return states.Put(c.Tx, now)
	}).Err()
}
