package cli

import (
	"cmp"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/bylaw/bylaw/internal/govern/tokens"
)

type connectCommand struct {
	Seat   string `required:"" help:"The seat that the agent holds."`
	Client string `default:"json" enum:"json,claude-code,claude-desktop,cursor,vscode,codex,gemini,windsurf" help:"Whose config to print: ${enum}."`
	Name   string `help:"A name to revoke the credential by (default: one made of the seat and client)."`
}

type stdioServer struct {
	Type    string            `json:"type,omitzero"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

var configFiles = map[string]string{
	"json":           "your MCP client's config",
	"claude-desktop": "claude_desktop_config.json",
	"cursor":         "~/.cursor/mcp.json",
	"vscode":         "your user mcp.json",
	"codex":          "~/.codex/config.toml",
	"gemini":         "~/.gemini/settings.json",
	"windsurf":       "~/.codeium/windsurf/mcp_config.json",
}

func (c *connectCommand) Run(sh *shell) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	// `go run` builds into a folder that will not last.
	if strings.Contains(program, "go-build") {
		program = "bylaw"
		sh.notef("The config needs bylaw on the client's PATH: run `go install ./cmd/bylaw`.\n")
	} else if small, err := exec.LookPath(filepath.Join(filepath.Dir(program), "bylaw-agent")); err == nil {
		program = small // it starts faster and takes less memory
	}
	url := sh.stableServiceURL()
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	name := cmp.Or(c.Name, strings.TrimSuffix(c.Seat+"-"+c.Client, "-json")+"-"+strings.ToLower(rand.Text()[:4]))
	_, key, err := tokens.Connect(sh.ctx, a.Engine, c.Seat, name)
	if err != nil {
		return err
	}
	defer sh.notef("\nThe credential is shown only now. It lasts until `bylaw token revoke %s`.\n", shellQuote(name))

	server := stdioServer{Command: program, Args: []string{"stdio"}, Env: map[string]string{"BYLAW_URL": url, "BYLAW_SEAT_KEY": key}}
	if c.Client == "claude-code" && !sh.json {
		sh.printf("claude mcp add bylaw -e %s -e BYLAW_SEAT_KEY=%s -- %s stdio\n", shellQuote("BYLAW_URL="+url), key, shellQuote(program))
		return nil
	}
	sh.notef("Add this to %s:\n\n", cmp.Or(configFiles[c.Client], configFiles["json"]))
	switch {
	case c.Client == "codex" && !sh.json:
		sh.printf("[mcp_servers.bylaw]\ncommand = %s\nargs = [\"stdio\"]\nenv = { BYLAW_URL = %s, BYLAW_SEAT_KEY = %q }\n",
			strconv.Quote(program), strconv.Quote(url), key)
		return nil
	case c.Client == "vscode":
		server.Type = "stdio"
		return sh.printJSON(map[string]map[string]stdioServer{"servers": {"bylaw": server}})
	}
	return sh.printJSON(map[string]map[string]stdioServer{"mcpServers": {"bylaw": server}})
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:=-]+$`)

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
