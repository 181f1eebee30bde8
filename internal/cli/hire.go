package cli

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bylaw/bylaw/internal/app"
	"github.com/bylaw/bylaw/internal/card"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/hire"
	"github.com/bylaw/bylaw/internal/policy"
)

// seatFlag makes a command a call of one tool, whose result it prints as JSON.
type seatFlag struct {
	Seat string `help:"The seat to call as. Without it, BYLAW_SEAT_KEY or BYLAW_SEAT_TOKEN says who calls, or else the integrator does."`
}

type cardCommand struct {
	seatFlag `embed:""`

	Build   cardBuildCommand   `cmd:"" help:"Print a face's unsigned Agent Card."`
	Sign    cardSignCommand    `cmd:"" help:"Sign, publish and print a face's Agent Card."`
	Verify  cardVerifyCommand  `cmd:"" help:"Check a card, and show its certifications."`
	Certify cardCertifyCommand `cmd:"" help:"Ask the board to certify a card."`
}

type hireCommand struct {
	seatFlag `embed:""`

	Start    hireStartCommand    `cmd:"" help:"Hire a certified agent for one task."`
	Get      hireGetCommand      `cmd:"" help:"Show a hire and its deliverable."`
	Receipts hireReceiptsCommand `cmd:"" help:"List mandates, refusals, deliveries and settlements."`
}

// toolArgs are a tool's arguments. Empty ones are left out.
type toolArgs map[string]any

func callAs[Result any](sh *shell, flag seatFlag, tool string, arguments toolArgs) (result Result, err error) {
	if sh.settings.Get("BYLAW_SEAT_KEY")+sh.settings.Get("BYLAW_SEAT_TOKEN") == "" {
		flag.Seat = cmp.Or(flag.Seat, policy.IntegratorSeat)
	}
	remote, err := sh.remoteFor(flag.Seat)
	if err != nil {
		return result, err
	}
	maps.DeleteFunc(arguments, func(_ string, value any) bool { return value == "" || value == 0 })
	text, err := json.Marshal(arguments)
	if err != nil {
		return result, err
	}
	answer, err := remote.Call(sh.ctx, tool, text)
	if err != nil {
		return result, err
	}
	var envelope govern.Envelope
	if err := json.Unmarshal(answer.RawStructuredContent, &envelope); err != nil {
		return result, err
	} else if envelope.Error != nil {
		return result, envelope.Error
	}
	return result, json.Unmarshal(envelope.Result, &result)
}

// show prints a tool's result. If the tool needs the board, it files the proposal and prints that.
func (f seatFlag) show(sh *shell, tool string, arguments toolArgs) error {
	result, err := callAs[jsontext.Value](sh, f, tool, arguments)
	if refusal := govern.AsRefusal(err); refusal != nil && refusal.DraftProposal != nil {
		draft := refusal.DraftProposal
		result, err = callAs[jsontext.Value](sh, f, "proposal_create",
			toolArgs{"tool": draft.Tool, "arguments": draft.Arguments, "title": draft.Title, "idempotency_key": rand.Text()})
		if err == nil {
			sh.notef("bylaw: this is Class %d, so it is filed as a proposal, and runs once the board approves: see `bylaw board list`.\n", refusal.SuggestedClass)
		}
	}
	if err != nil {
		return err
	}
	return sh.printJSON(result)
}

func (f seatFlag) showOwnCard(sh *shell, tool, face string) error {
	own, err := callAs[hire.OwnCard](sh, f, tool, toolArgs{"face": face})
	if err != nil {
		return err
	}
	return sh.printJSON(own.Card)
}

func readJSONFile(path string) (jsontext.Value, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil || !jsontext.Value(text).IsValid() {
		return nil, fmt.Errorf("%s does not hold one JSON value in UTF-8, with each member named once", path)
	}
	return text, nil
}

type cardArg struct {
	Card string `arg:"" name:"card" help:"A file with the card, or the agent's URL."`
}

func (c cardArg) isURL() bool { return strings.Contains(c.Card, "://") }

// with returns the arguments with the card among them.
func (c cardArg) with(arguments toolArgs) (_ toolArgs, err error) {
	if c.isURL() {
		arguments["url"] = c.Card
	} else {
		arguments["card"], err = readJSONFile(c.Card)
	}
	return arguments, err
}

