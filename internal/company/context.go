package company

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// briefsPerKind keeps the context small, however much is open.
const briefsPerKind = 10

type seatContext struct {
	Seat    string    `json:"seat"`
	Role    string    `json:"role,omitzero"`
	Charter string    `json:"charter"`
	Seats   []string  `json:"seats"`
	VTO     args.Free `json:"vto"`
	Paused  bool      `json:"paused"`
	Now     time.Time `json:"now"`

	Attestation *attest.Status         `json:"attestation,omitzero"`
	Delegation  *attest.DelegationView `json:"delegation,omitzero"`

	Limits   map[string]limit `json:"limits"`
	News     []news.News      `json:"news"`
	MoreNews bool             `json:"more_news,omitzero"`
	OpenWork openWork         `json:"open_work"`
	Skills   []brief          `json:"skills,omitempty"`
	// More names the tools that have more than is shown here.
	More []string `json:"more,omitempty"`
}

// limit has one entry each for Class 0, 1 and 2.
type limit struct {
	Ceilings policy.Ceilings `json:"ceilings"`
	Paid     policy.Ceilings `json:"paid_in_24h"`
}

type openWork struct {
	Instructions []brief `json:"instructions,omitempty"`
	Handoffs     []brief `json:"handoffs,omitempty"`
	HandoffsSent []brief `json:"handoffs_sent,omitempty"`
	Todos        []brief `json:"todos,omitempty"`
	Rocks        []brief `json:"rocks,omitempty"`
	Metrics      []brief `json:"metrics,omitempty"`
	Issues       []brief `json:"issues,omitempty"`
	Proposals    []brief `json:"proposals,omitempty"`
	Payments     []brief `json:"payments,omitempty"`
	Questions    []brief `json:"questions,omitempty"`
}

type brief struct {
	ID    string    `json:"id"`
	State string    `json:"state,omitzero"`
	Title string    `json:"title"`
	DueAt time.Time `json:"due_at,omitzero"`
	// DueSoon is the watchdog's reminder.
	DueSoon bool `json:"due_soon,omitzero"`
	// Text is the whole of an instruction, if there is room for it.
	Text string `json:"signed_text,omitzero"`
}

func contextTool(portals *attest.Service) *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "get_context", Read: true,
		Description: "Call this first: your seat, the charter, the V/TO, your limits, open work and news. News stays until you act on its item or pass it as done.",
	}, func(c *govern.Call, in contextInput) (s *seatContext, err error) {
		if err := awaitNews(c, in); err != nil {
			return nil, err
		}
		s = &seatContext{
			Seat: c.Caller().Name, Role: c.Policy.Seats[c.Caller().Name].Description, Charter: c.Policy.Charter,
			Seats: slices.Sorted(maps.Keys(c.Policy.Seats)), Paused: c.Company.Paused, Now: c.Now,
		}
		if s.Attestation, s.Delegation, err = portals.StatusOf(c); err != nil {
			return nil, err
		}
		if err := errors.Join(s.gatherPlan(c), s.gatherWork(c), s.gatherNews(c, in)); err != nil {
			return nil, err
		}
		return s, s.fit()
	})
}

// mayCall reports whether the caller's seat, and its delegation, has a tool.
func mayCall(c *govern.Call, tool string) bool { return c.Permits(c.Catalogue().Lookup(tool)) }

func (s *seatContext) gatherPlan(c *govern.Call) (err error) {
	isSeat := c.Caller().Delegation == ""
	if isSeat || mayCall(c, "vto_get") {
		vto, err := work.CurrentVTO(c, govern.NoInput{})
		if err != nil {
			return err
		}
		s.VTO = vto.VTO
	}
	if isSeat || mayCall(c, "payment_intent_execute") || mayCall(c, "payment_list") {
		s.Limits, err = limitsOf(c)
	}
	return err
}

func limitsOf(c *govern.Call) (map[string]limit, error) {
	currencies := slices.Collect(maps.Keys(c.Policy.Payments.Limits))
	var keys []string
	for _, currency := range currencies {
		keys = append(keys, payments.WindowCounters(c.Caller().Name, currency)...)
	}
	sums, err := c.Counters(keys...)
	if err != nil {
		return nil, err
	}
	limits := map[string]limit{}
	for i, currency := range currencies {
		limits[currency] = limit{c.Policy.Payments.Limits[currency], policy.Ceilings(sums[i*len(policy.Ceilings{}):])}
	}
	return limits, nil
}

