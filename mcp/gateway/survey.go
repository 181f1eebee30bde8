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

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// Surveyed is what one server offers.
type Surveyed struct {
	Server  string        `json:"server"`
	Tools   []DraftedTool `json:"tools"`
	LeftOut []string      `json:"left_out,omitempty"`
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
	found := Surveyed{Server: config.Name}
	s, err := connect(ctx, config, timeout, func() {})
	if err == nil {
		listedTools, leftOut, failed := s.list(ctx, config.Name, timeout)
		s.close()
		if failed != nil {
			err = failed
		}
		for _, o := range listedTools {
			found.Tools = append(found.Tools, draftTool(o))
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
	shape := policy.ReadShape(o.InputSchema)
	tool := DraftedTool{
		Name: o.name, Description: cmp.Or(o.Description, o.Title), Arguments: slices.Sorted(maps.Keys(shape.Members)), shape: shape,
		Class: govern.ProposalClass, Reason: "the server does not say that it only reads",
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

const draftHead = `# A draft for a person to review. Nothing applies until it is given to
# ` + "`bylaw up --policy` at founding, or passed with `bylaw policy propose`" + `.
# Class 0 runs at once, Class 1 also tells the board, and Class 2 waits for it.
# Lines marked | are the servers' own words.
`

const folderExample = `  # To allow it inside one folder only, use these in place of class:
  #   class: 0
  #   facts: [path]
  #   raise: [{when: '!under(facts.path, "/the/folder")', class: 2}]
`

// shownDescription bounds, in characters, what the draft quotes of a tool.
const shownDescription = 200

// Draft returns policy rules for the tools, as YAML with comments.
func Draft(servers []Surveyed) string {
	var rules strings.Builder
	comment := func(format string, values ...any) {
		rules.WriteString("  # " + printable.Line(fmt.Sprintf(format, values...)) + "\n")
	}
	opening := "tools: {}\n"
	for _, server := range servers {
		rules.WriteString("\n")
		if comment("Server %s; tools: %d", server.Server, len(server.Tools)); server.Problem != "" {
			comment("It could not be listed: %s", server.Problem)
		}
		for _, line := range server.LeftOut {
			comment("%s", line)
		}
		for _, tool := range server.Tools {
			opening = "tools:\n"
			rules.WriteString("\n")
			comment("| %.*s", shownDescription, strings.Join(strings.Fields(tool.Description), " "))
			if len(tool.Arguments) > 0 {
				comment("| Arguments: %.*s", shownDescription, strings.Join(tool.Arguments, ", "))
			}
			fmt.Fprintf(&rules, "  %q:\n    seats: [%s]\n    class: %d # %s\n", tool.Name, policy.AllSeats, tool.Class, tool.Reason)
			if len(tool.Writes) > 0 {
				rules.WriteString(writeRule(tool.Writes))
			}
			if tool.Class > 0 && slices.Contains(tool.Arguments, "path") {
				rules.WriteString(folderExample)
			}
		}
	}
	return draftHead + opening + rules.String()
}
