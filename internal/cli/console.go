package cli

import (
	"crypto/ecdsa"
	"time"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/bridge/console"
	"github.com/bylaw/bylaw/internal/member"
)

type inviteCommand struct {
	Name string `arg:"" help:"A new member's name, or a member's own to add a key."`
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

// offerPracticeKeys lets the console sign with those of a sandbox's practice keys that are on its board.
func (s *stack) offerPracticeKeys() error {
	if !s.sandbox {
		return nil
	}
	view, err := s.app.Engine.View(s.ctx)
	if err != nil {
		return err
	}
	seated := map[string]*ecdsa.PrivateKey{}
	for _, name := range practiceMembers {
		if key, err := s.readKey(s.practiceKeyFile(name)); err == nil {
			if member, ok := view.Policy.MemberByAddress(authority.Address(key)); ok && member.Name == name {
				seated[name] = key
			}
		}
	}
	if len(seated) > 0 {
		s.app.Console.Practice = console.NewPractice(seated)
	}
	return nil
}

// announcePractice says how to act as a member of a practice board.
func (s *stack) announcePractice(flags string) {
	practice := s.app.Console.Practice
	for _, name := range practiceMembers {
		if practice != nil && practice.Keys[name] != nil {
			s.printf("The board is a practice one. Sign in and vote as any of its members, in a browser or a terminal:\n  %s\n  bylaw board list --key-file %s%s\n\n",
				practice.Link(s.app.ConsoleURL(), name), shellQuote(s.practiceKeyFile(name)), flags)
			return
		}
	}
}
