package drive

import (
	"bufio"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
)

const protocolVersion = "2025-11-25"

// Args are a tool's arguments.
type Args map[string]any

// Envelope is bylaw's answer to a call.
type Envelope struct {
	Result  jsontext.Value `json:"result"`
	AuditID int64          `json:"audit_id"`
	Policy  struct {
		Class    int    `json:"class"`
		Decision string `json:"decision"`
	} `json:"policy"`
	// Error is nil unless the call was refused.
	Error *Refusal `json:"error"`
}

// Refusal says why a call or a bridge request was refused.
type Refusal struct {
	Code           string         `json:"code"`
	Reason         string         `json:"reason"`
	Hint           string         `json:"hint"`
	ProposalID     string         `json:"proposal_id"`
	DraftProposal  Args           `json:"draft_proposal"`
	OriginalResult jsontext.Value `json:"original_result"`
}

func (r *Refusal) Error() string { return r.Code + ": " + r.Reason }

// Client is a bare MCP client, which costs a benchmark little. It makes one call at a time.
type Client struct {
	// exchange sends one JSON-RPC request. Its answer is valid until the next.
	exchange func(ctx context.Context, request []byte) ([]byte, error)
	close    func() error
	lastID   int
	// input and output are a stdio server's.
	input  io.Writer
	output *bufio.Reader
}

// Close hangs up.
func (c *Client) Close() error { return c.close() }

// Request sends any MCP request and decodes its result into the value that result points to.
func (c *Client) Request(ctx context.Context, method string, params, result any) error {
	c.lastID++
	request, err := json.Marshal(struct {
		Version string `json:"jsonrpc"`
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  any    `json:"params,omitzero"`
	}{"2.0", c.lastID, method, params})
	if err != nil {
		return err
	}
	text, err := c.exchange(ctx, request)
	if err != nil {
		return err
	}
	response := struct {
		ID     int            `json:"id"`
		Result any            `json:"result"`
		Error  jsontext.Value `json:"error"`
	}{Result: result}
	if err := json.Unmarshal(text, &response); err != nil {
		return fmt.Errorf("the answer is not JSON-RPC: %w: %.200s", err, text)
	}
	if response.Error != nil || response.ID != c.lastID {
		return fmt.Errorf("request %d was answered with %.500s", c.lastID, text)
	}
	return nil
}

// Call calls a tool. A refusal is in the envelope; an error means that no tool answered.
func (c *Client) Call(ctx context.Context, tool string, args any) (Envelope, error) {
	var result struct {
		Envelope Envelope `json:"structuredContent"`
		IsError  bool     `json:"isError"`
	}
	err := c.Request(ctx, "tools/call", struct {
		Name      string `json:"name"`
		Arguments any    `json:"arguments,omitzero"`
	}{tool, args}, &result)
	if err == nil && result.IsError != (result.Envelope.Error != nil) {
		err = fmt.Errorf("isError is %t, which the envelope does not bear out", result.IsError)
	}
	if err != nil {
		return Envelope{}, fmt.Errorf("%s: %w", tool, err)
	}
	return result.Envelope, nil
}

// Do calls a tool that should succeed, and decodes its result unless result is nil.
func (c *Client) Do(ctx context.Context, tool string, args, result any) error {
	envelope, err := c.Call(ctx, tool, args)
	switch {
	case err != nil:
		return err
	case envelope.Error != nil:
		return fmt.Errorf("%s: %w", tool, envelope.Error)
	case result == nil:
		return nil
	}
	return json.Unmarshal(envelope.Result, result)
}
