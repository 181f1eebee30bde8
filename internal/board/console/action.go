package console

import (
	"strings"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
)

// action is a button that asks, signs and sends. The script reads it as JSON, and
// shows its words as text.
type action struct {
	// Name is the button's id, Label its text, and Style its class.
	Name  string `json:"-"`
	Label string `json:"-"`
	Style string `json:"-"`

	Question string `json:"question"`
	Detail   string `json:"detail"`
	Done     string `json:"done"`
	// Warning is what the signer should weigh first.
	Warning string `json:"warning,omitzero"`
	// Command does the same from a terminal.
	Command string `json:"command,omitzero"`
	// Field, if set, is a member of the body that the signer types in.
	Field *field `json:"field,omitzero"`
	// NewRecoveryKey has the signer save a new key first, whose address goes in the body.
	NewRecoveryKey bool `json:"newRecoveryKey,omitzero"`
	// Offers, if set, are the standing approvals of which the signer picks one.
	Offers []offer `json:"offers,omitempty"`
	// Batch puts the proposals that are ticked on the page in the body.
	Batch bool `json:"batch,omitzero"`
	// ThenApprove leads to the proposal that the request files, and asks for the signer's vote there.
	ThenApprove bool `json:"thenApprove,omitzero"`
	// DueFrom, if set, is the earliest date that the signer can pick for the body's due_at.
	DueFrom string `json:"dueFrom,omitzero"`

	// Path is the bridge's route.
	Path string `json:"path"`
	Body any    `json:"body"`
}

type field struct {
	Name     string `json:"name"`
	Label    string `json:"label"`
	Required bool   `json:"required"`
	// MaxLength, if set, makes it a text area of that size, where a reason has one short line.
	MaxLength int `json:"maxLength,omitzero"`
}

var reasonField = &field{Name: "reason", Label: "Reason, for the record (optional)"}

func pauseSwitch(company govern.Company) action {
	if company.Paused {
		var why strings.Builder
		for _, pauser := range company.PausedBy {
			why.WriteString(pauser.Words().String() + "\n")
		}
		return action{
			Name: "pause", Label: "Resume", Question: "Resume the company?", Done: "The company is running.",
			Warning: why.String(),
			Detail:  "Agents can make changes again, and what was approved or queued during the pause goes ahead.",
			Command: "resume", Path: new(board.Board).PauseOrder().Route, Body: board.PauseInput{},
		}
	}
	return action{
		Name: "pause", Label: "Pause", Question: "Pause the company?", Done: "The company is paused.",
		Detail:  "Agents can change nothing, and payments, posts and approved proposals wait. Any member can resume.",
		Command: "pause", Field: reasonField, Path: new(board.Board).PauseOrder().Route, Body: board.PauseInput{Paused: true},
	}
}

func objectAction(id string) action {
	return action{
		Name: "object", Label: "Object", Style: "danger", Question: "Stop this payment?", Done: "The payment is stopped.",
		Detail:  "One member’s objection is enough. No money moves, and the amount goes back to its budget.",
		Command: "object " + id, Field: reasonField, Path: new(payments.Treasury).ObjectOrder().Path(id), Body: payments.ObjectInput{},
	}
}

func resolveActions(id string) []action {
	path := new(board.Board).ResolveOrder().Path(id)
	return []action{
		{Name: "resolve-done", Label: "It happened", Question: "Record that it happened?", Done: "Resolved as done.",
			Detail:  "Do this only once you have seen it in the other system. It cannot be undone.",
			Command: "resolve " + id + " done", Path: path, Body: board.ResolveInput{Outcome: "done"}},
		{Name: "resolve-failed", Label: "It did not happen", Question: "Record that it did not happen?", Done: "Resolved as failed.",
			Detail:  "Any money that it reserved is freed, and an agent may try again. It cannot be undone.",
			Command: "resolve " + id + " failed", Path: path, Body: board.ResolveInput{Outcome: "failed"}},
	}
}
