// Package prompts holds the MCP prompts: each seat's standing instructions, and the scheduled routines.
package prompts

import (
	"embed"
	"strings"
)

//go:embed prompts/*.md
var files embed.FS

// Prompt is a ready instruction for an agent.
type Prompt struct {
	Name, Title, Description, Text string
}

// Seats returns one standing prompt for each seat of the default policy.
func Seats() []Prompt {
	var prompts []Prompt
	for _, seat := range []string{"integrator", "growth", "delivery", "customer", "finance", "critic"} {
		prompts = append(prompts, read(seat, "The "+seat+" seat", "Standing instructions for the agent that holds the "+seat+" seat."))
	}
	return prompts
}

// Routines returns the prompts that are run on a schedule.
func Routines() []Prompt {
	return []Prompt{
		read("heartbeat", "Heartbeat", "One round of any seat's work: answer handoffs, finish what is due, report."),
		read("daily_sweep", "Daily sweep", "The critic checks the day's claims against the evidence."),
		read("weekly_meeting", "Weekly meeting", "The integrator reviews the numbers and solves the top issues."),
		read("quarterly_rocks", "Quarterly rocks", "The integrator closes the quarter and sets the next one's priorities."),
	}
}

// All returns every prompt.
func All() []Prompt { return append(Seats(), Routines()...) }

// Text returns that of the prompt with this name, or "".
func Text(among []Prompt, name string) string {
	for _, prompt := range among {
		if prompt.Name == name {
			return prompt.Text
		}
	}
	return ""
}

func read(name, title, description string) Prompt {
	text, err := files.ReadFile("prompts/" + name + ".md")
	if err != nil {
		panic(err)
	}
	return Prompt{name, title, description, strings.TrimSpace(string(text))}
}
