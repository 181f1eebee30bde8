package cli

import (
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/mcp/client"
)

// ownTokenTTL is the life of a token that a command signs for itself.
const ownTokenTTL = 5 * time.Minute

type callCommand struct {
	Tool      string `arg:"" help:"The tool's name."`
	Arguments string `arg:"" optional:"" name:"json" default:"{}" help:"Its arguments, or - to read them from standard input. A missing idempotency_key is made up."`
	Seat      string `help:"The seat to call as. Without it, BYLAW_SEAT_KEY or BYLAW_SEAT_TOKEN says who calls."`
}

func (c *callCommand) Run(sh *shell) (err error) {
	arguments := []byte(c.Arguments)
	if c.Arguments == "-" {
		if arguments, err = io.ReadAll(sh.in); err != nil {
			return err
		}
	}
	return sh.callTool(c.Seat, c.Tool, arguments)
}

// callTool calls a tool of the running service and prints its answer.
func (sh *shell) callTool(seat, tool string, arguments jsontext.Value) error {
	var given map[string]jsontext.Value
	if err := json.Unmarshal(arguments, &given, jsontext.AllowDuplicateNames(true)); err != nil || given == nil {
		return usageError(`the arguments must be one JSON object, such as '{"title": "A problem"}'`)
	}
	// A key makes bylaw keep an upstream call's text, so there it is never made up.
	if given["idempotency_key"] == nil && !strings.Contains(tool, "__") {
		rest := strings.TrimSpace(string(arguments))[1:]
		if len(given) > 0 {
			rest = "," + rest
		}
		arguments = fmt.Appendf(nil, `{"idempotency_key":%q%s`, rand.Text(), rest)
	}
	remote, err := sh.remoteFor(seat)
	if err != nil {
		return err
	}
	result, err := remote.Call(sh.ctx, tool, arguments)
	if err != nil {
		return err
	}
	var answer any = result.RawStructuredContent
	if result.Meta != nil || result.RawStructuredContent == nil {
		answer = result // an upstream tool's own result
	}
	if err := sh.printJSON(answer); err != nil || !result.IsError {
		return err
	}
	return exitError{code: exitFailure}
}

func (sh *shell) remoteFor(seat string) (*client.Remote, error) {
	key, token := sh.settings.SeatKey, sh.settings.SeatToken
	if seat == "" && key == "" && token == "" {
		return nil, usageError("say who calls, with --seat")
	}
	url, err := sh.serviceURL()
	if err != nil {
		return nil, err
	}
	if seat == "" {
		return client.NewRemote(url, key, token)
	}
	issuer, err := sh.issuer()
	if err != nil {
		return nil, err
	}
	if token, err = issuer.Sign(tokens.NewClaims(authority.Seat(seat), time.Now(), ownTokenTTL)); err != nil {
		return nil, err
	}
	return client.NewRemote(url, "", token)
}

// issuer signs with the data folder's secret, and needs no database.
func (sh *shell) issuer() (*tokens.Issuer, error) {
	dir, err := sh.dataDir()
	if err != nil {
		return nil, err
	}
	return app.NewIssuer(app.KeyFolder(dir, sh.settings), sh.settings)
}
