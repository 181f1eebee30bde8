package bench

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
)

// postsPerSecond sizes the backlog, so that draining it takes about the scenario's duration.
const postsPerSecond = 100

func init() { register("outbox", benchOutbox) }

// benchOutbox posts to an idle forum, and then drains a backlog.
func benchOutbox(ctx context.Context, b *bench) error {
	backlog := max(workflowCallers, int(b.duration.Seconds()*postsPerSecond))
	arrived := make(chan time.Time, backlog)
	env, err := b.serveForum(func(w http.ResponseWriter, r *http.Request, forum http.Handler) {
		forum.ServeHTTP(w, r)
		arrived <- time.Now()
	})
	if err != nil {
		return err
	}
	c, err := b.up(ctx, setup{env: env})
	if err != nil {
		return err
	}
	agent, err := c.agent(ctx, "growth")
	if err != nil {
		return err
	}
	// send returns once that many posts have been made, and the forum has them all.
	send := func(posts int) (last time.Time, err error) {
		for range posts {
			if err := agent.Do(ctx, "forum_post", args{"idempotency_key": newKey(), "title": "News", "body": strings.Repeat("word ", 100)}, nil); err != nil {
				return last, err
			}
		}
		for range posts {
			select {
			case last = <-arrived:
			case <-time.After(time.Minute):
				return last, errors.New("a post did not reach the forum")
			}
		}
		return last, nil
	}

	var idle sample
	for start := time.Now(); time.Since(start) < b.duration; time.Sleep(100 * time.Millisecond) {
		began := time.Now()
		reached, err := send(1)
		if err != nil {
			return err
		}
		idle.latencies = append(idle.latencies, reached.Sub(began))
	}
	b.report("idle, call to forum: p50", "ms", idle.percentile(50), atMost(100))

	baseline, err := b.measure(ctx, workflowCallers, c.textbook(ctx))
	if err != nil {
		return err
	}
	// Posts are made far faster than they are delivered. The time covers both, up to the last one's record.
	began := time.Now()
	if _, err := send(backlog); err != nil {
		return err
	}
	for pending := true; pending; {
		var page struct {
			Items []struct{} `json:"items"`
		}
		if err := agent.Do(ctx, "forum_list", args{"state": "pending", "limit": 1}, &page); err != nil {
			return err
		}
		pending = len(page.Items) > 0
	}
	b.compare("backlog: rate", "/s", float64(backlog)/time.Since(began).Seconds(), baseline[0].rate(), atLeast(2))
	return nil
}
