package cli

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

type cardCommand struct {
	seatFlag `embed:""`

	Build   cardBuildCommand   `cmd:"" help:"Print a face's unsigned Agent Card."`
	Sign    cardSignCommand    `cmd:"" help:"Sign, publish and print a face's Agent Card."`
	Verify  cardVerifyCommand  `cmd:"" help:"Check a card, and show its certifications."`
	Certify cardCertifyCommand `cmd:"" help:"Ask the board to certify a card."`
}

func (f seatFlag) showOwnCard(sh *shell, tool, face string) error {
	own, err := callAs[hiring.OwnCard](sh, f, tool, toolArgs{"face": face})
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

func (c *cardVerifyCommand) verdict(sh *shell, flag seatFlag) (*hiring.Verdict, error) {
	if c.Keys == "" {
		arguments, err := c.with(toolArgs{})
		if err != nil {
			return nil, err
		}
		return callAs[*hiring.Verdict](sh, flag, "card_verify", arguments)
	}
	if c.isURL() {
		return nil, usageError("--keys checks a file; save the card first")
	}
	keys, err := readKeys(c.Keys)
	if err != nil {
		return nil, err
	}
	text, err := readJSONFile(c.Card)
	return hiring.Judge(text, func(foreign *card.Card) (policy.PublicKey, error) { return foreign.Verify(keys) }), err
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
