package cli

import (
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

type inviteCommand struct {
	Name string `arg:"" help:"A new member's name, or your own to add a key."`
}

func (c *inviteCommand) Run(sh *shell, flags *boardCommand) error {
	client, err := flags.signer(sh)
	if err != nil {
		return err
	}
	invitation, err := member.Order[board.Invitation](sh.ctx, client, board.InviteOrder(""), "", board.InviteInput{Name: c.Name})
	if err != nil {
		return err
	}
	return sh.result(invitation, "Pass this link to %s. It works once, until %s:\n  %s\nThe key that it offers then needs a Class 4 vote.\n",
		invitation.Name, invitation.ExpiresAt.Format(time.RFC3339), invitation.Link)
}

type invitationsCommand struct {
	List   listInvitationsCommand  `cmd:"" default:"1" help:"List the invitations that still work."`
	Cancel cancelInvitationCommand `cmd:"" help:"End an invitation, so that its link no longer works."`
}

type listInvitationsCommand struct{}

func (*listInvitationsCommand) Run(sh *shell, flags *boardCommand) error {
	client, err := flags.reader(sh)
	if err != nil {
		return err
	}
	open, err := member.Get[store.Page[board.Invitation]](sh.ctx, client, "/invitations")
	if err != nil {
		return err
	}
	if sh.json || len(open.Items) == 0 {
		return sh.result(open, "No open invitations.\n")
	}
	table := tabwriter.NewWriter(sh.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tFOR\tFROM\tEXPIRES")
	for _, i := range open.Items {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", printable.Line(i.ID), printable.Line(i.Name), printable.Line(i.Inviter), i.ExpiresAt.Format(time.RFC3339))
	}
	return table.Flush()
}

type cancelInvitationCommand struct {
	ID string `arg:"" help:"An id from the list."`
}

func (c *cancelInvitationCommand) Run(sh *shell, flags *boardCommand) error {
	return flags.order(sh, board.CancelInvitationOrder, c.ID, govern.NoInput{}, "The invitation is cancelled.")
}
