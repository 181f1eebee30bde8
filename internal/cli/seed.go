package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/cli/demo/sample"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

type seedCommand struct{}

func (*seedCommand) Run(sh *shell) error {
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	items, err := sample.Load(sh.ctx, func(ctx context.Context, seat, tool string, arguments []byte) govern.Answer {
		token, err := a.Tokens.Sign(tokens.NewClaims(authority.Seat(seat), time.Now(), ownTokenTTL))
		if err != nil {
			return govern.Answer{Refusal: govern.Refuse(govern.Unauthenticated, "%v", err)}
		}
		return a.Engine.Call(ctx, token, a.Engine.Parse(tool, arguments))
	})
	if err != nil {
		return err
	}
	var waiting strings.Builder
	for _, item := range items {
		if item.Proposed {
			fmt.Fprintf(&waiting, "  %s  %s\n", item.ID, item.Title)
		}
	}
	return sh.result(struct {
		Items []sample.Item `json:"items"`
	}{items}, "Loaded a sample company in %d calls. These wait for `bylaw board vote ID approve`:\n%s", len(items), waiting.String())
}
