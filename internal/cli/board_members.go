package cli

import (
	"errors"
	"net/url"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/member"
	"github.com/bylaw/bylaw/internal/policy"
)

type claimCommand struct {
	Code string `arg:"" help:"The one-time code that up or init printed."`
	Name string `default:"chair" help:"Your name on the board."`
}

func (c *claimCommand) Run(sh *shell, flags *boardCommand) error {
	return takeBoard(sh, flags, c.Name, func(client *member.Client, claim authority.Claim) error {
		return client.Claim(sh.ctx, c.Code, claim)
	})
}

type recoverCommand struct {
	Name string `default:"chair" help:"Your name on the board."`
}

func (c *recoverCommand) Run(sh *shell, flags *boardCommand) error {
	return takeBoard(sh, flags, c.Name, func(client *member.Client, claim authority.Claim) error {
		typed, err := sh.secret("Recovery key", "BYLAW_RECOVERY_KEY")
		if err != nil {
			return err
		}
		recoveryKey, err := authority.ParseKey(typed)
		if err != nil {
			return govern.Refuse(govern.Invalid, "a recovery key is 0x and 64 hex digits")
		}
		return client.Recover(sh.ctx, recoveryKey, claim)
	})
}

// takeBoard seats the member with a new recovery key, which never leaves this machine.
func takeBoard(sh *shell, flags *boardCommand, name string, send func(*member.Client, authority.Claim) error) error {
	client, err := flags.signer(sh)
	if err != nil {
		return err
	}
	recoveryKey, err := crypto.GenerateKey()
	if err != nil {
		return err
	}
	claim := authority.Claim{
		Member: policy.Member{Name: name, Address: authority.Address(client.Key)}, RecoveryAddress: authority.Address(recoveryKey),
	}
	if err := send(client, claim); err != nil {
		if _, cutOff := errors.AsType[*url.Error](err); cutOff {
			sh.notef("If the request did arrive, its recovery key is %s\n", authority.FormatKey(recoveryKey))
		}
		return err
	}
	return sh.result(struct {
		authority.Claim
		RecoveryKey string `json:"recovery_key"`
	}{claim, authority.FormatKey(recoveryKey)}, "You are %s, the board's only member.\n\nRecovery key: %s\n\n"+
		"It is shown only now. Keep it offline: while you are the only member, it can replace you.\n", name, authority.FormatKey(recoveryKey))
}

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
