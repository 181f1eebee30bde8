// Package govern is the one way in. It authenticates, permits, classes and runs
// every action, and commits the change together with the record of it.
package govern

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/memory"
)

// callTimeout bounds the reads of a call, which go on after its caller hangs up.
const callTimeout = 90 * time.Second

// Engine runs actions.
type Engine struct {
	Catalogue
	parts      Parts
	writer     *ledger.Writer
	store      *store.Store
	log        *slog.Logger
	policies   policyCache
	unrecorded *unrecordedCalls
	drain      *drain
	meters     *meters
	// fullCounters has the counters of open things that were last seen at their quotas.
	fullCounters sync.Map
	diskFull     atomic.Bool
	effects      effectLocks
}

// NewEngine returns an engine with no tools, and the only Privileges over it.
// It panics if a required part is missing.
func NewEngine(writer *ledger.Writer, log *slog.Logger, parts Parts) (*Engine, Privileges) {
	if parts.Authenticator == nil || parts.Approvals == nil || parts.Attestation == nil || parts.Keys == nil {
		panic("an engine needs an Authenticator, Approvals, Attestation and Keys")
	}
	parts.Version = records.AgentVersion(parts.Version)
	return &Engine{
		Catalogue: Catalogue{byName: map[string]*Tool{}}, parts: parts,
		writer: writer, store: store.New(writer), log: log, unrecorded: newUnrecordedCalls(), drain: newDrain(), meters: newMeters(),
	}, privileges{}
}

// Identify returns whose token this is, without a call or a record.
func (e *Engine) Identify(ctx context.Context, token string) (authority.Agent, error) {
	id, err := e.parts.Authenticator.Authenticate(e.store.Begin(ctx), token)
	return id.Agent, err
}

// Store returns the store that the engine decides on.
func (e *Engine) Store() *store.Store { return e.store }

// Writer returns the writer that the engine commits through.
func (e *Engine) Writer() *ledger.Writer { return e.writer }

// SetDiskFull has agents' calls refused, with no record each. Members' requests and work under way go on.
func (e *Engine) SetDiskFull(full bool) { e.diskFull.Store(full) }

// DiskFull reports whether agents' calls are refused for lack of room.
func (e *Engine) DiskFull() bool { return e.diskFull.Load() }

// Call runs an agent's action. The token may instead be among the arguments.
func (e *Engine) Call(ctx context.Context, token string, action *Action) Answer {
	token = cmp.Or(token, action.SeatToken)
	answer := e.callOnce(ctx, token, action)
	if answer.isPending() && action.Tool.Waits && action.Wait > 0 {
		answer = e.awaitBoard(ctx, token, action, answer)
	}
	if answer.Err() != nil || action.Tool.Complete == nil {
		return answer
	}
	var err error
	if answer.Result, err = action.Tool.Complete(answer.Result); err != nil {
		e.log.Error("a result could not be completed", "tool", action.Name, "error", err)
		answer.Refusal = Refuse(Internal, "the call ran, but its answer could not be completed").WithHint("Send it again with the same idempotency_key.")
	}
	return answer
}

func (e *Engine) callOnce(ctx context.Context, token string, action *Action) Answer {
	if e.DiskFull() {
		return e.uncommitted(&Call{Action: action}, ledger.ErrDiskFull)
	}
	return e.commit(ctx, Call{Action: action, attended: true}, func(c *Call) error {
		if err := c.authenticate(token); err != nil {
			if action.malformed != nil && token == "" {
				// The token may be in what could not be read.
				return Refuse(Invalid, "%v", action.malformed)
			}
			return err
		}
		if err := c.checkRates(); err != nil {
			return err
		}
		err := c.govern()
		if err != nil && c.joined {
			return c.refuseJoined(err)
		}
		return err
	})
}

// Reject records a call that its transport turned away.
func (e *Engine) Reject(ctx context.Context, token, name string, why error) Answer {
	return e.Call(ctx, token, &Action{Name: name, Tool: e.Lookup(name), malformed: why})
}

// Execute runs the action of an approved proposal for its requester, checking
// everything again. It is safe to repeat.
func (e *Engine) Execute(ctx context.Context, requester authority.Agent, action *Action) Answer {
	return e.commit(ctx, Call{Action: action, caller: requester, Unattended: true}, func(c *Call) error {
		c.InWorkflowOf(action.ProposalID)
		return c.settleRefusal(c.govern())
	})
}

// settleRefusal passes an error on. If that is a refusal, the call's proposal waits or fails.
func (c *Call) settleRefusal(err error) error {
	if refusal := AsRefusal(err); refusal != nil {
		c.Rollback(c.commitPoint)
		if err := c.engine.parts.Approvals.Refused(c, refusal); err != nil {
			return err
		}
		c.CommitEvenIfRefused()
	}
	return err
}

