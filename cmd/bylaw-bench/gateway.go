package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/bylaw/bylaw/internal/drive"
)

func init() { register("gateway", benchGateway) }

// emptyCommand serves a tool that does nothing, as baselineCommand serves its own.
type emptyCommand struct{}

func (*emptyCommand) Run() error {
	tools := server.NewMCPServer("empty", "1")
	tools.AddTool(mcp.NewTool("nothing"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("done"), nil
	})
	return serveUntilHangUp(tools)
}

func callUpstream(ctx context.Context, c *drive.Client) error {
	var result struct {
		IsError bool `json:"isError"`
		Meta    struct {
			AuditID int64 `json:"audit_id"`
		} `json:"_meta"`
	}
	err := c.Request(ctx, "tools/call", struct {
		Name string `json:"name"`
	}{"empty__nothing"}, &result)
	if err == nil && (result.IsError || result.Meta.AuditID == 0) {
		err = errors.New("the upstream tool gave no recorded result")
	}
	return err
}

// benchGateway measures a call of an empty upstream tool over HTTP, with a record on disk before it and another after.
func benchGateway(ctx context.Context, b *bench) error {
	url, err := b.serve(ctx, "empty")
	if err != nil {
		return err
	}
	dir, err := b.tempDir()
	if err != nil {
		return err
	}
	config := filepath.Join(dir, "mcp.json")
	if err := os.WriteFile(config, fmt.Appendf(nil, `{"mcpServers": {"empty": {"url": %q}}}`, url), 0o600); err != nil {
		return err
	}
	c, err := b.up(ctx, setup{policy: `tools: {empty__nothing: {seats: [all], class: 0}}`, args: []string{"--upstreams", config}})
	if err != nil {
		return err
	}
	baseline, err := c.baseline(ctx)
	if err != nil {
		return err
	}
	overHTTP, err := c.overHTTP(ctx, "delivery")
	if err != nil {
		return err
	}

	one, err := b.measure(ctx, 1, baseline, overHTTP.each(callUpstream))
	if err != nil {
		return err
	}
	b.compareLoads("HTTP, 1 caller", one[1], one[0], noTarget, noTarget)
	many, err := b.measure(ctx, 64, baseline, overHTTP.each(callUpstream))
	if err != nil {
		return err
	}
	b.compareLoads("HTTP, 64 callers", many[1], many[0], atLeast(4), noTarget)
	return nil
}
