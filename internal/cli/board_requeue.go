package cli

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/outbox"
)

type requeueCommand struct {
	ID string `arg:"" help:"A failed post, from forum_list or the issue that it opened."`
}

func (c *requeueCommand) Run(sh *shell, flags *boardCommand) error {
	return flags.order(sh, outbox.RequeueOrder, c.ID, govern.NoInput{}, "Requeued.")
}
