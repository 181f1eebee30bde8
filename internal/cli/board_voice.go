package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// textOrInput returns an argument, or standard input in place of "-".
func textOrInput(sh *shell, text string) (string, error) {
	if text != "-" {
		return text, nil
	}
	read, err := io.ReadAll(sh.in)
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(string(read), "\ufeff"), "\r\n", "\n")), err
}

type tellCommand struct {
	Seat string `arg:""`
	Text string `arg:"" help:"What to do, or - to read it from standard input. It grants no permission."`
	Due  string `placeholder:"T" help:"A date (its end), an RFC 3339 time, or a duration such as 48h. A day from now by default."`
}

func (c *tellCommand) Run(sh *shell, flags *boardCommand) (err error) {
	var in work.TellInput
	if span, notSpan := time.ParseDuration(c.Due); notSpan == nil {
		in.DueAt = args.At(time.Now().Add(span))
	} else if err := in.DueAt.UnmarshalText([]byte(c.Due)); err != nil {
		return usageError("--due %w, or a duration, such as 48h", err)
	}
	if in.Text, err = textOrInput(sh, c.Text); err != nil {
		return err
	}
	client, err := flags.signer(sh)
	if err != nil {
		return err
	}
	h, err := member.Order[work.Handoff](sh.ctx, client, work.TellOrder, c.Seat, in)
	if err != nil {
		return err
	}
	return sh.result(h, "%s has the instruction, due at %s. You get a report when it ends, or follow it with:\n  bylaw board show %s\n",
		printable.Line(h.ToSeat), h.DueAt.Format(time.RFC3339), printable.Line(h.ID))
}

type answerCommand struct {
	ID   string `arg:"" help:"A question or a report, from board list."`
	Text string `arg:"" help:"Your answer, or - to read it from standard input."`
}

func (c *answerCommand) Run(sh *shell, flags *boardCommand) error {
	text, err := textOrInput(sh, c.Text)
	if err != nil {
		return err
	}
	return flags.order(sh, work.AnswerOrder, c.ID, work.AnswerInput{Text: text}, "The agent has your answer.")
}

type commentCommand struct {
	ID       string `arg:"" help:"An issue, a handoff, an instruction, a proposal, a question or a report."`
	Text     string `arg:"" help:"Your comment, or - to read it from standard input."`
	SendBack bool   `xor:"then" help:"Also reopen a completed instruction or handoff."`
	Cancel   bool   `xor:"then" help:"Also cancel an unfinished instruction or handoff."`
}

func (c *commentCommand) Run(sh *shell, flags *boardCommand) (err error) {
	in, done := work.CommentInput{}, "Your comment is added."
	switch {
	case c.SendBack:
		in.Then, done = work.SendBack, "It is sent back, with your comment."
	case c.Cancel:
		in.Then, done = work.Cancel, "It is cancelled, with your comment."
	}
	if in.Text, err = textOrInput(sh, c.Text); err != nil {
		return err
	}
	return flags.order(sh, work.CommentOrder, c.ID, in, done)
}

type proposeCommand struct {
	Tool      string `arg:"" help:"Such as budget_set, vto_update or skill_publish."`
	Arguments string `arg:"" name:"json" help:"Its arguments, or - to read them from standard input."`
	Title     string `help:"One line for the other members."`
	Rationale string `help:"Why they should agree."`
	Approve   bool   `help:"Also cast your own vote for it."`
}

func (c *proposeCommand) Run(sh *shell, flags *boardCommand) error {
	text, err := textOrInput(sh, c.Arguments)
	if err != nil {
		return err
	}
	in := board.ProposeCallInput{Title: c.Title, Rationale: c.Rationale}
	if err := in.Arguments.UnmarshalJSON([]byte(text)); err != nil {
		return usageError(`the arguments must be one JSON object, such as '{"name": "Hosting", "amount": "500", "currency": "USD"}': %w`, err)
	}
	client, err := flags.signer(sh)
	if err != nil {
		return err
	}
	p, err := member.Order[*board.View](sh.ctx, client, board.ProposeCallOrder, c.Tool, in)
	if err != nil {
		return err
	}
	if !c.Approve {
		return sh.result(p, "%s.\nFiled as a Class %d proposal. Filing is not a vote; it needs %d, with:\n  bylaw board vote %s approve\n",
			p.Meaning.Headline, p.Class, p.Quorum, printable.Line(p.ID))
	}
	if err := flags.review(sh, describeProposal(p), "It is filed. Sign your vote for it?"); err != nil {
		return fmt.Errorf("proposal %s is filed, and has no vote: %w", printable.Line(p.ID), err)
	}
	return castVote(sh, client, board.Ballot{Vote: authority.Approve}, p)
}
