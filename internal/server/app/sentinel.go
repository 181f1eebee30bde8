package app

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/client"

	"github.com/bylaw/bylaw/internal/company/sentinel"
	"github.com/bylaw/bylaw/outbox"
	"github.com/bylaw/bylaw/workflows/namespace"
)

func wireSentinel(_ context.Context, a *App) error {
	config := outbox.ForumConfig{Base: a.Settings.ForumURL.Parsed, PrivateKey: a.Settings.ForumKey}
	forum, err := sentinel.NewForum(config.Address(), a.Settings.ForumFeedPath)
	if err != nil {
		return err
	}
	a.Sentinel = &sentinel.Fetcher{Engine: a.Engine, Forum: forum, Address: config.Wallet(), Timeout: a.Settings.OutboxTimeout}
	a.Engine.Register(sentinel.Tools...)
	a.Ensure = append(a.Ensure, a.scheduleSentinel)
	a.Reports = append(a.Reports, a.reportSentinel)
	return nil
}

// scheduleSentinel has a schedule only for a company that has a sentinel.
func (a *App) scheduleSentinel(ctx context.Context) error {
	view, err := a.Engine.View(ctx)
	if err != nil {
		return err
	}
	id := namespace.WorkflowID(view.LedgerID(), sentinel.Workflow, view.LedgerID())
	if view.Policy.HasSentinel() {
		err = namespace.EnsureEvery(ctx, a.Temporal, &client.ScheduleWorkflowAction{
			ID: id, Workflow: sentinel.Workflow, TaskQueue: a.TaskQueue, StaticSummary: "Fetch the forum's new posts",
		}, a.Settings.ForumReadEvery)
	} else {
		err = namespace.DeleteSchedule(ctx, a.Temporal, id)
	}
	if err != nil {
		return fmt.Errorf("set up the sentinel's schedule: %w", err)
	}
	return nil
}

func (a *App) reportSentinel(ctx context.Context, s *Status) error {
	view, err := a.Engine.View(ctx)
	if err != nil || !view.Policy.HasSentinel() {
		return err
	}
	switch feed, err := sentinel.ReadFeed(view.Tx); {
	case err != nil:
		return err
	case feed.Problem != "":
		s.Say("sentinel", true, "%s; check FORUM_API_BASE and FORUM_FEED_PATH", feed.Problem)
	case feed.IsFull():
		s.Say("sentinel", true, "%d posts are unread, so no more are fetched; start the seat with `bylaw run --seat sentinel`", feed.Unread)
	default:
		s.Say("sentinel", false, "unread posts: %d", feed.Unread)
	}
	return nil
}
