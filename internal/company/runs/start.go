package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/mcp/wire"
	"github.com/bylaw/bylaw/outbox/notice"
)

// recheckEvery is how soon a waiting runner notices anything but news, which wakes it at once.
const recheckEvery = time.Second

// move is what a runner's request should do now. Each but stay is the name of its record.
type move string

const (
	stay       move = ""
	greet      move = "runner_connect"
	start      move = "run_start"
	tellLimit  move = "run_limit"
	catchUpRun move = "run_end"
)

// plan is where a seat stands for one runner.
type plan struct {
	move   move
	runner tokens.Runner
	seat   *Seat
	// run is the open run, or else the one to start.
	run  *Run
	news []news.News
	// offer is the answer to the runner, unless there is a move to make first.
	offer wire.RunOffer
}

// Claim returns the next attempt of the bearer's seat. It waits for one until
// wait ends, unless the seat is blocked for another reason than the one that the runner knows.
func (s *Service) Claim(ctx, wait context.Context, bearer string, claim wire.RunClaim) (offer wire.RunOffer, err error) {
	view, runner, err := s.identify(ctx, bearer, start)
	answered := false
	for err == nil && !answered {
		round, cancel := context.WithTimeout(wait, recheckEvery)
		err = news.Await(round, view.Tx, runner.Agent, func() (_ bool, err error) {
			offer, err = s.tryClaim(ctx, bearer, claim.Secret)
			answered = offer.ID != "" || offer.Blocked != claim.Blocked
			return answered, err
		})
		cancel()
		answered = answered || wait.Err() != nil
	}
	return offer, err
}

// identify records a refusal under the name of the move that was asked for.
func (s *Service) identify(ctx context.Context, bearer string, asked move) (view *govern.Call, runner tokens.Runner, err error) {
	if view, err = s.Engine.View(ctx); err != nil {
		return nil, runner, err
	}
	runner, err = s.Tokens.IdentifyRunner(view, bearer)
	if refusal := govern.AsRefusal(err); refusal != nil {
		s.Engine.Do(ctx, cmp.Or(runner.Agent, authority.Anonymous), string(asked), func(*govern.Call) error { return refusal })
	}
	return view, runner, err
}

// tryClaim makes each move that is due, and returns the answer that is left.
func (s *Service) tryClaim(ctx context.Context, bearer, secret string) (wire.RunOffer, error) {
	for {
		view, err := s.Engine.View(ctx)
		if err != nil {
			return wire.RunOffer{}, err
		}
		p, err := s.plan(view, bearer, secret)
		switch {
		case err != nil:
		case p.move == stay:
			return p.offer, nil
		case p.move == catchUpRun:
			_, err = s.settle(ctx, p.run.ID, false)
		default:
			err = s.makeMove(ctx, p.move, bearer, secret)
		}
		if err != nil {
			return wire.RunOffer{}, err
		}
	}
}

func (s *Service) plan(c *govern.Call, bearer, secret string) (p *plan, err error) {
	p = &plan{}
	if p.runner, err = s.Tokens.IdentifyRunner(c, bearer); err != nil {
		return nil, err
	}
	name := p.runner.Agent.Name
	if p.seat, err = findSeat(c.Tx, name); err != nil {
		return nil, err
	}
	if p.seat == nil {
		p.move, p.seat = greet, &Seat{Name: name}
		return p, nil
	}
	if p.seat.Open != "" {
		if waits, err := s.planForOpenRun(c, p, secret); waits || err != nil {
			return p, err
		}
	}
	if stop, err := seatStop(c, name); stop != "" || err != nil {
		p.offer.Blocked = map[wire.RunOutcome]string{wire.RunPaused: "the company is paused", wire.RunRevoked: "the seat is revoked"}[stop]
		return p, err
	}
	if s.Engine.DiskFull() { // the agent would cost money, and have every call refused
		p.offer.Blocked = "the database's disk is full"
		return p, nil
	}
	wanted, err := p.findCause(c)
	if err != nil {
		return nil, err
	}
	today := p.seat.Used.At(c.Now, c.Policy)
	switch limit := today.LimitReached(c.Policy.RunsOf(name)); {
	case limit != "" && wanted:
		p.offer.Blocked = "it has reached " + limit
		if p.seat.LimitToldOn != today.Day && c.Policy.RunsOf(name).PerDay > 0 {
			p.move = tellLimit
		}
	case wanted:
		p.move = start
	}
	return p, nil
}

