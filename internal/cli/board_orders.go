package cli

import (
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/outbox"
)

type pauseCommand struct {
	Reason string `help:"Why, for the record."`
}

func (c *pauseCommand) Run(sh *shell, flags *boardCommand) error {
	return flags.order(sh, new(board.Board).PauseOrder(), "", board.PauseInput{Paused: true, Reason: c.Reason}, "The company is paused.")
}

type resumeCommand struct{}

func (*resumeCommand) Run(sh *shell, flags *boardCommand) error {
	return flags.order(sh, new(board.Board).PauseOrder(), "", board.PauseInput{}, "The company is running.")
}

type resolveCommand struct {
	ID      string `arg:""`
	Outcome string `arg:"" enum:"done,failed" help:"done if it took effect, failed if it did not."`
}

func (c *resolveCommand) Run(sh *shell, flags *boardCommand) error {
	return flags.order(sh, new(board.Board).ResolveOrder(), c.ID, board.ResolveInput{Outcome: c.Outcome}, "Resolved as "+c.Outcome+".")
}

type liftCommand struct {
	ID string `arg:"" help:"The proposal that you rejected."`
}

func (c *liftCommand) Run(sh *shell, flags *boardCommand) error {
	return flags.order(sh, board.LiftOrder, c.ID, govern.NoInput{}, "The rejection is lifted. The same action can ask the board again.")
}

type objectCommand struct {
	ID     string `arg:"" help:"A payment's id, or that of its hire or its proposal."`
	Reason string `help:"Why, for the agent and the record."`
}

func (c *objectCommand) Run(sh *shell, flags *boardCommand) error {
	return flags.order(sh, new(payments.Treasury).ObjectOrder(), c.ID, payments.ObjectInput{Reason: c.Reason},
		"The payment is stopped, and its reservation is free.")
}

type requeueCommand struct {
	ID string `arg:"" help:"A failed post, from forum_list or the issue that it opened."`
}

func (c *requeueCommand) Run(sh *shell, flags *boardCommand) error {
	return flags.order(sh, outbox.RequeueOrder, c.ID, govern.NoInput{}, "Requeued.")
}

type dropCommand struct {
	ID string `arg:"" help:"A failed post, from forum_list or the issue that it opened."`
}

func (c *dropCommand) Run(sh *shell, flags *boardCommand) error {
	return flags.order(sh, outbox.DropOrder, c.ID, govern.NoInput{}, "Dropped. It will not be sent.")
}
