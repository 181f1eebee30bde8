// Package sample loads a small made-up company, by the same calls that agents make.
package sample

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
)

// ErrHasData means that the company is in use, and the sample would mix with its data.
var ErrHasData = errors.New("this company already has data, so the sample was not loaded: seed a new --data folder")

// Caller makes one call as a seat.
type Caller func(ctx context.Context, seat, tool string, arguments []byte) govern.Answer

// Item is one thing that was loaded, or proposed.
type Item struct {
	Seat  string `json:"seat"`
	Tool  string `json:"tool"`
	Title string `json:"title"`
	ID    string `json:"id"`
	// Proposed is set if ID is that of a proposal which waits for the board.
	Proposed bool `json:"proposed"`
}

type object = map[string]any

type step struct {
	seat, tool, title string
	arguments         object
}

// Load makes the sample's calls. What needs the board is left as a proposal.
func Load(ctx context.Context, call Caller) ([]Item, error) {
	if err := requireEmpty(ctx, call); err != nil {
		return nil, err
	}
	var items []Item
	for i, s := range steps(time.Now()) {
		item, err := s.run(ctx, call, fmt.Sprintf("sample-%d", i))
		if err != nil {
			return items, fmt.Errorf("%s by %s: %w", s.tool, s.seat, err)
		}
		items = append(items, item)
	}
	return items, nil
}

func requireEmpty(ctx context.Context, call Caller) error {
	// Whatever else a company can hold needs one of these first.
	for _, tool := range []string{
		"issue_list", "todo_list", "rock_list", "scorecard_get", "handoff_list", "counterparty_list",
		"budget_list", "skill_list", "proposal_list", "vto_get",
	} {
		var found struct {
			Items   []jsontext.Value `json:"items"`
			Version int              `json:"version"`
		}
		if err := decode(call(ctx, "integrator", tool, nil), &found); err != nil {
			return fmt.Errorf("%s: %w", tool, err)
		}
		if len(found.Items)+found.Version > 0 {
			return ErrHasData
		}
	}
	return nil
}

func (s step) run(ctx context.Context, call Caller, key string) (Item, error) {
	send := func(tool string, arguments object) govern.Answer {
		arguments["idempotency_key"] = key
		text, _ := json.Marshal(arguments) // the sample's own values always encode
		return call(ctx, s.seat, tool, text)
	}
	item := Item{Seat: s.seat, Tool: s.tool, Title: s.title}
	answer := send(s.tool, s.arguments)
	item.Proposed = answer.Refusal != nil && answer.Refusal.DraftProposal != nil
	if item.Proposed {
		answer = send("proposal_create", object{
			"tool": s.tool, "arguments": answer.Refusal.DraftProposal.Arguments, "title": s.title, "rationale": "Part of the sample company.",
		})
	}
	var created struct {
		ID string `json:"id"`
	}
	err := decode(answer, &created)
	item.ID = created.ID
	return item, err
}

func decode(answer govern.Answer, result any) error {
	if err := answer.Err(); err != nil {
		return err
	}
	return json.Unmarshal(answer.Result, result)
}
