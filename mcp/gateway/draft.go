package gateway

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

const draftHead = `# A draft for a person to review. Nothing applies until it is given to
# ` + "`bylaw up --policy` at founding, or passed with `bylaw policy propose`" + `.
# Class 0 runs at once, Class 1 also tells the board, and Class 2 waits for it.
# What follows | is the server's own words. To allow a tool inside one folder only:
#   {seats: [all], class: 0, facts: [path], raise: [{when: '!under(facts.path, "/the/folder")', class: 2}]}
`

// shownDescription bounds, in characters, what the draft quotes of a tool.
const shownDescription = 60

// Draft returns policy rules for the tools, as YAML with a line for each, grouped by the reason for their class.
func Draft(servers []Surveyed) string {
	var rules strings.Builder
	comment := func(format string, values ...any) {
		rules.WriteString("  # " + printable.Line(fmt.Sprintf(format, values...)) + "\n")
	}
	opening := "tools: {}\n"
	for _, server := range servers {
		rules.WriteString("\n")
		comment("Server %s; tools: %d", server.Server, len(server.Tools))
		if server.Problem != "" {
			comment("It could not be listed: %s", server.Problem)
		}
		for _, line := range slices.Concat(server.Notes, server.LeftOut) {
			comment("%s", line)
		}
		tools := slices.Clone(server.Tools)
		slices.SortStableFunc(tools, func(a, b DraftedTool) int { return strings.Compare(a.Reason, b.Reason) })
		for i, tool := range tools {
			if i == 0 || tool.Reason != tools[i-1].Reason {
				comment("%s:", tool.Reason)
			}
			opening = "tools:\n"
			fmt.Fprintf(&rules, "  %s: {seats: [%s], class: %d%s} # | %s\n", tool.Name, policy.AllSeats, tool.Class, writeRule(tool.Writes), printable.Line(tool.summary()))
		}
	}
	return draftHead + opening + rules.String()
}

// summary is the start of what the server says of a tool, after its own name for it if bylaw's differs.
func (t DraftedTool) summary() string {
	text, _, _ := strings.Cut(strings.Join(strings.Fields(t.Description), " "), ". ")
	if letters := []rune(text); len(letters) > shownDescription {
		text = string(letters[:shownDescription]) + "…"
	}
	if !strings.HasSuffix(t.Name, separator+t.given) && !strings.HasSuffix(t.Name, promptPrefix+t.given) {
		text = fmt.Sprintf("%.200s: %s", t.given, text)
	}
	return text
}

// WithoutRules returns the servers with only the tools that a policy has no rule for.
func WithoutRules(servers []Surveyed, inForce *policy.Policy) []Surveyed {
	servers = slices.Clone(servers)
	for i := range servers {
		servers[i].Tools = slices.DeleteFunc(slices.Clone(servers[i].Tools), func(tool DraftedTool) bool {
			_, hasRule := inForce.RuleFor(tool.Name)
			return hasRule
		})
	}
	return servers
}
