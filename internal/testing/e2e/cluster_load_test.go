package e2e

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/drive"
)

const loadCallers = 12

// jobs each start a workflow, or several. The rest of the load is plain calls.
var jobs = []func(*caller) error{
	(*caller).pay, (*caller).payCosigned, (*caller).hire, (*caller).post,
	(*caller).handOff, (*caller).passProposal, (*caller).ship, (*caller).delegate,
	(*caller).shipHeld, (*caller).restock, (*caller).useShell,
}

// load is agents and members at work on a cluster, who do what its hints say:
// send an unanswered call again, under the same key, to whichever replica.
type load struct {
	*cluster
	tokens        map[string]string
	budget, payee string
	pace          *rate.Limiter
	calls, jobs   atomic.Int64
	retries       atomic.Int64
	// hookReports counts the outcomes that hooks have reported, and helpers the callers that helper has made.
	hookReports, helpers atomic.Int64
	// clockSteps counts the times that the clock has paused the company.
	clockSteps int
	callers    errgroup.Group
	// stop lets every caller finish what it has begun.
	stop func() error

	mu sync.Mutex
	// acknowledged counts the mutations that were answered, by tool, and receipts names the tool at each audit_id.
	acknowledged map[string]int
	receipts     map[int64]string
	// told has the answer to each held or standing call, by its parcel: OK, or a code.
	told map[string]string
	// attempts counts the runners that were offered each attempt at a run.
	attempts map[string]int
}

// startLoad makes about perSecond calls, of which every jobEvery-th turn is a job.
func (c *cluster) startLoad(seed uint64, perSecond float64, jobEvery int) *load {
	l := &load{cluster: c, tokens: map[string]string{}, pace: rate.NewLimiter(rate.Limit(perSecond), loadCallers), acknowledged: map[string]int{}, receipts: map[int64]string{}}
	l.told, l.attempts = map[string]string{}, map[string]int{}
	for _, seat := range []string{"finance", "growth", "delivery", "critic"} {
		l.tokens[seat] = c.run("token", "--seat", seat)
	}
	c.setClock(clockLead)
	require.NoError(c.t, l.newCaller(seed, loadCallers).openBooks())

	var stopping atomic.Bool
	for i := range loadCallers {
		me := l.newCaller(seed, i)
		l.callers.Go(func() (err error) {
			for turn := i; err == nil && !stopping.Load(); turn++ {
				switch {
				case turn%jobEvery == 0:
					err = jobs[int(l.jobs.Add(1))%len(jobs)](me)
				case me.random.IntN(4) == 0:
					err = me.do("delivery", "issue_list", args{"limit": 3}, nil)
				default:
					err = me.do("delivery", "issue_create", args{"title": me.unique()}, nil)
				}
			}
			return err
		})
	}
	l.stop = func() error { stopping.Store(true); return l.callers.Wait() }
	c.t.Cleanup(func() { _ = l.stop() })
	return l
}

// caller is one goroutine's share of the load.
type caller struct {
	*load
	number, made int
	random       *rand.Rand
	clients      map[string]*drive.Client
}

func (l *load) newCaller(seed uint64, number int) *caller {
	return &caller{load: l, number: number, random: rand.New(rand.NewPCG(seed, uint64(number))), clients: map[string]*drive.Client{}}
}

// helper returns a caller for another goroutine.
func (me *caller) helper() *caller {
	return me.newCaller(me.random.Uint64(), loadCallers+1+int(me.helpers.Add(1)))
}

func (me *caller) unique() string {
	me.made++
	return fmt.Sprintf("%d-%d", me.number, me.made)
}

// persist repeats a request, on any replica, until it succeeds or is refused for good.
func (me *caller) persist(request func(context.Context, *drive.Replica) error) error {
	ctx, cancel := context.WithTimeout(me.t.Context(), patience)
	defer cancel()
	for {
		err := request(ctx, me.serves[me.random.IntN(len(me.serves))])
		if err == nil || ctx.Err() != nil || refusedWith(err) && !refusedWith(err, "BUSY", "INTERNAL", "PAUSED") {
			return err
		}
		me.retries.Add(1)
		time.Sleep(50 * time.Millisecond)
	}
}

// refusedWith reports whether an error is a refusal with one of the codes or, given none, with any.
func refusedWith(err error, codes ...string) bool {
	refusal := refusalOf(err)
	return refusal != nil && (len(codes) == 0 || slices.Contains(codes, refusal.Code))
}

// refusalOf takes the errors of the tests' own client and of bylaw's. It is nil for anything but a refusal.
func refusalOf(err error) *drive.Refusal {
	if own, ok := errors.AsType[*govern.Refusal](err); ok {
		return &drive.Refusal{Code: string(own.Code), Reason: own.Reason, ProposalID: own.ProposalID}
	}
	refusal, _ := errors.AsType[*drive.Refusal](err)
	return refusal
}

func (me *caller) send(ctx context.Context, to *drive.Replica, token, tool string, arguments args) (envelope drive.Envelope, err error) {
	client := me.clients[to.Name+token]
	if client == nil {
		if client, err = drive.HTTP(to.MCPURL, token); err != nil {
			return envelope, err
		}
		me.clients[to.Name+token] = client
	}
	envelope, err = client.Call(ctx, tool, arguments)
	if err == nil && envelope.Error != nil {
		err = fmt.Errorf("%s: %w", tool, envelope.Error)
	}
	return envelope, err
}