// Do runs something that is not a tool: a workflow's step, a member's request or
// an operator's command. It is recorded under name, unless it succeeds and
// stages nothing but wakes, so a step that finds its work done leaves no trace.
// Like a tool's Run, decide may be called several times. The error is a *Refusal.
func Do[T any](ctx context.Context, e *Engine, actor authority.Agent, name string, decide func(*Call) (T, error)) (T, error) {
	var result T
	answer := e.Do(ctx, actor, name, func(c *Call) (err error) {
		result, err = decide(c)
		return err
	})
	return result, answer.Err()
}

// Do is the function Do for a caller that wants the whole Answer.
func (e *Engine) Do(ctx context.Context, actor authority.Agent, name string, decide Hook) Answer {
	return e.commit(ctx, Call{Action: &Action{Name: name}, caller: actor, internal: true}, decide)
}

// View returns a Call for reading the present state, which is never committed.
func (e *Engine) View(ctx context.Context) (*Call, error) {
	tx, err := e.store.View(ctx)
	if err != nil {
		return nil, err
	}
	c := &Call{Action: &Action{}, Tx: tx, engine: e, shared: &shared{}, internal: true}
	return c, c.loadRules()
}

// attempt runs decide on a fresh copy of template, again after each conflict, until one commits.
func (e *Engine) attempt(ctx context.Context, template Call, decide Hook) Answer {
	callerCtx := ctx
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	template.engine, template.shared = e, &shared{callerCtx: callerCtx}
	defer func() {
		if template.shared.draining {
			e.drain.running.Done()
		}
	}()

	var c *Call
	var stored int
	commit := func() (int64, error) {
		return e.writer.Commit(ctx, func(ctx context.Context, attempt int) (*ledger.Change, error) {
			c = new(template)
			c.Tx, c.attempt = e.store.Begin(ctx), attempt
			if c.attended && attempt == 0 {
				c.TrustCache()
			}
			change, err := c.attemptWith(decide)
			if change != nil {
				change.Lane, stored = c.lane(), change.Size()
			}
			return change, err
		})
	}
	seq, err := commit()
	if errors.Is(err, ledger.ErrClockBehind) && e.recordClockStep(ctx) == nil {
		seq, err = commit()
	}
	if err != nil {
		return e.uncommitted(&template, err)
	}
	c.chargeStored(stored)
	if c.countedAs.code != "" {
		e.unrecorded.count(callerCtx, c)
	}
	if c.recorded {
		c.answer.AuditID = seq
	}
	if c.effect != nil && c.answer.Refusal == nil {
		return e.runEffect(callerCtx, c)
	}
	return c.answer
}

// attemptWith turns whatever decide does, a fault or a panic too, into a change with its record.
func (c *Call) attemptWith(decide Hook) (*ledger.Change, error) {
	if err := c.loadRules(); err != nil {
		return nil, err
	}
	c.startRecord()
	err := func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		return decide(c)
	}()
	if errors.Is(err, memory.ErrBusy) {
		return nil, memory.ErrBusy
	} else if err != nil {
		c.refuse(err)
	}
	if c.silent {
		return nil, nil
	}
	return c.changeOrCount()
}

// lane puts members, the operator and approved work first. Each seat, and each other part of bylaw, has its own.
func (c *Call) lane() string {
	switch {
	case c.caller.Kind == authority.KindMember, c.caller == authority.Operator, c.caller == authority.SharedSecret, c.Approval != nil, c.Unattended:
		return ledger.Urgent
	case c.caller.Kind == authority.KindSeat:
		return c.caller.Name
	}
	return c.caller.Kind + ":" + c.caller.Name
}

func (e *Engine) uncommitted(call *Call, err error) Answer {
	if !call.internal {
		e.unrecorded.add(countKey{code: Busy}, 1)
	}
	refusal := Refuse(Busy, "the call could not be recorded, so it did not run")
	switch {
	case ledger.IsDiskFull(err) && !errors.Is(err, ledger.ErrUncertain):
		refusal.Reason = ledger.ErrDiskFull.Error() + ", so the call did not run"
	case errors.Is(err, ledger.ErrReadOnly), errors.Is(err, ledger.ErrClockBehind), errors.Is(err, memory.ErrBusy):
		refusal.Reason = err.Error() + ", so the call did not run"
	case errors.Is(err, ledger.ErrUncertain):
		refusal.Reason = "the database was lost during the commit, so the call may have run"
		fallthrough
	case !errors.Is(err, ledger.ErrBusy):
		e.log.Error("a call was not committed", "tool", recordedName(call.Name), "error", err)
	}
	return Answer{Refusal: refusal.WithHint("Wait a moment, then send the same call with the same idempotency_key.")}
}