// gatherer collects the first few items of each kind, and keeps the first error.
type gatherer struct {
	*govern.Call
	more []string
	err  error
}

// gather shows nothing that the seat could not get from listTool.
func gather[T any](g *gatherer, listTool string, table *store.Table[T], query store.Query, sum func(*T) brief) (briefs []brief) {
	if g.err != nil || !mayCall(g.Call, listTool) {
		return nil
	}
	query.Limit, query.OldestFirst = briefsPerKind, true
	var page store.Page[T]
	page, g.err = table.List(g.Tx, query)
	if page.NextCursor != "" && !slices.Contains(g.more, listTool) {
		g.more = append(g.more, listTool)
	}
	for _, item := range page.Items {
		briefs = append(briefs, sum(item))
	}
	slices.SortStableFunc(briefs, func(a, b brief) int { return a.DueAt.Compare(b.DueAt) })
	return briefs
}

func (s *seatContext) gatherWork(c *govern.Call) error {
	g := &gatherer{Call: c}
	mine := func(states ...string) store.Query { return store.Query{Owner: s.Seat, States: states} }
	unfinished := store.In(lifecycle.HandoffOpen, lifecycle.HandoffAccepted, lifecycle.HandoffOverdue)
	handoff := func(h *work.Handoff) brief {
		b := brief{ID: h.ID, State: string(h.State), Title: h.Title, DueAt: h.DueAt, DueSoon: !h.RemindedAt.IsZero() && h.State != lifecycle.HandoffOverdue}
		if h.Instruction != nil {
			b.Text = h.Instruction.Text
		}
		return b
	}
	unpaid := mine(store.In(lifecycle.PaymentCreated, lifecycle.PaymentAwaitingCosign, lifecycle.PaymentObjectionWindow, lifecycle.PaymentSending, lifecycle.PaymentUnknown)...)
	undecided := store.Query{Owner: c.Caller().String(), States: store.In(lifecycle.ProposalPending, lifecycle.ProposalApproved, lifecycle.ProposalUnknown)}

	s.OpenWork = openWork{
		Instructions: gather(g, "handoff_list", &work.Handoffs, store.Query{Owner: s.Seat, Parent: policy.BoardSeat, States: unfinished}, handoff),
		Questions: gather(g, "board_ask", &work.Questions, mine(work.MessageOpen), func(m *work.Message) brief {
			return brief{ID: m.ID, State: m.State, Title: m.Summary()}
		}),
		Handoffs:     gather(g, "handoff_list", &work.Handoffs, mine(unfinished...), handoff),
		HandoffsSent: gather(g, "handoff_list", &work.Handoffs, store.Query{Parent: s.Seat, States: unfinished}, handoff),
		Todos: gather(g, "todo_list", &work.Todos, mine("open"), func(t *work.Todo) brief {
			return brief{ID: t.ID, State: t.State, Title: t.Title, DueAt: t.DueAt}
		}),
		Rocks: gather(g, "rock_list", &work.Rocks, mine("on_track", "off_track"), func(r *work.Rock) brief {
			return brief{ID: r.ID, State: r.State, Title: r.Title}
		}),
		Metrics: gather(g, "scorecard_get", &work.Metrics, mine(), func(m *work.Metric) brief {
			return brief{ID: m.ID, State: m.State, Title: m.Name}
		}),
		Issues: gather(g, "issue_list", &work.Issues, mine(work.IssueOpen), func(i *work.Issue) brief {
			return brief{ID: i.ID, State: i.State, Title: i.Title}
		}),
		Proposals: gather(g, "proposal_list", &board.Proposals, undecided, func(p *board.Proposal) brief {
			return brief{ID: p.ID, State: string(p.State), Title: cmp.Or(p.Title, p.Tool), DueAt: p.ExpiresAt}
		}),
		Payments: gather(g, "payment_list", &payments.Payments, unpaid, func(p *payments.Payment) brief {
			return brief{ID: p.ID, State: string(p.State), Title: p.Amount.String() + " " + p.Currency + " from " + p.BudgetName}
		}),
	}
	s.OpenWork.Handoffs = slices.DeleteFunc(s.OpenWork.Handoffs, func(b brief) bool { return b.Text != "" })
	s.Skills = gather(g, "skill_list", &work.Skills, store.Query{}, func(skill *work.Skill) brief { return brief{ID: skill.ID, Title: skill.Name} })
	s.More = slices.DeleteFunc(g.more, func(tool string) bool { return tool == "board_ask" }) // it lists nothing
	return g.err
}
