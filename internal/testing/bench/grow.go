package bench

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

// grow makes the company large, through its tools.
func (c *company) grow(ctx context.Context) error {
	growth := c.overHTTP(ctx, "growth")
	if err := growth.repeat(ctx, c.bench.records/10, createIssue); err != nil {
		return err
	}
	if err := c.startWorkflows(ctx, growth); err != nil {
		return err
	}
	status, err := c.status(ctx)
	if err != nil {
		return err
	}
	return c.fillAroundAPerson(ctx, growth, c.bench.records-status.Records)
}

type status struct {
	Records int64 `json:"records"`
	Backlog int   `json:"backlog"`
}

func (c *company) status(ctx context.Context) (s status, err error) {
	text, err := c.Output(ctx, "status", "--json")
	if err == nil {
		err = json.Unmarshal([]byte(text), &s)
	}
	return s, err
}

// startWorkflows opens handoffs all at once, and compares plain calls while their workflows start with the same before.
func (c *company) startWorkflows(ctx context.Context, growth dialer) error {
	b, count := c.bench, c.bench.records/100
	if count == 0 {
		return nil
	}
	usual, err := b.measure(ctx, 64, growth.each(createIssue))
	if err != nil {
		return err
	}
	start := time.Now()
	err = growth.repeat(ctx, count, func(ctx context.Context, agent *drive.Client) error {
		_, err := mutate(ctx, agent, "handoff_create", args{"to_seat": "customer", "title": "Call the lead", "due_at": nextMonth()})
		return err
	})
	if err != nil {
		return err
	}
	during, err := b.measure(ctx, 64, growth.each(createIssue))
	if err != nil {
		return err
	}
	b.compare(fmt.Sprintf("plain calls while %d workflows start, against usual", count), "/s", during[0].rate(), usual[0].rate(), atLeast(0.5))
	for ; time.Since(start) < 15*time.Minute; time.Sleep(time.Second) {
		if s, err := c.status(ctx); err != nil || s.Backlog == 0 {
			b.report("until all have started", "s", time.Since(start).Seconds(), noTarget)
			return err
		}
	}
	return fmt.Errorf("the backlog did not drain in %s", time.Since(start))
}