// do makes a call until it is answered, and notes the answer for the audit.
func (me *caller) do(seat, tool string, arguments args, result any) error {
	_ = me.pace.Wait(me.t.Context()) // fails only once the test has ended
	arguments = keyed(arguments)
	var envelope drive.Envelope
	err := me.persist(func(ctx context.Context, to *drive.Replica) (err error) {
		envelope, err = me.send(ctx, to, me.tokens[seat], tool, arguments)
		return err
	})
	if me.calls.Add(1); err != nil {
		return err
	}
	me.mu.Lock()
	me.receipts[envelope.AuditID] = tool
	if envelope.Policy.Decision != "" {
		me.acknowledged[tool]++
	}
	me.mu.Unlock()
	if result == nil {
		return nil
	}
	return json.Unmarshal(envelope.Result, result)
}

func (me *caller) approve(id string) error {
	var proposal drive.Proposal
	if err := me.do("finance", "proposal_get", args{"id": id}, &proposal); err != nil {
		return err
	}
	member := me.board[me.random.IntN(len(me.board))]
	err := me.persist(func(ctx context.Context, to *drive.Replica) error {
		return (&drive.Service{Endpoints: to.Endpoints}).Vote(ctx, member, proposal, "approve")
	})
	if refusedWith(err, "CONFLICT") {
		return nil // an earlier try was counted; the audit finds any proposal that is left open
	}
	return err
}

func (me *caller) propose(tool string, arguments args) (id string, err error) {
	var filed item
	if err := me.do("finance", "proposal_create", args{"tool": tool, "arguments": arguments, "title": me.unique()}, &filed); err != nil {
		return "", err
	}
	return filed.ID, me.approve(filed.ID)
}

func (me *caller) openBooks() error {
	id, err := me.propose("budget_set", args{"name": "Load", "amount": loadBudget, "currency": "USD"})
	var proposal drive.Proposal
	for err == nil && proposal.Result == nil {
		err = me.do("finance", "proposal_get", args{"id": id, "wait_seconds": 10}, &proposal)
	}
	var payee item
	if err == nil {
		err = me.do("finance", "counterparty_create", args{"name": "Supplier"}, &payee)
	}
	me.budget, me.payee = decode[item](me.t, proposal.Result).ID, payee.ID
	return err
}

// loadBudget runs out in the long form, so that replicas race for the last of it.
const loadBudget = "1500"

func (me *caller) pay() error         { return me.payAtClass(0) }
func (me *caller) payCosigned() error { return me.payAtClass(1) }

func (me *caller) payAtClass(class int) error {
	var payment executedPayment
	amount := fmt.Sprintf("%d.%02d", 1+me.random.IntN(9), me.random.IntN(100))
	err := me.do("finance", "payment_intent_create", args{"budget_id": me.budget, "counterparty_id": me.payee, "amount": amount, "currency": "USD", "memo": me.unique()}, &payment)
	if refusedWith(err, "BUDGET_EXCEEDED") {
		return nil
	} else if err == nil {
		err = me.do("finance", "payment_intent_execute", args{"id": payment.ID, "requested_class": class}, &payment)
	}
	if err != nil || payment.ProposalID == "" {
		return err
	}
	return me.approve(payment.ProposalID)
}

func (me *caller) hire() error {
	err := me.do("delivery", "gateway_delegate", args{
		"url": me.outside.agent, "skill": "echo", "task": me.unique(), "budget_id": me.budget, "budget_cap": "2.50", "currency": "USD",
	}, nil)
	if refusedWith(err, "BUDGET_EXCEEDED") {
		return nil
	}
	return err
}

func (me *caller) post() error {
	return me.do("growth", "forum_post", args{"title": me.unique(), "body": "News."}, nil)
}

func (me *caller) handOff() error {
	var handoff item
	if err := me.do("growth", "handoff_create", args{"to_seat": "delivery", "title": me.unique(), "due_at": time.Now().Add(time.Hour)}, &handoff); err != nil {
		return err
	}
	if err := me.takeRun(); err != nil { // for which the handoff is news
		return err
	}
	return me.do("delivery", "handoff_complete", args{"id": handoff.ID, "deliverable_refs": args{"commit": "4f2a9c1"}}, nil)
}

func (me *caller) passProposal() error {
	_, err := me.propose("skill_publish", args{"name": "skill-" + me.unique(), "description": "How we release.", "body": "Tag it."})
	return err
}

// ship is an outside effect that nothing deduplicates.
func (me *caller) ship() error {
	_, err := me.propose(shipTool, args{"parcel": me.unique()})
	if refusedWith(err, "NOT_FOUND") {
		return nil // that replica has only just started, and has yet to list its upstreams
	}
	return err
}

func (me *caller) delegate() error {
	err := me.do("critic", "attest_subject", subjectArgs("v1", args{"ttl_seconds": 4}), nil)
	if err == nil {
		err = me.do("critic", "delegate_to_subagent", args{"delegation_purpose": "Check", "requested_ttl_seconds": 2}, nil)
	}
	if refusedWith(err, "TERMINATED") {
		return nil // a fault outlasted the attestation
	}
	return err
}
