package outbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/outbox/notice"
)

const (
	// The quiet after a batch doubles, from the one to the other, while a burst lasts.
	minQuiet = 2 * time.Second
	maxQuiet = time.Minute

	maxNoticesPerBatch = 200
	// maxDigestLines bounds the pairs of a seat and a tool that a digest names.
	maxDigestLines = 50
	// maxRescan is how many records without a Class 1 action are read again, before
	// it is worth a record to move past them.
	maxRescan = 10_000
)

// digestState is where the gathering of notices into batches stands. There is one.
type digestState struct {
	Open       bool      `json:"open"`
	SentAt     time.Time `json:"sent_at,omitzero"`
	QuietUntil time.Time `json:"quiet_until,omitzero"`
	// Quiet is how long that quiet is.
	Quiet      policy.Duration `json:"quiet,omitzero"`
	DigestedAt time.Time       `json:"digested_at,omitzero"`
	// Digested is the number of records that digests have covered.
	Digested int64 `json:"digested"`
	// Noisy has the seats of the burst that the quiet is for. Others wait only for minQuiet.
	Noisy []string `json:"noisy,omitempty"`
	// IssueID names the last issue about a batch that failed.
	IssueID string `json:"issue_id,omitzero"`
}

var digestStates = store.Table[digestState]{
	Kind: "notice_desk", Unlisted: true,
	Index: func(d *digestState) store.Meta {
		if !d.Open {
			return store.Meta{ID: notice.DigestStateID}
		}
		return store.Meta{ID: notice.DigestStateID, Workflow: notice.Workflow, Summary: "Gathers notices for the board"}
	},
}

func setGathering(c *govern.Call, open bool) error {
	head, err := ledger.ReadHead(c.Context(), c.DB())
	if err != nil {
		return err
	}
	c.Wake(notice.Workflow, notice.DigestStateID)
	if err := notice.SetWanted(c, open); err != nil {
		return err
	}
	return digestStates.Put(c.Tx, &digestState{Open: open, Digested: head.Size})
}

// TellOfClockStep tells the board of a clock that went back, without waiting for
// a quiet spell that was timed by the other clock.
func TellOfClockStep(c *govern.Call) error {
	d, err := digestStates.Find(c.Tx, notice.DigestStateID)
	if err != nil || d == nil {
		return err
	}
	d.SentAt, d.QuietUntil, d.DigestedAt = time.Time{}, time.Time{}, time.Time{}
	if err := digestStates.Put(c.Tx, d); err != nil {
		return err
	}
	return notice.Post(c, notice.Notice{Kind: notice.ClockStepped, Text: "Check the time: " + c.Company.PauseCause() + "."})
}

// NudgeDigest is an observer that has the board hear at once of the first Class 1
// action after a quiet spell. Those that follow wait for the workflow's own timer.
func (o *Outbox) NudgeDigest(c *govern.Call) error {
	if c.Class != 1 || c.Now.UnixNano()-o.digestNudgedAt.Load() < int64(o.DigestEvery) {
		return nil
	}
	wanted, err := notice.Wanted(c)
	if wanted {
		o.digestNudgedAt.Store(c.Now.UnixNano())
		c.Wake(notice.Workflow, notice.DigestStateID)
	}
	return err
}

// DigestSnapshot is what the workflow that gathers notices knows.
type DigestSnapshot struct {
	lifecycle.Snapshot[string]
	// GatherAt is when to gather again, unless a notice comes first.
	GatherAt time.Time `json:"gather_at,omitzero"`
}

func gatherAt(c *govern.Call, at time.Time) DigestSnapshot {
	return DigestSnapshot{lifecycle.Snapshot[string]{State: "open", Now: c.Now}, at}
}

// Gather turns the notices that wait, and a digest that is due, into one batch.
// A lone notice goes at once. Whatever follows closely waits, and goes together.
func (o *Outbox) Gather(ctx context.Context) (DigestSnapshot, error) {
	return govern.Do(ctx, o.Engine, noticeChannel.sender, "notice_gather", func(c *govern.Call) (DigestSnapshot, error) {
		d, err := digestStates.Find(c.Tx, notice.DigestStateID)
		if err != nil || d == nil || !d.Open {
			return DigestSnapshot{Snapshot: lifecycle.Snapshot[string]{State: "closed", Done: true}}, err
		}
		quietNow := c.Now.Before(d.QuietUntil)
		if soonest := d.SentAt.Add(minQuiet); quietNow && c.Now.Before(soonest) {
			return gatherAt(c, soonest), nil
		}
		var heldBack []string
		if quietNow {
			heldBack = d.Noisy
		}
		waiting, more, err := waitingNotices(c, heldBack)
		if err != nil || quietNow && len(waiting) == 0 {
			return gatherAt(c, d.QuietUntil), err
		}
		var entries []Entry
		for _, posted := range waiting {
			entries, posted.GatheredAt = append(entries, o.entry(posted.Notice, posted.At)), c.Now
			if err := notice.Queue.Put(c.Tx, posted); err != nil {
				return DigestSnapshot{}, err
			}
		}
		if entries, err = o.appendDigest(c, d, entries); err != nil {
			return DigestSnapshot{}, err
		}
		if len(entries) == 0 {
			return gatherAt(c, o.nextDigest(c, d)), nil
		}

		d.noteSent(c.Now, waiting, more)
		if err := o.queueBatch(c, entries); err != nil {
			return DigestSnapshot{}, err
		}
		return gatherAt(c, c.Now.Add(minQuiet)), digestStates.Put(c.Tx, d)
	})
}

