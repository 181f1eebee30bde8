package cli

import "github.com/bylaw/bylaw/internal/agent"

// hookCommand is here for the help. Main runs a hook before anything else can fail,
// as a client takes most exit codes for leave to go ahead.
type hookCommand struct {
	Client string `required:"" enum:"claude-code,codex,gemini,cursor,opencode" help:"Whose event it is: ${enum}."`
	Config string `placeholder:"FILE" help:"A file from 'connect --hooks', in place of BYLAW_URL and BYLAW_SEAT_KEY."`
}

func (c *hookCommand) Run() error {
	if code := agent.Hook([]string{"--client", c.Client, "--config", c.Config}); code != 0 {
		return exitError{code: code}
	}
	return nil
}
