package mcp_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/prompts"
)

// A client can call only what is listed to it.
func TestPromptsNameOnlyToolsThatTheirSeatIsShown(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{Policy: `hiring: {hosts: [agents.example]}`})
	runBy := map[string]string{"heartbeat": "critic", "daily_sweep": "critic", "weekly_meeting": "integrator", "quarterly_rocks": "integrator"}
	for _, prompt := range prompts.All() {
		seat, isRoutine := runBy[prompt.Name]
		if !isRoutine {
			seat = prompt.Name
		}
		if !c.View().Policy.HasSeat(seat) {
			continue // an optional seat
		}
		listed := listedTools(c, c.Token(seat))
		for _, match := range regexp.MustCompile("`([a-z_]+)`").FindAllStringSubmatch(prompt.Text, -1) {
			if c.Engine.Lookup(match[1]) != nil {
				require.Contains(t, listed, `"name":"`+match[1]+`"`, prompt.Name)
			}
		}
	}
}
