package main

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/drive"
	"github.com/bylaw/bylaw/internal/sandbox/forum"
)

// postsPerSecond sizes the backlog, so that draining it takes about the scenario's duration.
const postsPerSecond = 100

func init() { register("outbox", benchOutbox) }

// benchOutbox posts to the sandbox's forum, which checks every signature.
func benchOutbox(ctx context.Context, b *bench) error {
	receiver, err := forum.New(new(bytes.Buffer))
	if err != nil {
		return err
	}
	backlog := max(workflowCallers, int(b.duration.Seconds()*postsPerSecond))
	arrived := make(chan time.Time, backlog)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		receiver.ServeHTTP(w, r)
		arrived <- time.Now()
	}))
	b.onClose(func() error { server.Close(); return nil })
	c, err := b.up(ctx, setup{env: []string{"FORUM_API_BASE=" + server.URL + "/api", "COMPANY_FORUM_PRIVATE_KEY=" + strings.Repeat("7", 64)}})
	if err != nil {
		return err
	}
	growth, err := c.overHTTP(ctx, "growth")
	if err != nil {
		return err
	}
	agent, err := growth()
	if err != nil {
		return err
	}
	// send returns once that many posts have been made, and the forum has them all.
	send := func(posts int) (last time.Time, err error) {
		for range posts {
			if err := agent.Do(ctx, "forum_post", drive.Args{"idempotency_key": newKey(), "title": "News", "body": strings.Repeat("word ", 100)}, nil); err != nil {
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

	textbook, err := c.textbook(ctx)
	if err != nil {
		return err
	}
	baseline, err := b.measure(ctx, workflowCallers, textbook)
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
		if err := agent.Do(ctx, "forum_list", drive.Args{"state": "pending", "limit": 1}, &page); err != nil {
			return err
		}
		pending = len(page.Items) > 0
	}
	b.compare("backlog: rate", "/s", float64(backlog)/time.Since(began).Seconds(), baseline[0].rate(), atLeast(2))
	return nil
}