// planForOpenRun reports whether the seat's open run is all there is to say.
func (s *Service) planForOpenRun(c *govern.Call, p *plan, secret string) (waits bool, err error) {
	if p.run, err = Runs.Get(c.Tx, p.seat.Open); err != nil {
		return true, err
	}
	snapshot, err := s.snapshot(c, p.run)
	switch {
	case err != nil:
	case snapshot.mustMove():
		p.move = catchUpRun
	case p.run.State == lifecycle.RunRetrying:
		return false, nil
	case p.run.Last().ClaimHash == canon.Hash([]byte(secret)):
		p.offer, err = s.offer(c, p.seat, p.run)
	default:
		p.offer.Blocked = fmt.Sprintf("run %s is under way elsewhere; if its runner is gone, it ends at %s, or at a pause", p.run.ID, p.run.deadline().Format(time.RFC3339))
	}
	return true, err
}

// findCause reports whether there is anything to start the seat for.
func (p *plan) findCause(c *govern.Call) (wanted bool, err error) {
	if p.news, wanted, err = p.seat.pendingNews(c.Tx); err != nil {
		return false, err
	}
	if p.run != nil {
		return wanted || !c.Now.Before(p.run.RetryAt), nil
	}
	p.run = &Run{ID: store.NewID(), Seat: p.seat.Name, StartedAt: c.Now}
	p.run.Routine, err = p.seat.takeRoutine(c)
	return wanted || p.run.Routine != "", err
}

// makeMove plans again, with guards, and makes the move if it still stands.
func (s *Service) makeMove(ctx context.Context, planned move, bearer, secret string) error {
	return s.Engine.Do(ctx, authority.Anonymous, string(planned), func(c *govern.Call) error {
		p, err := s.plan(c, bearer, secret)
		if err != nil || p.move != planned {
			return err
		}
		c.SetCaller(p.runner.Agent)
		c.SetPerson(records.Person{Who: p.runner.Who})
		switch planned {
		case start:
			return p.startAttempt(c, secret)
		case tellLimit:
			return tellOfLimit(c, p.seat.Name, p.offer.Blocked)
		default:
			return seats.Put(c.Tx, p.seat)
		}
	}).Err()
}

func (p *plan) startAttempt(c *govern.Call, secret string) error {
	run, seat := p.run, p.seat
	grant := p.runner.GrantRun(c.Now, c.Policy.RunsOf(seat.Name).Timeout.Std())
	run.State, run.RetryAt, run.News = lifecycle.RunRunning, time.Time{}, nil
	run.Attempts = append(run.Attempts, &Attempt{Who: p.runner.Who, Grant: grant, ClaimHash: canon.Hash([]byte(secret))})
	seat.Open, seat.Told = run.ID, nil
	for _, n := range p.news {
		seat.Told, run.News = append(seat.Told, n.ID), append(run.News, Pointer{string(n.Kind), n.ItemID})
	}
	seat.useToday(c).Attempts++

	c.About(run.ID)
	c.SetPerson(records.Person{Who: p.runner.Who, Run: run.ID})
	c.Prove(authority.RunStart{Attempt: len(run.Attempts), Routine: run.Routine, ExpiresAt: grant.ExpiresAt})
	if len(run.Attempts) > 1 {
		c.Wake(Workflow, run.ID)
	}
	return errors.Join(Runs.Put(c.Tx, run), seats.Put(c.Tx, seat))
}

func tellOfLimit(c *govern.Call, name, why string) error {
	seat, err := findSeat(c.Tx, name) // afresh, as the plan has taken a routine that must stay due
	if err != nil {
		return err
	}
	seat.LimitToldOn = seat.Used.At(c.Now, c.Policy).Day
	govern.Escalate(c.Record, policy.BoardSeat, "a seat has reached its daily limit")
	return errors.Join(seats.Put(c.Tx, seat), notice.Post(c, notice.Notice{
		Kind: notice.RunLimit, Text: fmt.Sprintf("The %s seat has work waiting, and is not started again today: %s.", name, why),
	}))
}

func (s *Service) offer(c *govern.Call, seat *Seat, run *Run) (offer wire.RunOffer, err error) {
	offer = wire.RunOffer{
		ID: run.ID, Attempt: len(run.Attempts), Routine: run.Routine, TimeoutMS: run.deadline().Sub(c.Now).Milliseconds(),
		BudgetUSD: c.Policy.RunsOf(seat.Name).CostPerDay.Sub(seat.Used.USD).String(),
	}
	pending, _, err := seat.pendingNews(c.Tx)
	if err != nil {
		return offer, err
	}
	offer.Prompt = prompt(c.Policy, run, pending)
	offer.Token, err = s.Tokens.SignRun(run.Seat, run.ID, run.Last().Grant)
	return offer, err
}
