package gateway

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Surveyed is what one server offers.
type Surveyed struct {
	Server  string        `json:"server"`
	Tools   []DraftedTool `json:"tools"`
	LeftOut []string      `json:"left_out,omitempty"`
	// Notes name what in its entry has no effect.
	Notes []string `json:"notes,omitempty"`
	// Problem says why the server could not be listed, and Printed is the end of its standard error.
	Problem string `json:"problem,omitzero"`
	Printed string `json:"printed,omitzero"`
}

// DraftedTool is a tool with the class that the draft gives it, and why.
type DraftedTool struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Arguments   []string `json:"arguments"`
	Class       int      `json:"class"`
	Reason      string   `json:"reason"`
	// Writes names the arguments that give a read a place to write. A call with one is held.
	Writes []string `json:"writes,omitempty"`

	// given is the server's own name for it.
	given string
	shape *policy.Shape
}

// Survey connects to each server once and lists its tools. It calls and pins none.
func Survey(ctx context.Context, configs []Config, timeout time.Duration) []Surveyed {
	found := make([]Surveyed, len(configs))
	var all sync.WaitGroup
	for i, config := range configs {
		all.Go(func() { found[i] = survey(ctx, config, timeout) })
	}
	all.Wait()
	return found
}

func survey(ctx context.Context, config Config, timeout time.Duration) Surveyed {
	found := Surveyed{Server: config.Name, Notes: config.Notes}
	s, err := connect(ctx, config, timeout, func() {})
	if err == nil {
		listedTools, leftOut, failed := s.list(ctx, config, config.startTimeout(timeout))
		s.close()
		if failed != nil {
			err = failed
		}
		for _, o := range listedTools {
			if o.Method != protocol.MethodInitialize {
				found.Tools = append(found.Tools, draftTool(o))
			}
		}
		found.LeftOut = leftOut
	}
	if err != nil {
		found.Problem = err.Error()
		if s != nil && s.child != nil {
			found.Printed = config.redact(s.child.stderr.String())
		}
	}
	return found
}

// shortestSecret keeps values such as 1 and true from being blanked everywhere.
const shortestSecret = 6

func (c Config) redact(text string) string {
	for name, value := range c.Env {
		if len(value) >= shortestSecret {
			text = strings.ReplaceAll(text, value, "${"+name+"}")
		}
	}
	return text
}

var (
	words = regexp.MustCompile(`[A-Z]*[a-z]+|[A-Z]+`)
	// risky are words that belie a read-only hint, or that make even a read dangerous.
	risky = strings.Fields(`add append apply approve buy cancel clear close commit create delete deploy destroy drop edit
		eval exec execute insert install kill merge modify move pay post publish purge push put remove rename reset run
		send set shell sql transfer update upload write credential credentials env environment password secret secrets token`)
)

// draftTool lets a tool run at once only if its server's hint and its name agree that it just reads.
func draftTool(o *offer) DraftedTool {
	shape := policy.ReadShape(o.argumentSchema())
	tool := DraftedTool{
		Name: o.name, Description: cmp.Or(o.Description, o.Title), Arguments: slices.Sorted(maps.Keys(shape.Members)), shape: shape, given: o.Name,
		Class: govern.ProposalClass, Reason: "the server does not say that it only reads",
	}
	if o.Method != "" {
		tool.Class, tool.Reason = 0, "REVIEW: prompts, resources and completions, which by MCP only read"
		return tool
	}
	if hint := o.Annotations.ReadOnlyHint; hint == nil || !*hint {
		return tool
	}
	for _, word := range words.FindAllString(o.Name, -1) {
		word = strings.ToLower(word)
		if slices.Contains(risky, word) {
			tool.Reason = fmt.Sprintf("the server says that it only reads, but its name has %q", word)
			return tool
		}
	}
	writes := placesToWrite(&o.Definition, shape)
	if slices.ContainsFunc(writes, func(name string) bool { return shape.Members[name].Required || shape.Members[name].Preset }) {
		tool.Reason = "the server says that it only reads, but it always has a place to write"
		return tool
	}
	tool.Writes = writes
	tool.Class, tool.Reason = 0, "REVIEW: the server says that it only reads, which nobody has checked"
	return tool
}
