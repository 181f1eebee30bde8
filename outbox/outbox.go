// Package outbox delivers the messages that transactions commit: forum posts, and notices for the board.
package outbox

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/outbox/notice"
)

// Outbox delivers forum posts and notices. Set its fields before the first call.
type Outbox struct {
	Engine *govern.Engine
	// Forum and Webhook are nil in a process that lacks their settings.
	Forum, Webhook Adapter
	// RetryDelays are the waits after each failed attempt. The last one repeats.
	RetryDelays []time.Duration
	// Timeout bounds one attempt.
	Timeout time.Duration
	// DigestEvery is the least time between two digests of Class 1 actions.
	DigestEvery time.Duration
	// ConsoleURL is what links in notices start with.
	ConsoleURL string

	// digestNudgedAt is when this process last woke the workflow for a digest, in Unix nanoseconds.
	digestNudgedAt atomic.Int64
}

// Adapter speaks to one receiver.
type Adapter interface {
	// Name says who sends, or to whom, with no secret in it.
	Name() string
	// Prepare returns the request for a message. It does no I/O.
	Prepare(m *Message) (*Request, error)
	// Send makes one attempt, until ctx ends. It may be given one request again.
	Send(ctx context.Context, id string, request *Request) Result
}

// Request is what an adapter sends. It is stored, so it holds no secret.
type Request struct {
	Path string `json:"path,omitzero"`
	Body string `json:"body"`
}

// Result is what one attempt showed. Without a Problem, the message is delivered.
type Result struct {
	// Reference is the receiver's own name for the message.
	Reference string
	// Problem holds no secret.
	Problem string
	// RetryAfter is how long the receiver asked to be left alone.
	RetryAfter time.Duration
}

// forumSetup is what the workers can do. It is in the database because the
// processes that answer agents and operators need not hold the workers' key.
type forumSetup struct {
	// Sender is the adapter's name, or empty if workers have no key.
	Sender string `json:"sender"`
}

const forumSetupID = "00000000-0000-8000-8000-666f72756d01"

var forumSetups = store.Table[forumSetup]{
	Kind: "forum_setup", Unlisted: true, Governing: true,
	Index: func(*forumSetup) store.Meta { return store.Meta{ID: forumSetupID} },
}

func forumSender(c *govern.Call) (string, error) {
	setup, err := forumSetups.Cached(c.Tx, forumSetupID)
	if setup == nil {
		return "", err
	}
	return setup.Sender, nil
}

// Announce records what a starting worker can deliver, if that has changed, and
// lets go of the messages that waited for it.
func (o *Outbox) Announce(ctx context.Context) error {
	var forum forumSetup
	if o.Forum != nil {
		forum.Sender = o.Forum.Name()
	}
	return o.Engine.Do(ctx, authority.Operator, "outbox_configure", func(c *govern.Call) error {
		sender, err := forumSender(c)
		if err == nil && sender != forum.Sender {
			err = forumSetups.Put(c.Tx, &forum)
		}
		if err != nil {
			return err
		}
		wanted, err := notice.Wanted(c)
		if err == nil && wanted != (o.Webhook != nil) {
			err = setGathering(c, !wanted)
		}
		if c.ChangesState() {
			c.ReleaseHeld()
		}
		return err
	}).Err()
}

func (o *Outbox) adapter(ch *channel) Adapter {
	if ch == forumChannel {
		return o.Forum
	}
	return o.Webhook
}

// hold says why a channel's messages wait, or nothing. Whatever ends a hold releases held workflows.
func (ch *channel) hold(c *govern.Call) (string, error) {
	if ch == noticeChannel { // the board hears of things in a pause too
		if wanted, err := notice.Wanted(c); !wanted {
			return ch.unconfigured, err
		}
		return "", nil
	}
	if sender, err := forumSender(c); sender == "" {
		return ch.unconfigured, err
	}
	if c.Company.Paused {
		return "the company is paused, so posts wait until the board resumes it", nil
	}
	return "", nil
}
