package cli

import "github.com/bylaw/bylaw/internal/agent"

type stdioCommand struct{}

func (*stdioCommand) Run(sh *shell) error {
	key, token := sh.settings.SeatKey, sh.settings.SeatToken
	url, err := sh.serviceURL()
	if err != nil {
		return err
	}
	return agent.Stdio(sh.ctx, agent.Config{URL: url, SeatKey: key, SeatToken: token}, sh.in, sh.out, sh.errOut)
}
