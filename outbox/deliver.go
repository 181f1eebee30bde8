package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/audit"
	"github.com/bylaw/bylaw/internal/company"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/notice"
	"github.com/bylaw/bylaw/internal/policy"
)

// minAttempts is how often a message is tried, unless there are retry delays for more.
const minAttempts = 5

// Progress is what the workflow knows of a message.
type Progress struct {
	govern.Progress
	Attempts int `json:"attempts,omitempty"`
	// Held says what the message waits for, if not for its next attempt.
	Held string `json:"held,omitempty"`
}

// Deliver makes one attempt at a message, if one is due. The attempt is on record
// before the receiver hears of it, and what came of it gets one record more.
func (o *Outbox) Deliver(ctx context.Context, id string) (Progress, error) {
	m, ch, err := load(o.Engine.Store().Begin(ctx), id)
	if err != nil {
		return Progress{}, err
	}
	if m.Sending != "" {
		if _, err := o.conclude(ctx, ch, m, nil); err != nil {
			return Progress{}, err
		}
	}

	var attempt *Message
	var unprepared error
	progress, err := govern.Do(ctx, o.Engine, ch.sender, ch.name+"_send", func(c *govern.Call) (Progress, error) {
		attempt, unprepared = nil, nil
		m, err := ch.table.Get(c.Tx, id)
		if err != nil {
			return Progress{}, err
		}
		if _, stopped, _ := ch.waits(c, m); stopped != "" && m.State == Pending && m.Sending == "" {
			return ch.abandon(c, m, stopped)
		}
		if progress, due, err := o.progress(c, ch, m); !due {
			return progress, err
		}
		if m.Request == nil {
			m.Request, unprepared = o.adapter(ch).Prepare(m)
		}
		attempt, m.Sending, c.Record.RecordPhase = m, c.Record.RecordID, audit.PhasePre
		return Progress{}, ch.save(c, m)
	})
	if err != nil || attempt == nil {
		return progress, err
	}
	if unprepared != nil {
		return o.conclude(ctx, ch, attempt, &Result{Problem: unprepared.Error()})
	}

	// A crash from here until the second record leaves the attempt open, and the next Deliver ends it.
	sendCtx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	result := o.adapter(ch).Send(sendCtx, id, attempt.Request)
	if result.Problem != "" && ctx.Err() != nil {
		return Progress{}, ctx.Err() // the worker is stopping, which is not the receiver's failure
	}
	return o.conclude(ctx, ch, attempt, &result)
}

// progress returns where a message stands, and whether this worker should try it now.
func (o *Outbox) progress(c *govern.Call, ch *channel, m *Message) (progress Progress, due bool, err error) {
	progress = Progress{Progress: govern.Progress{State: m.State, Done: m.State != Pending}, Attempts: m.Attempts}
	if progress.Done {
		return progress, false, nil
	}
	var stopped string
	switch progress.Held, stopped, err = ch.waits(c, m); {
	case err != nil:
	case progress.Held != "":
		c.WakeOnRelease(Workflow, m.ID)
	case m.Sending != "":
		progress.Progress = c.Until(m.State, c.Now.Add(o.Timeout))
	case stopped != "": // the next Deliver abandons it
		progress.Progress = c.Until(m.State, c.Now)
	case c.Now.Before(m.NextAttemptAt):
		progress.Progress = c.Until(m.State, m.NextAttemptAt)
	case o.adapter(ch) == nil:
		progress.Progress, progress.Held = c.Until(m.State, c.Now.Add(o.Timeout)), "this worker lacks settings that another has"
	default:
		progress.Progress, due = c.Until(m.State, c.Now), true
	}
	return progress, due, err
}

// conclude records what came of an attempt, unless that is on record. A nil result
// means that the attempt never reported.
func (o *Outbox) conclude(ctx context.Context, ch *channel, attempt *Message, result *Result) (Progress, error) {
	return govern.Do(ctx, o.Engine, ch.courier, ch.name+"_deliver", func(c *govern.Call) (Progress, error) {
		m, err := ch.table.Get(c.Tx, attempt.ID)
		if err == nil && m.Sending == attempt.Sending {
			err = o.apply(c, ch, m, result)
		}
		if err != nil {
			return Progress{}, err
		}
		progress, _, err := o.progress(c, ch, m)
		return progress, err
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
		m.close(c, Delivered)
		return ch.save(c, m)
	default:
		delay := o.RetryDelays[min(m.Attempts, len(o.RetryDelays))-1]
		m.DeliveryError, m.NextAttemptAt = result.Problem, c.Now.Add(max(delay, result.RetryAfter))
	}
	if c.Record.Outcome = audit.OutcomeFailure; m.Attempts >= allowed {
		m.close(c, Failed)
		if err := reportFailure(c, ch, m); err != nil {
			return err
		}
	}
	return ch.save(c, m)
}

// close drops the request too: a requeued message is built afresh, with whatever
// key and templates the operator has mended meanwhile.
func (m *Message) close(c *govern.Call, state string) {
	m.State, m.ClosedAt, m.Request, m.NextAttemptAt = state, c.Now, nil, time.Time{}
}

func reportFailure(c *govern.Call, ch *channel, m *Message) error {
	if ch == noticeChannel {
		return reportSilence(c, m)
	}
	if err := openIssue(c, ch, m, "Not posted: "+m.Title); err != nil {
		return err
	}
	return notice.Post(c, notice.Notice{
		Kind: notice.DeliveryFailed, ItemID: m.ID, Quote: m.Title,
		Text: fmt.Sprintf("A forum post by %s failed after %d attempts. A member can requeue it.", m.Author, m.Attempts),
	})
}

func openIssue(c *govern.Call, ch *channel, m *Message, title string) error {
	issue, err := company.OpenIssue(c, company.NewIssue{
		Title: notice.Shorten(title), SourceRef: ch.table.Kind + ":" + m.ID, Owner: policy.IntegratorSeat,
		Description: fmt.Sprintf("Delivery failed %d times. A board member can send it again with `bylaw board requeue %s`. The last error: %s",
			m.Attempts, m.ID, m.DeliveryError),
	})
	m.IssueID = issue.ID
	return err
}
