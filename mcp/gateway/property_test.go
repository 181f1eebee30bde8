package gateway_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// The ways in which the server can meet the next call.
const (
	answering = iota
	rateLimiting
	hangingUp
	killing // bylaw dies before it can record the answer
)

// walk is a random run of retries, kills, votes and standing approvals, beside a tally of what members have signed for.
type walk struct {
	*company
	shop   *shop
	random *rand.Rand
	// next is how the server meets the next call, and killed whether one has killed bylaw.
	next   atomic.Int32
	killed atomic.Bool

	mu      sync.Mutex
	effects map[string]int // by arguments

	signedFor map[string]int
	// rejections holds the proposal whose rejection is in force for these arguments.
	rejections map[string]string
}

func TestNoRunHasMoreEffectsThanWereSignedFor(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			w := &walk{
				company: open(t, openPolicy, s.config()), shop: s, random: rand.New(rand.NewPCG(seed, 16)),
				effects: map[string]int{}, signedFor: map[string]int{}, rejections: map[string]string{},
			}
			w.company = w.restart(s.config()) // the first process stays, to verify the ledger
			s.on("tools/call", w.serve)
			steps := []func(){w.retry, w.retry, w.retry, w.retry, w.decide, w.decide, w.decide, w.runWorkflows, w.upset, w.passTime, w.liftOne}
			for step := range 150 {
				before, sticking := w.tally(), w.rejected()
				steps[w.random.IntN(len(steps))]()
				if w.killed.Swap(false) {
					w.kill()
				}
				for action, count := range w.tally() {
					require.LessOrEqual(t, count, w.signedFor[action], "step %d: %s", step, action)
				}
				for _, action := range sticking {
					require.Equal(t, before[action], w.tally()[action], "step %d: %s ran though it was rejected", step, action)
				}
			}
			require.NotEmpty(t, w.tally())
			t.Log("effects", w.tally(), "signed for", w.signedFor)
		})
	}
}

func (w *walk) serve(out http.ResponseWriter, r request) {
	way := w.next.Swap(answering)
	if way == rateLimiting {
		tooManyRequests(60)(out, r)
		return
	}
	w.mu.Lock()
	w.effects[string(r.Params.Arguments)]++
	w.mu.Unlock()
	switch way {
	case hangingUp:
		hangUp(out, r)
	case killing:
		w.Writer.Close()
		w.killed.Store(true)
	}
	reply(`"result":{"content":[]}`)(out, r)
}

func (w *walk) tally() map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.effects)
}

func (w *walk) rejected() []string { return slices.Sorted(maps.Keys(w.rejections)) }

func (w *walk) proposals(states ...lifecycle.ProposalState) []*board.Proposal {
	found, err := board.Proposals.All(w.View().Tx, store.Query{States: store.In(states...)})
	require.NoError(w.T, err)
	return found
}

// retry makes one of three calls, with or without a key, up to three times at once and beside any workflow.
func (w *walk) retry() {
	name := string(rune('a' + w.random.IntN(3)))
	arguments := fmt.Sprintf(`{"name":%q}`, name)
	if w.random.IntN(3) == 0 {
		arguments = fmt.Sprintf(`{"name":%q,"idempotency_key":"%[1]s%d"}`, name, w.random.IntN(4))
	}
	var racing sync.WaitGroup
	if w.random.IntN(2) == 0 {
		for _, p := range w.proposals(lifecycle.ProposalApproved) {
			racing.Go(func() { _, _ = w.Board.Execute(w.T.Context(), p.ID) }) // Temporal would try again
		}
	}
	for range 1 + w.random.IntN(3) {
		racing.Go(func() { w.call("shop__held", arguments) })
	}
	racing.Wait()
}

func (w *walk) decide() {
	pending := w.proposals(lifecycle.ProposalPending)
	if len(pending) == 0 {
		return
	}
	p := pending[w.random.IntN(len(pending))]
	action, ballot := string(p.Arguments), board.Ballot{Vote: authority.Approve}
	switch w.random.IntN(6) {
	case 0:
		ballot.Vote, w.rejections[action] = authority.Reject, p.ID
	case 1, 2:
		ballot.Standing = authority.StandingTerms{Seconds: 1800, Times: 1 + w.random.IntN(2), When: fmt.Sprintf("facts.name == %q", action[9:10])}
		w.signedFor[action] += ballot.Standing.Times
		fallthrough
	default:
		w.signedFor[action]++
	}
	_, err := w.Member("chair").Cast(w.T.Context(), w.Proposal(p.ID), ballot)
	require.NoError(w.T, err)
}

func (w *walk) liftOne() {
	if actions := w.rejected(); len(actions) > 0 {
		require.NoError(w.T, w.lift("chair", w.rejections[actions[0]]))
		delete(w.rejections, actions[0])
	}
}

func (w *walk) runWorkflows() {
	for _, p := range w.proposals(lifecycle.ProposalApproved) {
		_, _ = w.Board.Execute(w.T.Context(), p.ID) // Temporal would try again
	}
}

func (w *walk) upset() {
	if way := w.random.Int32N(4); way != answering {
		w.next.Store(way)
		return
	}
	w.kill()
}

func (w *walk) kill() {
	w.Writer.Close()
	w.stop()
	w.Close()
	w.company = w.restart(w.shop.config())
}

// passTime lets lost calls become unknown, and has a member resolve them, rightly or not.
func (w *walk) passTime() {
	w.Advance(10 * time.Minute)
	for _, p := range w.proposals(lifecycle.ProposalApproved) {
		w.ReviewProposal(p.ID)
	}
	for _, p := range w.proposals(lifecycle.ProposalUnknown) {
		finding := board.ResolveInput{Outcome: []string{"done", "failed"}[w.random.IntN(2)]}
		_, err := member.Order[*board.View](w.T.Context(), w.Member("chair"), w.Board.ResolveOrder(), p.ID, finding)
		require.NoError(w.T, err)
	}
}
