package company_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// bank is a payment system that pays each id once, and often loses its answer.
type bank struct {
	mu     sync.Mutex
	random *rand.Rand
	paid   map[string]bool // false once declined
	heard  map[string]rail.Order
}

func (b *bank) send(order rail.Order) rail.Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.heard[order.ID] = order
	if _, decided := b.paid[order.ID]; !decided {
		if b.random.IntN(3) == 0 {
			return rail.Result{Outcome: rail.Unclear}
		}
		b.paid[order.ID] = b.random.IntN(5) > 0
	}
	switch {
	case b.random.IntN(2) == 0:
		return rail.Result{Outcome: rail.Unclear}
	case b.paid[order.ID]:
		return rail.Result{Outcome: rail.Settled}
	}
	return rail.Result{Outcome: rail.Declined}
}

// storm is many callers at once, doing anything to a few payments.
type storm struct {
	*account
	mu  sync.Mutex
	ids []string
}

func (s *storm) act(random *rand.Rand) {
	s.mu.Lock()
	recent := s.ids[max(0, len(s.ids)-6):]
	s.mu.Unlock()
	move := random.IntN(100)
	if move < 15 || len(recent) == 0 {
		amount := fmt.Sprintf("%d.%02d", random.IntN([]int{30, 30, 300, 2000}[random.IntN(4)]), 1+random.IntN(99))
		if answer := s.Try("finance", "payment_intent_create", s.intentArguments(amount)); answer.Refusal == nil {
			s.mu.Lock()
			s.ids = append(s.ids, as[payments.PaymentView](answer).ID)
			s.mu.Unlock()
		}
		return
	}
	id := recent[random.IntN(len(recent))]
	var answer govern.Answer
	switch {
	case move < 45:
		// Few keys, so that retries race with their originals.
		answer = s.Try("finance", "payment_intent_execute", object{"id": id, "idempotency_key": fmt.Sprint(id, random.IntN(2))})
		if answer.Refusal != nil && answer.Refusal.DraftProposal != nil {
			if answer = s.file("finance", answer.Refusal); answer.Refusal == nil {
				s.voteAndRun(random, as[board.View](answer).ID)
			}
		}
	case move < 65:
		if proposalID := s.payment(id).ProposalID; proposalID != "" {
			s.voteAndRun(random, proposalID)
		}
	case move < 88:
		s.send(id)
	case move < 91:
		answer = s.object(id)
	case move < 93:
		answer = s.Try("finance", "payment_intent_cancel", object{"id": id})
	case move < 94:
		answer = s.Try("finance", "counterparty_update", object{"id": s.payee, "details": object{"account": random.IntN(2)}})
	default:
		s.SetPaused(move == 99)
	}
	if answer.Refusal != nil {
		assert.NotContains(s.T, []govern.Code{govern.Internal, govern.Busy, govern.Invalid}, answer.Refusal.Code, answer.Refusal)
	}
}

func (s *storm) voteAndRun(random *rand.Rand, proposalID string) {
	vote := authority.Approve
	if random.IntN(8) == 0 {
		vote = authority.Reject
	}
	s.cast(proposalID, vote, random.IntN(3))
	// A step that is refused as busy is one that Temporal would try again.
	_, _ = s.Board.Execute(s.T.Context(), proposalID)
}

func TestRandomPaymentsConserveTheBudgetAndNoneGoesUnsigned(t *testing.T) {
	// Its callers race, so one storm can end with nothing paid.
	var paidAny atomic.Bool
	t.Cleanup(func() { require.True(t, paidAny.Load(), "no storm paid anything") })
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &storm{account: openAccount(t, "12000", "payments: {objection_window: 5ms, limits: {USD: [100, 1500, 5000]}}").trustPayee()}
			system := &bank{random: rand.New(rand.NewPCG(seed, 0)), paid: map[string]bool{}, heard: map[string]rail.Order{}}
			s.Treasury.Rail, s.Treasury.RetryDelays = railFunc(system.send), []time.Duration{0, 0}

			var group sync.WaitGroup
			for caller := range uint64(8) {
				random := rand.New(rand.NewPCG(seed, caller+1))
				group.Go(func() {
					for range 70 {
						s.act(random)
					}
				})
			}
			group.Wait()
			s.checkBooks(system)
			s.finish(system)
			s.checkBooks(system)

			var paid money.Amount
			for id, order := range system.heard {
				if system.paid[id] {
					paid = paid.Add(order.Amount)
				}
			}
			paidAny.CompareAndSwap(false, paid.Sign() > 0)
			s.requireBalance("0", paid.String())
		})
	}
}

// finish ends every payment, as its workflow and a member who asks the bank would.
func (s *storm) finish(system *bank) {
	s.SetPaused(false)
	for _, id := range s.ids {
		if s.payment(id).Stoppable() {
			require.NoError(s.T, s.object(id).Err())
		}
		for s.send(id).State == lifecycle.PaymentSending {
			s.Advance(time.Second)
		}
		if s.payment(id).State == lifecycle.PaymentUnknown {
			require.NoError(s.T, s.resolve(id, map[bool]string{true: "done", false: "failed"}[system.paid[id]]).Err())
		}
	}
}

func (s *storm) checkBooks(system *bank) {
	t := s.T
	made, err := payments.Payments.All(s.View().Tx, store.Query{Parent: s.budget})
	require.NoError(t, err)
	var reserved, spent, unsigned money.Amount
	for _, p := range made {
		switch {
		case p.State == lifecycle.PaymentSettled:
			spent = spent.Add(p.Amount)
			require.True(t, system.paid[p.ID])
		case p.ClosedAt.IsZero():
			reserved = reserved.Add(p.Amount)
		default:
			require.False(t, system.paid[p.ID], "a payment that is %s was paid", p.State)
		}
		order, sent := system.heard[p.ID]
		switch {
		case !sent:
		case *p.Class > 0:
			proposal, err := board.Proposals.Get(s.View().Tx, p.ProposalID)
			require.NoError(t, err)
			require.True(t, proposal.Tally(s.View()).Approved())
			signed := as[payments.PaymentTerms](govern.Answer{Result: proposal.SignedContext})
			require.Equal(t, fmt.Sprint(signed.Amount, *signed.Payee), fmt.Sprint(order.Amount, order.Payee))
		case system.paid[p.ID]:
			unsigned = unsigned.Add(order.Amount)
		}
	}
	require.LessOrEqual(t, unsigned.Cmp(money.FromInt(100)), 0, "%s moved without a signature", unsigned)
	require.LessOrEqual(t, reserved.Add(spent).Cmp(money.FromInt(12000)), 0)
	s.requireBalance(reserved.String(), spent.String())
}
