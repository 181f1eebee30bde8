package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/outbox/notice"
)

// minAttempts is how often a message is tried, unless there are retry delays for more.
const minAttempts = 5

// longestRetryDelay ends the doubling of the wait between a batch's further attempts.
const longestRetryDelay = time.Hour

// Snapshot is what the workflow knows of a message.
type Snapshot struct {
	lifecycle.Snapshot[lifecycle.MessageState]
	Attempts int `json:"attempts,omitempty"`
	// NextAttemptAt is not set while only a wake-up can end a hold.
	NextAttemptAt time.Time `json:"next_attempt_at,omitzero"`
	// Held says what the message waits for, if not for its next attempt.
	Held          string `json:"held,omitempty"`
	AuthorStopped bool   `json:"author_stopped,omitempty"`

	stopReason string
}

func (ch *channel) snapshot(c *govern.Call, m *Message) (s Snapshot, err error) {
	s = Snapshot{State: m.State, Done: m.State != lifecycle.MessagePending, Now: c.Now, Attempts: m.Attempts}
	if s.Done {
		return s, nil
	}
	if m.Sending != "" { // whatever holds the message, Deliver must end the attempt that never reported
		s.NextAttemptAt = c.Now
		return s, nil
	}
	s.Held, s.stopReason, err = ch.waits(c, m)
	s.AuthorStopped = s.stopReason != ""
	if s.Held != "" {
		c.WakeOnRelease(Workflow, m.ID)
	} else {
		s.NextAttemptAt = cmp.Or(m.NextAttemptAt, c.Now)
	}
	return s, err
}

// step makes a transition, which must check for itself that it is due, as the message's sender.
func (o *Outbox) step(ctx context.Context, ch *channel, id string, transition func(*govern.Call, *Message, Snapshot) error) (Snapshot, error) {
	return govern.Do(ctx, o.Engine, ch.sender, ch.name+"_send", func(c *govern.Call) (Snapshot, error) {
		m, err := ch.table.Get(c.Tx, id)
		if err != nil {
			return Snapshot{}, err
		}
		before, err := ch.snapshot(c, m)
		if err != nil {
			return before, err
		}
		if err := transition(c, m, before); err != nil || !c.ChangesState() {
			return before, err
		}
		return ch.snapshot(c, m)
	})
}

// Load returns where a message stands.
func (o *Outbox) Load(ctx context.Context, id string) (Snapshot, error) {
	return govern.Do(ctx, o.Engine, forumChannel.sender, "message_load", func(c *govern.Call) (Snapshot, error) {
		m, ch, err := load(c.Tx, id)
		if err != nil {
			return Snapshot{}, err
		}
		return ch.snapshot(c, m)
	})
}

// Abandon fails a post whose author may no longer act. A member can still requeue it.
func (o *Outbox) Abandon(ctx context.Context, id string) (Snapshot, error) {
	return o.step(ctx, forumChannel, id, func(c *govern.Call, m *Message, s Snapshot) error {
		if !s.AuthorStopped {
			return nil
		}
		m.DeliveryError = "it was not sent: " + s.stopReason
		m.close(c, lifecycle.MessageFailed)
		return forumChannel.save(c, m)
	})
}

// Deliver makes one attempt at a message, if one is due. The attempt is on record
// before the receiver hears of it, and what came of it gets one record more.
func (o *Outbox) Deliver(ctx context.Context, id string) (Snapshot, error) {
	m, ch, err := load(o.Engine.Store().Begin(ctx), id)
	if err != nil {
		return Snapshot{}, err
	}
	if m.Sending != "" {
		if _, err := o.conclude(ctx, ch, m, nil); err != nil {
			return Snapshot{}, err
		}
	}

	var attempt *Message
	var unprepared error
	begun, err := o.step(ctx, ch, id, func(c *govern.Call, m *Message, s Snapshot) error {
		attempt, unprepared = nil, nil
		if !s.Reached(s.NextAttemptAt) || s.AuthorStopped || m.Sending != "" || o.adapter(ch) == nil {
			return nil
		}
		if m.Request == nil {
			m.Request, unprepared = o.adapter(ch).Prepare(m)
		}
		attempt, m.Sending, c.Record.RecordPhase = m, c.Record.RecordID, records.PhasePre
		return ch.save(c, m)
	})
	if o.adapter(ch) == nil && begun.Reached(begun.NextAttemptAt) && !begun.AuthorStopped {
		begun.Held, begun.NextAttemptAt = "this worker lacks settings that another has", begun.Now.Add(o.Timeout)
	}
	if err != nil || attempt == nil {
		return begun, err
	}
	if unprepared != nil {
		return o.conclude(ctx, ch, attempt, &Result{Problem: unprepared.Error()})
	}

	// A crash from here until the second record leaves the attempt open, and the next Deliver ends it.
	sendCtx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	result := o.adapter(ch).Send(sendCtx, id, attempt.Request)
	if result.Problem != "" && ctx.Err() != nil {
		return Snapshot{}, ctx.Err() // the worker is stopping, which is not the receiver's failure
	}
	return o.conclude(ctx, ch, attempt, &result)
}

