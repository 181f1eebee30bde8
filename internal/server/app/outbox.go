package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/outbox"
)

// maxOutboxTimeout keeps an attempt well within the time that Temporal gives its activity.
const maxOutboxTimeout = 5 * time.Minute

func wireOutbox(_ context.Context, a *App) error {
	o := a.Outbox
	*o = outbox.Outbox{Engine: a.Engine, ConsoleURL: a.ConsoleURL()}
	var errs [5]error
	o.Forum, errs[0] = newForum(a.Settings)
	o.Webhook, errs[1] = newWebhook(a.Settings)
	o.RetryDelays, errs[2] = a.Settings.RetryDelays()
	o.Timeout, errs[3] = a.Settings.Duration("OUTBOX_TIMEOUT", 15*time.Second)
	o.DigestEvery, errs[4] = a.Settings.Duration("NOTIFY_DIGEST_EVERY", 5*time.Minute)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if o.Timeout > maxOutboxTimeout {
		return fmt.Errorf("OUTBOX_TIMEOUT may be at most %s", maxOutboxTimeout)
	}

	a.Engine.Register(outbox.Tools...)
	a.Board.Resolvers[outbox.Posts.Kind] = outbox.ResolvePost
	a.Bridge.Orders = append(a.Bridge.Orders, outbox.RequeueOrder)
	a.BeforeWork = append(a.BeforeWork, o.Announce)
	a.Reports = append(a.Reports, a.reportOutbox)
	return nil
}

func newForum(settings Settings) (outbox.Adapter, error) {
	base, err := settings.URL("FORUM_API_BASE")
	if err != nil {
		return nil, err
	}
	return outbox.NewForum(outbox.ForumConfig{
		Base: base, PrivateKey: settings.Get("COMPANY_FORUM_PRIVATE_KEY"), PathTemplate: settings.Get("FORUM_PATH_TEMPLATE"),
		SignedTemplate: settings.Get("FORUM_SIGNED_TEMPLATE"), BodyTemplate: settings.Get("FORUM_BODY_TEMPLATE"),
	})
}

func newWebhook(settings Settings) (outbox.Adapter, error) {
	address, err := settings.URL("NOTIFY_WEBHOOK_URL")
	if err != nil {
		return nil, err
	}
	return outbox.NewWebhook(address, settings.Get("NOTIFY_WEBHOOK_SECRET"))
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
	posts, bulletins := status.Posts, status.Bulletins
	s.PendingPosts, s.FailedPosts = posts.Pending, posts.Failed
	s.Say("forum", posts.Failed > 0 || posts.Pending > 0 && posts.Held != "", "posts pending: %d, failed: %d; %s",
		posts.Pending, posts.Failed, cmp.Or(posts.Held, "posting as "+status.ForumSender))
	if bulletins.Held != "" {
		s.Say("notices", false, "NOTIFY_WEBHOOK_URL is not set, so the board is sent none")
	} else {
		s.Say("notices", bulletins.Failed > 0, "messages to the board's webhook pending: %d, failed: %d", bulletins.Pending, bulletins.Failed)
	}
	return nil
}
