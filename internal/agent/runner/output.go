package runner

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strconv"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/mcp/wire"
)

// maxLine bounds the runner's memory. A longer line is passed on in pieces.
const maxLine = 16 << 20

// lineWriter passes on whole lines, so that those of several commands do not mix.
type lineWriter struct {
	print func([]byte)
	// filter, if set, returns what to print for a line.
	filter  func([]byte) []byte
	pending []byte
}

func (w *lineWriter) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		w.pending = append(w.pending, line...)
		if bytes.HasSuffix(line, []byte("\n")) || len(w.pending) >= maxLine {
			w.flush()
		}
	}
	return len(text), nil
}

func (w *lineWriter) flush() {
	line := w.pending
	if len(line) == 0 {
		return
	}
	if !bytes.HasSuffix(line, []byte("\n")) {
		line = append(line, '\n')
	}
	if w.filter != nil {
		line = w.filter(line)
	}
	w.print(line)
	w.pending = w.pending[:0]
}

// quote shows a model's words so that they cannot pass for the runner's, or steer the terminal.
func quote(seat, said string) []byte { return []byte(printable.Block("  "+seat+" | ", said)) }

// event has the members that tell of cost, and of a model's last words, in every form that is read.
type event struct {
	Type string `json:"type"`

	// Any command's own line, which has no type.
	CostUSD jsontext.Value `json:"cost_usd"`
	Tokens  float64        `json:"tokens"`

	// Claude Code's "result", whose figures are those of the whole session so far.
	TotalCostUSD float64 `json:"total_cost_usd"`
	ModelUsage   map[string]struct {
		Input      float64 `json:"inputTokens"`
		Output     float64 `json:"outputTokens"`
		CacheRead  float64 `json:"cacheReadInputTokens"`
		CacheWrite float64 `json:"cacheCreationInputTokens"`
	} `json:"modelUsage"`
	Result string   `json:"result"`
	Errors []string `json:"errors"`

	// Codex's "turn.completed", whose input includes what was cached, and its other events.
	Usage struct {
		Input  float64 `json:"input_tokens"`
		Output float64 `json:"output_tokens"`
	} `json:"usage"`
	Item struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"item"`
	Message jsontext.Value `json:"message"`
}

type cost struct{ usd, tokens float64 }

// costReader adds up what a command's output says that it has cost.
type costReader struct{ added, session cost }

// read takes one line, and returns what a person would want to see of it.
func (c *costReader) read(line []byte) (said string) {
	text := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	events := []jsontext.Value{text}
	// With --verbose, Claude Code prints all its events as one array.
	if bytes.HasPrefix(text, []byte("[")) && json.Unmarshal(text, &events, jsontext.AllowInvalidUTF8(true)) != nil || !bytes.ContainsRune(text, '{') {
		return string(text)
	}
	for _, value := range events {
		var e event
		if json.Unmarshal(value, &e, jsontext.AllowInvalidUTF8(true)) == nil {
			said += c.take(e)
		}
	}
	return said
}

func (c *costReader) take(e event) (said string) {
	switch e.Type {
	case "":
		if usd, err := strconv.ParseFloat(strings.Trim(string(e.CostUSD), `"`), 64); err == nil && usd > 0 {
			c.added.usd += usd
		}
		c.added.tokens += max(e.Tokens, 0)
	case "result":
		c.session = cost{usd: max(e.TotalCostUSD, 0)}
		for _, used := range e.ModelUsage {
			c.session.tokens += max(used.Input+used.Output+used.CacheRead+used.CacheWrite, 0)
		}
		return e.Result + strings.Join(e.Errors, "\n")
	case "turn.completed":
		c.added.tokens += max(e.Usage.Input+e.Usage.Output, 0)
	case "item.completed":
		if e.Item.Type == "agent_message" {
			return e.Item.Text
		}
	case "error":
		_ = json.Unmarshal(e.Message, &said) // Claude Code's events have an object of that name
	}
	return said
}

// total returns the cost as a decimal, or "" if none was reported.
func (c *costReader) total() (usd string, tokens int64) {
	if sum := min(c.added.usd+c.session.usd, wire.MaxRunCostUSD); sum > 0 {
		usd = strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(sum, 'f', 6, 64), "0"), ".")
	}
	return usd, int64(min(c.added.tokens+c.session.tokens, wire.MaxRunTokens))
}