// readKeys reads a JWKS, or one JWK.
func readKeys(path string) (keys []policy.PublicKey, err error) {
	text, err := readJSONFile(path)
	if err != nil {
		return nil, err
	}
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if json.Unmarshal(text, &set) != nil || len(set.Keys) == 0 {
		set.Keys = []jsontext.Value{text}
	}
	for _, text := range set.Keys {
		key, err := card.ParseKey(text)
		if err != nil {
			return nil, fmt.Errorf("a key in %s %w", path, err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// deadline reads a time, or a length of time from now.
func deadline(text string) string {
	if length, err := app.ParseDuration(text); err == nil {
		return time.Now().UTC().Add(length).Format(time.RFC3339Nano)
	}
	return text
}

type cardBuildCommand struct {
	Face string `arg:"" help:"One of cards.faces in the policy."`
}

func (c *cardBuildCommand) Run(sh *shell, flags *cardCommand) error {
	return flags.showOwnCard(sh, "card_build", c.Face)
}

type cardSignCommand cardBuildCommand

func (c *cardSignCommand) Run(sh *shell, flags *cardCommand) error {
	return flags.showOwnCard(sh, "card_sign", c.Face)
}

type cardVerifyCommand struct {
	cardArg `embed:""`
	Keys    string `placeholder:"JWKS" help:"Check a file against these keys alone, with no running service."`
}

func (c *cardVerifyCommand) Run(sh *shell, flags *cardCommand) error {
	verdict, err := c.verdict(sh, flags.seatFlag)
	if err != nil {
		return err
	}
	if err := sh.printJSON(verdict); err != nil || verdict.Valid {
		return err
	}
	return exitError{code: exitFailure}
}

func (c *cardVerifyCommand) verdict(sh *shell, flag seatFlag) (*hire.Verdict, error) {
	if c.Keys == "" {
		arguments, err := c.with(toolArgs{})
		if err != nil {
			return nil, err
		}
		return callAs[*hire.Verdict](sh, flag, "card_verify", arguments)
	}
	if c.isURL() {
		return nil, usageError("--keys checks a file; save the card first")
	}
	keys, err := readKeys(c.Keys)
	if err != nil {
		return nil, err
	}
	text, err := readJSONFile(c.Card)
	return hire.Judge(text, func(foreign *card.Card) (policy.PublicKey, error) { return foreign.Verify(keys) }), err
}

type cardCertifyCommand struct {
	cardArg `embed:""`
	Keys    string   `required:"" placeholder:"JWKS" help:"The public keys of the agent's maker."`
	Skills  []string `required:"" placeholder:"ID" help:"The skills that may be hired."`
	Expires string   `required:"" placeholder:"WHEN" help:"A time, or a length of time such as 720h."`
}

func (c *cardCertifyCommand) Run(sh *shell, flags *cardCommand) error {
	keys, err := readKeys(c.Keys)
	if err != nil {
		return err
	}
	arguments, err := c.with(toolArgs{"keys": keys, "skills": c.Skills, "expires_at": deadline(c.Expires)})
	if err != nil {
		return err
	}
	return flags.show(sh, "card_certify", arguments)
}

type hireStartCommand struct {
	cardArg  `embed:""`
	Skill    string `required:"" placeholder:"ID"`
	Task     string `required:"" help:"What to do."`
	Budget   string `required:"" help:"The budget's name or id."`
	Cap      string `required:"" placeholder:"AMOUNT" help:"The most that the agent is paid."`
	Currency string `required:""`
	Expires  string `placeholder:"WHEN" help:"A time, or a length of time such as 30m."`
	Key      string `help:"An idempotency key, which makes the command safe to repeat."`
}

func (c *hireStartCommand) Run(sh *shell, flags *hireCommand) error {
	arguments, err := c.with(toolArgs{
		"skill": c.Skill, "task": c.Task, "budget_id": c.Budget, "budget_cap": c.Cap, "currency": c.Currency,
		"expires_at": deadline(c.Expires), "idempotency_key": cmp.Or(c.Key, rand.Text()),
	})
	if err != nil {
		return err
	}
	return flags.show(sh, "gateway_delegate", arguments)
}

type hireGetCommand struct {
	ID   string `arg:""`
	Wait int    `placeholder:"SECONDS" help:"Wait up to this long, at most 50, for the hire to end."`
}

func (c *hireGetCommand) Run(sh *shell, flags *hireCommand) error {
	return flags.show(sh, "hire_get", toolArgs{"id": c.ID, "wait_seconds": c.Wait})
}

type hireReceiptsCommand struct {
	ID     string `arg:"" optional:"" help:"Only this hire's."`
	Limit  int    `help:"Receipts per page."`
	Cursor string `help:"The next_cursor of the page before."`
}

func (c *hireReceiptsCommand) Run(sh *shell, flags *hireCommand) error {
	return flags.show(sh, "receipt_list", toolArgs{"hire_id": c.ID, "limit": c.Limit, "cursor": c.Cursor})
}
