package app

import (
	"cmp"
	"context"
	"errors"

	"github.com/bylaw/bylaw/outbox"
)

func wireOutbox(_ context.Context, a *App) error {
	s := a.Settings
	forum, forumErr := outbox.NewForum(outbox.ForumConfig{
		Base: s.ForumURL.Parsed, PrivateKey: s.ForumKey,
		PathTemplate: s.ForumPathTemplate, SignedTemplate: s.ForumSignedTemplate, BodyTemplate: s.ForumBodyTemplate,
	})
	webhook, webhookErr := outbox.NewWebhook(outbox.WebhookConfig{
		Address: s.NotifyURL.Parsed, Format: s.NotifyFormat, Secret: s.NotifySecret, ConsoleURL: a.ConsoleURL(),
	})
	if err := errors.Join(forumErr, webhookErr); err != nil {
		return err
	}
	o := a.Outbox
	*o = outbox.Outbox{
		Engine: a.Engine, ConsoleURL: a.ConsoleURL(), Forum: forum, Webhook: webhook,
		RetryDelays: s.RetryDelays, Timeout: s.OutboxTimeout, DigestEvery: s.DigestEvery,
	}
	a.Engine.Register(outbox.Tools...)
	a.Board.Resolvers[outbox.Posts.Kind] = outbox.ResolvePost
	a.Bridge.Orders = append(a.Bridge.Orders, outbox.RequeueOrder, outbox.DropOrder)
	a.BeforeWork = append(a.BeforeWork, o.Announce)
	a.Reports = append(a.Reports, a.reportOutbox)
	return nil
}

func (a *App) reportOutbox(ctx context.Context, s *Status) error {
	view, err := a.Engine.View(ctx)
	if err != nil {
		return err
	}
	status, err := outbox.ReadStatus(view)
	if err != nil {
		return err
	}
	posts, batches := status.Posts, status.NoticeBatches
	s.PendingPosts, s.FailedPosts = posts.Pending, posts.Failed
	s.Say("forum", posts.Failed > 0 || posts.Pending > 0 && posts.Held != "", "posts pending: %d, failed: %d; %s",
		posts.Pending, posts.Failed, cmp.Or(posts.Held, "posting as "+status.ForumSender))
	if batches.Held != "" {
		s.Say("notices", false, "NOTIFY_WEBHOOK_URL is not set, so the board is sent none")
	} else {
		s.Say("notices", batches.Failed > 0, "messages to the board's webhook pending: %d, failed: %d", batches.Pending, batches.Failed)
	}
	return nil
}
