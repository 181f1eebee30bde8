package cli

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/server/atomicfile"
)

// memberFlags are the flags of any command that a member signs.
type memberFlags struct {
	KeyFile string `placeholder:"FILE" help:"Your keystore, or a file with your key in hex (BYLAW_KEY_FILE)."`
	Bridge  string `placeholder:"URL" help:"The bridge, if it is not this data folder's."`
	Yes     bool   `short:"y" help:"Sign without asking."`
}

type boardCommand struct {
	memberFlags `embed:""`

	Keygen      keygenCommand      `cmd:"" help:"Make a key, locked with a passphrase (BYLAW_KEY_PASSPHRASE)."`
	Claim       claimCommand       `cmd:"" help:"Become the chair of an unclaimed board."`
	Recover     recoverCommand     `cmd:"" help:"Replace the board's only member, with the recovery key."`
	RecoveryKey recoveryKeyCommand `cmd:"" help:"Make a recovery key for the board's only member, in place of any other."`
	Login       loginCommand       `cmd:"" help:"Sign in for reading, here and in a browser."`
	Invite      inviteCommand      `cmd:"" help:"Make a link with which someone offers the board a key."`
	Invitations invitationsCommand `cmd:"" help:"List the invitations that still work, or cancel one."`

	List     listCommand     `cmd:"" help:"List the proposals that wait for votes, and the agents' questions and reports."`
	Show     showCommand     `cmd:"" help:"Show exactly what a proposal would do, or a question, report, instruction, handoff or issue."`
	Vote     voteCommand     `cmd:"" help:"Sign a vote on one proposal or several, and perhaps allow calls like it."`
	Watch    watchCommand    `cmd:"" help:"Show each proposal, question and report as it arrives. With your key, unlocked once, vote or answer there."`
	Standing standingCommand `cmd:"" help:"List the standing approvals, or end one."`
	Execute  executeCommand  `cmd:"" help:"Run an approved proposal that was filed as manual."`
	Withdraw withdrawCommand `cmd:"" help:"Withdraw a proposal below Class 4."`
	Lift     liftCommand     `cmd:"" help:"Lift your rejection, so that the action can be asked for again."`
	Object   objectCommand   `cmd:"" help:"Stop a payment that has not been sent, or a hire that has not been paid."`
	Resolve  resolveCommand  `cmd:"" help:"Say what came of an action whose outcome is unknown."`
	Drop     dropCommand     `cmd:"" help:"Decide not to send a failed forum post or notice."`
	Requeue  requeueCommand  `cmd:"" help:"Try a failed forum post or notice again."`

	Tell    tellCommand    `cmd:"" help:"Give a seat a signed instruction."`
	Answer  answerCommand  `cmd:"" help:"Answer an agent's question, or reply to its report."`
	Comment commentCommand `cmd:"" help:"Comment on an issue, a handoff or a proposal; send work back, or cancel it."`
	Propose proposeCommand `cmd:"" help:"Propose an action, such as budget_set."`

	AcceptTool acceptToolCommand `cmd:"" help:"Review an upstream tool whose definition has changed, and accept it."`

	Runs     runsCommand     `cmd:"" help:"List the seats' runs, with their outcome and cost."`
	Captured capturedCommand `cmd:"" help:"Show the calls that an agent's quarantine has captured."`
	Seen     seenCommand     `cmd:"" help:"Take an agent's drift out of the console's inbox."`
	Revoke   revokeCommand   `cmd:"" help:"Stop a seat or a sub-agent, and all below it."`

	Credentials credentialsCommand `cmd:"" help:"List the credentials that agents connect with, or end one."`

	Pause  pauseCommand  `cmd:"" help:"Stop all changes and effects."`
	Resume resumeCommand `cmd:"" help:"End the pause."`

	Acknowledge acknowledgeCommand `cmd:"" help:"Accept that the ledger has lost records, so that anchoring goes on."`
}

func (f *memberFlags) keyFile(sh *shell) string {
	return cmp.Or(f.KeyFile, sh.settings.KeyFile)
}

// signer returns a client with the member's key.
func (f *memberFlags) signer(sh *shell) (*member.Client, error) {
	if f.keyFile(sh) == "" {
		return nil, usageError("a member signs this: give your key with --key-file")
	}
	url, err := f.bridgeURL(sh)
	if err != nil {
		return nil, err
	}
	key, err := sh.readKey(f.keyFile(sh))
	return &member.Client{URL: url, Key: key}, err
}

// reader returns a client that can read: with the member's key, as the data folder's operator, or from an earlier login.
func (f *memberFlags) reader(sh *shell) (client *member.Client, err error) {
	if f.KeyFile != "" {
		return f.signer(sh)
	}
	client = new(member.Client)
	if client.URL, err = f.bridgeURL(sh); err != nil {
		return nil, err
	}
	if issuer, err := sh.issuer(); err == nil && f.Bridge == "" {
		client.Session, err = issuer.Session(authority.Operator, time.Now(), ownTokenTTL)
		return client, err
	}
	if session, err := os.ReadFile(sessionFile(client.URL)); err == nil {
		client.Session = string(session)
		return client, nil
	}
	if f.keyFile(sh) == "" {
		return nil, errors.New("sign in first, with `bylaw board login --key-file FILE`")
	}
	return f.signer(sh)
}

func (f *memberFlags) confirm(sh *shell, question string) error {
	if f.Yes {
		return nil
	}
	return sh.confirm(question)
}

// review shows the member what is to be signed, apart from any JSON result, and asks.
func (f *memberFlags) review(sh *shell, shown, question string) error {
	if sh.json {
		sh.notef("%s\n", shown)
	} else {
		sh.printf("%s\n", shown)
	}
	return f.confirm(sh, question)
}

// order signs and sends an order, and says done if it is taken.
func (f *memberFlags) order(sh *shell, order *board.Order, id string, input any, done string) error {
	client, err := f.signer(sh)
	if err != nil {
		return err
	}
	result, err := member.Order[jsontext.Value](sh.ctx, client, order, id, input)
	if err != nil {
		return err
	}
	return sh.result(result, "%s\n", done)
}

func sessionFile(bridgeURL string) string {
	cache, _ := os.UserCacheDir()
	return filepath.Join(cmp.Or(cache, os.DevNull), "bylaw", "session-"+canon.Hash([]byte(bridgeURL))[:16])
}

type loginCommand struct{}

func (*loginCommand) Run(sh *shell, flags *boardCommand) error {
	client, err := flags.signer(sh)
	if err != nil {
		return err
	}
	grant, err := client.Login(sh.ctx)
	if err != nil {
		return err
	}
	if err := atomicfile.Replace(sessionFile(client.URL), []byte(grant.Token)); err != nil {
		return err
	}
	login, err := client.SignLogin(sh.ctx)
	if err != nil {
		return err
	}
	link, err := console.LoginLink(app.ConsoleURL(cmp.Or(flags.Bridge, sh.settings.BridgePublicURL.Text, client.URL)), login)
	if err != nil {
		return err
	}
	return sh.result(struct {
		tokens.Grant
		Link string `json:"link"`
	}{grant, link}, "Signed in until %s. Signing still takes your key.\nThis link signs a browser in, once, within five minutes:\n  %s\n",
		grant.ExpiresAt.Format(time.RFC3339), link)
}
