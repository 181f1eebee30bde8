package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

// governed starts the names that the upstream server's tools have behind the gateway.
const governed = "bench__"

// megabyte is a text that does not compress, with some characters that JSON must escape.
var megabyte = sync.OnceValue(func() string {
	var text strings.Builder
	for text.Len() < 1e6 {
		fmt.Fprintf(&text, "%s é %q %s\n", rand.Text(), rand.Text(), rand.Text())
	}
	return text.String()
})

// upstreamCommand serves tools that do next to nothing, as baselineCommand serves its own.
type upstreamCommand struct {
	Port int `help:"Its port on loopback (default: any)."`
}

func (c *upstreamCommand) Run() error {
	tools := server.NewMCPServer("upstream", "1")
	add := func(name, description string, answer func(mcp.CallToolRequest) string) {
		tools.AddTool(mcp.NewTool(name, mcp.WithDescription(description)), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText(answer(call)), nil
		})
	}
	done := func(mcp.CallToolRequest) string { return "done" }
	add("nothing", "Does nothing.", done)
	add("held", "Does nothing, once the board approves.", done)
	add("count", "Counts the bytes of a text.", func(call mcp.CallToolRequest) string { return strconv.Itoa(len(call.GetString("text", ""))) })
	add("fill", "Returns a megabyte.", func(mcp.CallToolRequest) string { return megabyte() })
	add("lose", "Hangs up, so that its outcome is unknown.", func(mcp.CallToolRequest) string { panic(http.ErrAbortHandler) })
	add("changing", "Is described anew by revise.", done)
	add("revise", "Changes the definition of changing.", func(call mcp.CallToolRequest) string {
		add("changing", "Was revised as "+rand.Text(), done)
		return done(call)
	})
	return serveUntilHangUp(tools, c.Port)
}

// upstream is a running upstreamCommand.
type upstream struct {
	url string
	// config is a file for --upstreams.
	config string
}

func (b *bench) serveUpstream(ctx context.Context) (u upstream, err error) {
	if u.url, err = b.serve(ctx, "upstream"); err != nil {
		return u, err
	}
	dir, err := b.tempDir()
	if err != nil {
		return u, err
	}
	u.config = filepath.Join(dir, "mcp.json")
	return u, os.WriteFile(u.config, fmt.Appendf(nil, `{"mcpServers": {"bench": {"url": %q}}}`, u.url), 0o600)
}

// callUpstream returns the text of an upstream tool's result. Behind the gateway, the call must have been recorded.
func callUpstream(ctx context.Context, c *drive.Client, tool string, arguments args) (string, error) {
	var result struct {
		IsError bool `json:"isError"`
		Content [1]struct {
			Text string `json:"text"`
		} `json:"content"`
		Meta struct {
			AuditID int64 `json:"audit_id"`
		} `json:"_meta"`
	}
	err := c.Request(ctx, "tools/call", struct {
		Name      string `json:"name"`
		Arguments args   `json:"arguments,omitzero"`
	}{tool, arguments}, &result)
	if err == nil && (result.IsError || result.Meta.AuditID == 0 && strings.HasPrefix(tool, governed)) {
		err = fmt.Errorf("%s gave no recorded result: %.500s", tool, result.Content[0].Text)
	}
	return result.Content[0].Text, err
}

var callNothing = callEmpty(governed + "nothing")

// callEmpty calls the tool that does nothing, by the name that a gateway has given it.
func callEmpty(name string) func(context.Context, *drive.Client) error {
	return func(ctx context.Context, c *drive.Client) error {
		text, err := callUpstream(ctx, c, name, nil)
		if err == nil && text != "done" {
			err = fmt.Errorf("%s answered %.100q", name, text)
		}
		return err
	}
}

// payloads each move a megabyte one way, and check that all of it arrived. prefix is governed, or empty for a direct call.
var payloads = []struct {
	name string
	call func(ctx context.Context, c *drive.Client, prefix string) error
}{
	{"an upstream tool's input", func(ctx context.Context, c *drive.Client, prefix string) error {
		count, err := callUpstream(ctx, c, prefix+"count", args{"text": megabyte()})
		if err == nil && count != strconv.Itoa(len(megabyte())) {
			err = fmt.Errorf("%s bytes of the input arrived", count)
		}
		return err
	}},
	{"an upstream tool's result", func(ctx context.Context, c *drive.Client, prefix string) error {
		text, err := callUpstream(ctx, c, prefix+"fill", nil)
		if err == nil && len(text) != len(megabyte()) {
			err = fmt.Errorf("%d bytes of the result arrived", len(text))
		}
		return err
	}},
}
