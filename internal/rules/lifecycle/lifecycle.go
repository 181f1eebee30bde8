// Package lifecycle holds the states of each kind of item that has a workflow, and
// the transitions between them. The store refuses any other transition, the verifier
// holds records to the same tables, and docs/lifecycles.md is drawn from them.
package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Transition is one way on from some states. An empty From is the item's creation.
type Transition[S ~string] struct {
	From []S
	To   S
	// When names the event, for the diagram.
	When string
}

// Table is all the transitions of one kind of item.
type Table[S ~string] []Transition[S]

func from[S ~string](states ...S) []S { return states }

// Allows reports whether an item may go from one state to another.
func (t Table[S]) Allows(from, to string) bool {
	return slices.ContainsFunc(t, func(step Transition[S]) bool {
		return step.To == S(to) && (slices.Contains(step.From, S(from)) || from == "" && step.From == nil)
	})
}

// States lists every state.
func (t Table[S]) States() (states []string) {
	for _, step := range t {
		if !slices.Contains(states, string(step.To)) {
			states = append(states, string(step.To))
		}
	}
	return states
}

// IsFinal reports whether no transition leaves a state.
func (t Table[S]) IsFinal(state S) bool {
	return !slices.ContainsFunc(t, func(step Transition[S]) bool { return slices.Contains(step.From, state) })
}

// Diagram draws the table in Mermaid.
func (t Table[S]) Diagram() string {
	var text strings.Builder
	text.WriteString("stateDiagram-v2\n")
	for _, step := range t {
		if step.From == nil {
			fmt.Fprintf(&text, "    [*] --> %s: %s\n", step.To, step.When)
		}
		for _, state := range step.From {
			fmt.Fprintf(&text, "    %s --> %s: %s\n", state, step.To, step.When)
		}
	}
	return text.String()
}

// Snapshot starts what an activity tells its workflow of an item. All of that
// lands in the workflow's history, so it holds no agent's text and no secret.
type Snapshot[S ~string] struct {
	State S `json:"state"`
	// Done is set once the item needs its workflow no more.
	Done bool `json:"done,omitempty"`
	// Now is the database's time, which deadlines go by and Temporal's may differ from.
	Now time.Time `json:"now"`
}

// Common returns the part that the snapshots of all kinds share.
func (s Snapshot[S]) Common() Snapshot[S] { return s }

// Reached reports whether a time is set, and has come.
func (s Snapshot[S]) Reached(at time.Time) bool { return !at.IsZero() && !s.Now.Before(at) }