// waitingNotices returns as many as fit in a batch, oldest first. Seats take turns, so that one's flood keeps no other's out.
func waitingNotices(c *govern.Call, exceptSeats []string) (waiting []*notice.Posted, more bool, err error) {
	ids, more, err := ledger.InTurns(c.Context(), c.DB(), notice.Queue.Kind, notice.Waiting, exceptSeats, maxNoticesPerBatch)
	if err == nil {
		err = c.Prefetch(ids...)
	}
	slices.Sort(ids)
	for i := 0; err == nil && i < len(ids); i++ {
		var posted *notice.Posted
		posted, err = notice.Queue.Get(c.Tx, ids[i])
		waiting = append(waiting, posted)
	}
	return waiting, more, err
}

// noteSent begins the quiet after a batch, or adds to those whom the present one is for.
func (d *digestState) noteSent(now time.Time, sent []*notice.Posted, more bool) {
	if !now.Before(d.QuietUntil) {
		quiet := minQuiet
		if len(sent) > 1 && !more && now.Before(d.QuietUntil.Add(d.Quiet.Std())) {
			quiet = min(2*d.Quiet.Std(), maxQuiet)
		}
		d.Quiet, d.QuietUntil, d.Noisy = policy.Duration(quiet), now.Add(quiet), nil
	}
	d.SentAt = now
	seen := map[string]int{}
	for _, posted := range sent {
		seat := cmp.Or(posted.Seat, notice.NoSeat)
		seen[seat]++
		if seen[seat] == 2 {
			d.Noisy = append(d.Noisy, seat)
		}
	}
}

// nextDigest keeps to a grid while there is nothing to tell, so that the workflow keeps its timer.
func (o *Outbox) nextDigest(c *govern.Call, d *digestState) time.Time {
	if due := d.DigestedAt.Add(o.DigestEvery); c.Now.Before(due) {
		return due
	}
	return c.Now.Truncate(o.DigestEvery).Add(o.DigestEvery)
}

// appendDigest reads Class 1 actions from the ledger, so that they cost nothing more as they run.
func (o *Outbox) appendDigest(c *govern.Call, d *digestState, entries []Entry) ([]Entry, error) {
	if c.Now.Before(d.DigestedAt.Add(o.DigestEvery)) {
		return entries, nil
	}
	head, err := ledger.ReadHead(c.Context(), c.DB())
	if err != nil {
		return nil, err
	}
	counts, err := ledger.CountClass1(c.Context(), c.DB(), d.Digested, head.Size, maxDigestLines)
	var total, named int64
	for _, ran := range counts {
		seat, err := authority.ParseAgent(ran.Agent)
		if err != nil {
			return nil, err
		}
		told := notice.Notice{Kind: notice.Class1Digest, ItemID: ran.Item, Text: fmt.Sprintf("Class 1: %s ran %s.", seat, ran.Tool)}
		if ran.Count > 1 {
			told.Text = fmt.Sprintf("Class 1: %s ran %s %d times.", seat, ran.Tool, ran.Count)
		}
		total, named = ran.Total, named+ran.Count
		entries = append(entries, o.entry(told, c.Now))
	}
	if named < total {
		entries = append(entries, o.entry(notice.Notice{Kind: notice.Class1Digest, Text: fmt.Sprintf("Class 1: %d other actions.", total-named)}, c.Now))
	}
	if err != nil || total == 0 && head.Size-d.Digested < maxRescan {
		return entries, err
	}
	d.Digested = head.Size
	if total > 0 {
		d.DigestedAt = c.Now
	}
	return entries, digestStates.Put(c.Tx, d)
}

// reportFailedBatch opens an issue about a failed batch, unless the last such one is
// still open. It posts no notice, which could only fail in turn.
func reportFailedBatch(c *govern.Call, m *Message) error {
	d, err := digestStates.Get(c.Tx, notice.DigestStateID)
	if err != nil {
		return err
	}
	if last, err := work.Issues.Find(c.Tx, d.IssueID); err != nil || last != nil && last.State == work.IssueOpen {
		m.IssueID = d.IssueID
		return err
	}
	err = openIssue(c, noticeChannel, m, "Notices do not reach the board's webhook")
	d.IssueID = m.IssueID
	if err != nil {
		return err
	}
	return digestStates.Put(c.Tx, d)
}
