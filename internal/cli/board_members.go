package cli

import (
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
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
	typed, err := sh.secret("Recovery key", sh.settings.RecoveryKey, "BYLAW_RECOVERY_KEY")
	if err != nil {
		return err
	}
	recoveryKey, err := authority.ParseKey(typed)
	if err != nil {
		return govern.Refuse(govern.Invalid, "a recovery key is 0x and 64 hex digits")
	}
	return takeBoard(sh, flags, c.Name, func(client *member.Client, claim authority.Claim) error {
		return client.Recover(sh.ctx, recoveryKey, claim)
	})
}

const recoveryKeyText = "Recovery key: %s\n\nIt is shown only now. Keep it offline: while you are the only member, it can replace you.\n"

// takeBoard seats the member with a new recovery key.
func takeBoard(sh *shell, flags *boardCommand, name string, send func(*member.Client, authority.Claim) error) error {
	client, err := flags.signer(sh)
	if err != nil {
		return err
	}
	claim := authority.Claim{Member: policy.Member{Name: name, Address: authority.Address(client.Key)}}
	key, err := newRecoveryKey(sh, func(address string) error {
		claim.RecoveryAddress = address
		return send(client, claim)
	})
	if err != nil {
		return err
	}
	return sh.result(struct {
		authority.Claim
		RecoveryKey string `json:"recovery_key"`
	}{claim, key}, "You are %s, the board's only member.\n\n"+recoveryKeyText, name, key)
}

// newRecoveryKey makes a key, which never leaves this machine, and sends its address.
func newRecoveryKey(sh *shell, send func(address string) error) (string, error) {
	key, err := crypto.GenerateKey()
	if err != nil {
		return "", err
	}
	err = send(authority.Address(key))
	// A lost answer, a proxy's error page and an outage all leave open whether the key is in force.
	if refusal := govern.AsRefusal(err); err != nil && (refusal == nil || refusal.Code == govern.Busy || refusal.Code == govern.Internal) {
		sh.notef("If the request did arrive, its recovery key is %s\n", authority.FormatKey(key))
	}
	return authority.FormatKey(key), err
}

type recoveryKeyCommand struct{}

func (*recoveryKeyCommand) Run(sh *shell, flags *boardCommand) error {
	client, err := flags.signer(sh)
	if err != nil {
		return err
	}
	if err := flags.confirm(sh, "Make a new recovery key, and end any earlier one?"); err != nil {
		return err
	}
	var set authority.RecoveryKey
	key, err := newRecoveryKey(sh, func(address string) (err error) {
		set, err = member.Order[authority.RecoveryKey](sh.ctx, client, board.RecoveryKeyOrder, "", authority.RecoveryKey{Address: address})
		return err
	})
	if err != nil {
		return err
	}
	return sh.result(struct {
		Address string `json:"recovery_address"`
		Key     string `json:"recovery_key"`
	}{set.Address, key}, recoveryKeyText, key)
}
