package cli

import (
	"cmp"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/mcp/clientconfig"
)

type connectCommand struct {
	Seat    string `help:"The seat that the agent holds."`
	Client  string `default:"json" enum:"${clients}" help:"Whose config it is: ${enum}."`
	Name    string `help:"A name to revoke the credential by (default: one made of the seat and client)."`
	Tools   string `default:"all" enum:"all,upstream" help:"Which tools the agent sees: all that its seat may use, or only its upstream servers'."`
	Hooks   bool   `help:"Also govern the client's own tools, such as its shell."`
	Managed bool   `help:"With --hooks, print them as an administrator's settings, which a user or an agent cannot remove."`
	Write   bool   `help:"Change the client's own files, and move its servers behind bylaw."`
	Project bool   `help:"With --write, also move the servers in this folder's shared config, such as .mcp.json."`
	Runner  bool   `help:"Print keys for 'run' under another user or machine: for all seats, or those in --seat."`
	Undo    bool   `help:"Take back what --write did, and revoke its credential."`
}

func clientNames() string {
	var names []string
	for _, client := range clientconfig.Clients {
		names = append(names, client.Name)
	}
	return strings.Join(names, ",")
}

func (c *connectCommand) Run(sh *shell) error {
	dir, err := os.UserHomeDir()
	home := clientconfig.Home{Dir: cmp.Or(dir, "~"), Getenv: os.Getenv}
	client := clientconfig.Named(c.Client).AsInstalled(home)
	switch {
	case c.Runner:
		return c.printForRunner(sh)
	case c.Managed && (!c.Hooks || c.Undo):
		return usageError("--managed goes with --hooks")
	case c.Hooks && !client.HasHooks():
		return usageError("--hooks needs --client claude-code, codex, gemini, cursor or opencode")
	case c.Managed && c.Seat == "" && !c.Write:
		return c.printManaged(sh, client)
	case c.Seat == "" && !c.Undo:
		return usageError("missing flags: --seat=STRING; see `bylaw connect --help`")
	case c.Write && c.Undo:
		return usageError("give --write or --undo, not both")
	case c.Project && !c.Write:
		return usageError("--project goes with --write")
	case !c.Write && !c.Undo:
		return c.print(sh, client, home)
	case client == clientconfig.Generic:
		return usageError("name the client whose files to change, with --client")
	case err != nil:
		return err
	}
	data, err := sh.dataDir()
	if err != nil {
		return err
	}
	setup, err := clientconfig.OpenSetup(client, home, data)
	if err != nil {
		return err
	}
	if c.Undo {
		return undoConnect(sh, setup)
	}
	return c.write(sh, setup, home)
}

// link returns all that the client needs but a credential.
func (c *connectCommand) link(sh *shell, client *clientconfig.Client) (link clientconfig.Link, err error) {
	if link.Program, err = os.Executable(); err != nil {
		return link, err
	}
	// `go run` builds into a folder that will not last.
	if strings.Contains(link.Program, "go-build") {
		link.Program = "bylaw"
		sh.notef("The config needs bylaw on the client's PATH: run `go install ./cmd/bylaw`.\n")
	} else if small, err := exec.LookPath(filepath.Join(filepath.Dir(link.Program), "bylaw-agent")); err == nil {
		link.Program = small // it starts faster and takes less memory
	}
	toolsets := ""
	if c.Tools == govern.ToolsetUpstream {
		toolsets = c.Tools
	}
	link.URL, err = client.URL(sh.stableServiceURL(), toolsets)
	return link, err
}

func (c *connectCommand) newCredential(sh *shell, a *app.App) (*tokens.Credential, string, error) {
	name := cmp.Or(c.Name, strings.TrimSuffix(c.Seat+"-"+c.Client, "-json")+"-"+strings.ToLower(rand.Text()[:4]))
	return tokens.Connect(sh.ctx, a.Engine, c.Seat, name)
}

func (c *connectCommand) print(sh *shell, client *clientconfig.Client, home clientconfig.Home) error {
	link, err := c.link(sh, client)
	if err != nil {
		return err
	}
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	credential, key, err := c.newCredential(sh, a)
	if err != nil {
		return err
	}
	link.Key = key
	settings := client.Settings(home, link)
	hooks, err := c.hookSettings(client, home, link)
	if err != nil {
		return err
	}
	if c.Hooks && sh.json {
		return printSettings(sh, slices.Concat(settings, hooks))
	}
	if err := printEntry(sh, client, link, settings[0]); err != nil {
		return err
	}
	for _, setting := range settings[1:] {
		if setting.Optional {
			continue
		}
		text, err := clientconfig.Snippet(setting.File, setting)
		if err != nil {
			return err
		}
		sh.notef("\nAdd this to %s:\n\n%s", setting.File, text)
	}
	if err := printSettings(sh, hooks); err != nil {
		return err
	}
	adviseOnPrompt(sh, client)
	c.adviseOnManaged(sh)
	if client != clientconfig.Generic {
		sh.notef("\nWith --write, bylaw changes these files itself, and takes over the client's servers.\n")
	}
	sh.notef("\nThe credential is shown only now. It lasts until `bylaw token revoke %s`.\n", shellQuote(credential.Name))
	return nil
}

func printEntry(sh *shell, client *clientconfig.Client, link clientconfig.Link, entry clientconfig.Setting) error {
	if client.Name == "claude-code" && !sh.json {
		sh.printf("claude mcp add bylaw --scope user -e %s -e BYLAW_SEAT_KEY=%s -- %s stdio\n", shellQuote("BYLAW_URL="+link.URL), link.Key, shellQuote(link.Program))
		return nil
	}
	sh.notef("Add this to %s:\n\n", cmp.Or(entry.File, "your MCP client's config"))
	if sh.json && filepath.Ext(entry.File) == ".toml" {
		entry.File, entry.Path = "", []string{"mcpServers", clientconfig.EntryName}
	}
	text, err := clientconfig.Snippet(entry.File, entry)
	sh.printf("%s", text)
	return err
}

func adviseOnPrompt(sh *shell, client *clientconfig.Client) {
	if client.Advice != "" {
		sh.notef("\n%s may also ask before each call. %s\n", client.Title, client.Advice)
	}
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:=-]+$`)

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
