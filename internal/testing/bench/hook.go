package bench

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

func init() { register("hook", benchHook) }

// hookEvent is Claude Code's, for an ordinary command in a folder.
func hookEvent(name, folder string) []byte {
	event, _ := json.Marshal(args{ // it has only text
		"hook_event_name": name, "session_id": "bench", "tool_use_id": "bench", "cwd": folder,
		"tool_name": "Bash", "tool_input": args{"command": "git status --short && go test ./... 2>&1 | tail -20"},
	})
	return event
}

// passHook runs a hook from start to exit, and fails unless it says nothing, which is a pass.
func passHook(ctx context.Context, program drive.Program, event []byte, args ...string) error {
	hook := program.Command(ctx, args...)
	hook.Stdin = bytes.NewReader(event)
	if output, err := hook.CombinedOutput(); err != nil || len(output) > 0 {
		return fmt.Errorf("%s did not pass an ordinary command (%v): %s", program.Path, err, output) //nolint:errorlint // it may be nil
	}
	return nil
}

// benchHook times bylaw-agent's hook, with its record on disk, beside a peer's on the same event.
func benchHook(ctx context.Context, b *bench) error {
	c, err := b.up(ctx, setup{})
	if err != nil {
		return err
	}
	config, err := c.Output(ctx, "connect", "--seat", "delivery")
	if err != nil {
		return err
	}
	project, err := b.tempDir()
	if err != nil {
		return err
	}
	agent := c.with("BYLAW_URL="+c.MCPURL, "BYLAW_SEAT_KEY="+regexp.MustCompile(`bylaw_key_\w+`).FindString(config), "HOME="+c.Dir, "CLAUDE_PROJECT_DIR="+project)
	agent.Dir = project
	event := hookEvent("PreToolUse", project)
	hook := func(path string, args ...string) workload {
		program := agent
		program.Path = path
		return func() (operation, error) {
			return func(ctx context.Context) error { return passHook(ctx, program, event, args...) }, nil
		}
	}
	hooks := []workload{hook(filepath.Join(filepath.Dir(b.binary), "bylaw-agent"), "hook", "--client", "claude-code")}
	if peer := strings.Fields(b.peerHook); len(peer) > 0 {
		hooks = append(hooks, hook(peer[0], peer[1:]...))
	}
	samples, err := b.measure(ctx, 1, hooks...)
	if err != nil {
		return err
	}
	b.report("a passing hook, start to exit: p50", "ms", samples[0].percentile(50), atMost(10))
	b.report("a passing hook, start to exit: p99", "ms", samples[0].percentile(99), noTarget)
	if len(samples) > 1 {
		b.compare("against the peer's hook: p50", "ms", samples[0].percentile(50), samples[1].percentile(50), atMost(0.2))
	}
	return nil
}
