package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

// The lengths of a tour's free texts. The larger is near the most that a description may have.
const (
	smallText = 40
	largeText = 7500
)

// A tour is one visitor's way through a company. Its scripts, in the tour_ files,
// read as plain steps: after the first failure, which err keeps, steps do nothing.
type tour struct {
	*venue
	ctx     context.Context
	connect func(*company, context.Context, string) dialer
	size    int
	// awaitTurn, if set, runs before each timed step.
	awaitTurn func() error
	timings   timings
	err       error

	agents      map[string]*drive.Client
	failedPosts []string
	// session is the chair's, once a step has needed it.
	session string
	// seatKey is the growth seat's credential, likewise.
	seatKey string
}

func (v *venue) tour(ctx context.Context) *tour {
	return &tour{venue: v, ctx: ctx, connect: (*company).overHTTP, size: smallText, timings: timings{}, agents: map[string]*drive.Client{}}
}

// try takes a step, and does not time it.
func (t *tour) try(step func() error) {
	if t.err == nil {
		err := step()
		t.err = cmp.Or(t.err, err)
	}
}

// time takes steps, and times them together.
func (t *tour) time(name string, steps func()) {
	if t.awaitTurn != nil {
		t.try(t.awaitTurn)
	}
	if t.err != nil {
		return
	}
	start := time.Now()
	if steps(); t.err != nil {
		t.err = fmt.Errorf("%s: %w", name, t.err)
		return
	}
	t.timings.add(name, time.Since(start))
}

// measure takes a step, and times it.
func (t *tour) measure(name string, step func() error) { t.time(name, func() { t.try(step) }) }

// poll repeats steps until they report success, less and less often.
func (t *tour) poll(what string, steps func() bool) {
	start := time.Now()
	for !steps() && t.err == nil {
		waited := time.Since(start)
		t.err = t.ctx.Err()
		if waited > time.Minute {
			t.err = fmt.Errorf("waited a minute for %s", what)
		}
		time.Sleep(min(time.Millisecond+waited/10, 100*time.Millisecond))
	}
}

// agent returns the seat's connection.
func (t *tour) agent(seat string) *drive.Client {
	if t.agents[seat] == nil {
		t.try(func() (err error) { t.agents[seat], err = t.connect(t.company, t.ctx, seat)(); return err })
	}
	return cmp.Or(t.agents[seat], nobody)
}

// nobody has no address. It stands in for a connection that could not be made.
var nobody, _ = drive.HTTP("", "")

// reply is whatever a later step needs from an earlier one's result.
type reply struct {
	ID           string            `json:"id"`
	State        string            `json:"state"`
	ProposalID   string            `json:"proposal_id"`
	VoteMessages map[string]string `json:"vote_messages"`
	Token        string            `json:"token"`
	Issuer       string            `json:"issuer_public_key"`
	Bundle       jsontext.Value    `json:"bundle"`
	Card         jsontext.Value    `json:"card"`
	Child        struct {
		SealedHash string `json:"sealed_hash"`
	} `json:"child_artifact"`
	Items []reply `json:"items"`

	Since        time.Time `json:"since"`
	ExpiresAt    time.Time `json:"expires_at"`
	EndedAt      time.Time `json:"ended_at"`
	OverdueAt    time.Time `json:"overdue_at"`
	EscalatedAt  time.Time `json:"escalated_at"`
	WindowEndsAt time.Time `json:"window_ends_at"`
	ClosedAt     time.Time `json:"closed_at"`
}

// first returns a list's first item, if it has one.
func (r reply) first() reply {
	if len(r.Items) == 0 {
		return reply{}
	}
	return r.Items[0]
}

func decode[T any](t *tour, text []byte) (result T) {
	t.try(func() error { return json.Unmarshal(text, &result) })
	return result
}

// call times a tool under its own name.
func (t *tour) call(seat, tool string, arguments args) reply {
	agent := t.agent(seat)
	var result jsontext.Value
	t.time(tool, func() { result = t.send(agent, tool, arguments) })
	return decode[reply](t, result)
}

// do calls a tool, and does not time it.
func (t *tour) do(seat, tool string, arguments args) reply {
	return decode[reply](t, t.send(t.agent(seat), tool, arguments))
}

func (t *tour) send(agent *drive.Client, tool string, arguments args) (result jsontext.Value) {
	arguments["idempotency_key"] = newKey()
	t.try(func() error {
		envelope, err := agent.Call(t.ctx, tool, arguments)
		result = envelope.Result
		if envelope.Error != nil {
			return fmt.Errorf("%s: %w", tool, envelope.Error)
		}
		return err
	})
	return result
}

// refused calls a tool that must refuse with this code.
func (t *tour) refused(code string, agent *drive.Client, tool string, arguments args) {
	arguments["idempotency_key"] = newKey()
	t.try(func() error {
		envelope, err := agent.Call(t.ctx, tool, arguments)
		switch {
		case err == nil && envelope.Error == nil:
			return fmt.Errorf("%s was not refused", tool)
		case err == nil && envelope.Error.Code != code:
			return fmt.Errorf("%s: %w", tool, envelope.Error)
		}
		return err
	})
}

// expect fails the tour if something ended in the wrong state.
func (t *tour) expect(state, expected string) {
	if t.err == nil && state != expected {
		t.err = fmt.Errorf("it ended as %q, not %s", state, expected)
	}
}

func (t *tour) text() string { return textOf(t.size) }

// textOf returns a new text that does not compress.
func textOf(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text()[:7] + " é ")
	}
	return text.String()
}