// conclude records what came of an attempt, unless that is on record. A nil result
// means that the attempt never reported.
func (o *Outbox) conclude(ctx context.Context, ch *channel, attempt *Message, result *Result) (Snapshot, error) {
	return govern.Do(ctx, o.Engine, ch.deliverer, ch.name+"_deliver", func(c *govern.Call) (Snapshot, error) {
		m, err := ch.table.Get(c.Tx, attempt.ID)
		if err == nil && m.Sending == attempt.Sending {
			err = o.apply(c, ch, m, result)
		}
		if err != nil {
			return Snapshot{}, err
		}
		return ch.snapshot(c, m)
	})
}

func (o *Outbox) apply(c *govern.Call, ch *channel, m *Message, result *Result) error {
	c.Record.ActionDetail.ParentCallID = m.Sending
	m.Attempts, m.Sending, m.NextAttemptAt = m.Attempts+1, "", c.Now
	allowed := max(minAttempts, len(o.RetryDelays)+1)
	switch {
	case result == nil:
		// The receiver may have the message, which only sending it again can show.
		// So that happens at once, and after the last attempt too, within a bound.
		m.DeliveryError, allowed = "bylaw stopped before the answer came", 2*allowed
	case result.Problem == "":
		m.ExternalRef, m.DeliveryError = result.Reference, ""
		m.close(c, lifecycle.MessageDelivered)
		return errors.Join(ch.save(c, m), work.SolveIssue(c, m.IssueID, "It was delivered."))
	default:
		delay := o.RetryDelays[min(m.Attempts, len(o.RetryDelays))-1]
		m.DeliveryError, m.NextAttemptAt = result.Problem, c.Now.Add(max(delay, result.RetryAfter))
	}
	c.Record.Outcome = records.OutcomeFailure
	if m.Attempts >= allowed {
		if err := o.failOrPersist(c, ch, m, m.Attempts-allowed); err != nil {
			return err
		}
	}
	return ch.save(c, m)
}

// failOrPersist deals with a message whose attempts are used up, and which has had so many more. A batch
// goes on while it tells of a proposal that waits, at a pace that slows to longestRetryDelay.
func (o *Outbox) failOrPersist(c *govern.Call, ch *channel, m *Message, more int) (err error) {
	var persists bool
	if ch == noticeChannel {
		if persists, err = awaitsVote(c, m); err != nil {
			return err
		}
	}
	if !persists {
		m.close(c, lifecycle.MessageFailed)
		return reportFailure(c, ch, m)
	}
	delay := max(o.RetryDelays[len(o.RetryDelays)-1], time.Millisecond)
	for i := 0; i < more && delay < longestRetryDelay; i++ {
		delay = min(2*delay, longestRetryDelay)
	}
	if later := c.Now.Add(delay); later.After(m.NextAttemptAt) {
		m.NextAttemptAt = later
	}
	if more > 0 {
		return nil
	}
	return reportFailure(c, ch, m)
}

// close drops the request too: a requeued message is built afresh, with whatever
// key and templates the operator has mended meanwhile.
func (m *Message) close(c *govern.Call, state lifecycle.MessageState) {
	m.State, m.ClosedAt, m.Request, m.NextAttemptAt = state, c.Now, nil, time.Time{}
}

func reportFailure(c *govern.Call, ch *channel, m *Message) error {
	if ch == noticeChannel {
		return reportFailedBatch(c, m)
	}
	if err := openIssue(c, ch, m, "Not posted: "+m.Title); err != nil {
		return err
	}
	if err := news.Replace(c, authority.Seat(m.Seat), news.News{Kind: news.Post, ItemID: m.ID, State: string(m.State), Title: m.Title, Reason: m.DeliveryError}); err != nil {
		return err
	}
	return notice.Post(c, notice.Notice{
		Kind: notice.DeliveryFailed, ItemID: m.ID, Quote: m.Title,
		Text: fmt.Sprintf("A forum post by %s failed after %d attempts. A member can requeue it.", m.Author, m.Attempts),
	})
}

func openIssue(c *govern.Call, ch *channel, m *Message, title string) error {
	if last, err := work.Issues.Find(c.Tx, m.IssueID); err != nil || last != nil && last.State == work.IssueOpen {
		return err // it has failed before
	}
	issue, err := work.OpenIssue(c, work.NewIssue{
		Title: notice.Shorten(title), SourceRef: ch.table.Kind + ":" + m.ID, Owner: policy.IntegratorSeat,
		Description: fmt.Sprintf("Delivery failed %d times. Once it has given up, a board member can send it again with `bylaw board requeue %s`. The last error: %s",
			m.Attempts, m.ID, m.DeliveryError),
	})
	m.IssueID = issue.ID
	return err
}
