package cli

import (
	"strings"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

type credentialsCommand struct {
	List   listCredentialsCommand  `cmd:"" default:"1" help:"List the credentials that agents connect with."`
	Revoke revokeCredentialCommand `cmd:"" help:"End a credential and all its tokens at once, and withdraw its proposals."`
}

type listCredentialsCommand struct{}

func (*listCredentialsCommand) Run(sh *shell, flags *boardCommand) error {
	client, err := flags.reader(sh)
	if err != nil {
		return err
	}
	page, err := member.Get[store.Page[tokens.Credential]](sh.ctx, client, "/credentials")
	if err != nil {
		return err
	}
	return printCredentials(sh, page)
}

type revokeCredentialCommand struct {
	What string `arg:"" name:"name-or-id" help:"A name, which ends every credential that has it, or an id from the list."`
}

func (c *revokeCredentialCommand) Run(sh *shell, flags *boardCommand) error {
	what := strings.TrimSpace(c.What)
	if strings.HasPrefix(what, tokens.CredentialPrefix) {
		what = tokens.Credentials.NamedID(what) // what is signed goes in the ledger
	}
	client, err := flags.signer(sh)
	if err != nil {
		return err
	}
	revoked, err := member.Order[tokens.Revocation](sh.ctx, client, tokens.RevokeOrder(nil), what, struct{}{})
	if err != nil {
		return err
	}
	return printRevocation(sh, revoked)
}
