package prompts

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

func TestTheManualHasEachPromptWordForWord(t *testing.T) {
	page, err := os.ReadFile("../../docs/cadence.md")
	require.NoError(t, err)
	for _, prompt := range All() {
		require.Contains(t, string(page), "### `"+prompt.Name+"`\n\n```text\n"+prompt.Text+"\n```")
	}
}

func TestPromptsNameOnlyToolsThatTheirSeatMayCall(t *testing.T) {
	runBy := map[string]string{"heartbeat": "critic", "daily_sweep": "critic", "weekly_meeting": "integrator", "quarterly_rocks": "integrator"}
	notTools := []string{"idempotency_key", "draft_proposal", "deliverable_refs", "acceptance_criteria", "source_ref", "off_track", "signed_text"}
	for _, prompt := range Seats() {
		runBy[prompt.Name] = prompt.Name
	}
	require.Len(t, Seats(), len(policy.Default().Seats))
	for _, prompt := range All() {
		for _, match := range regexp.MustCompile("`([a-z]+_[a-z_]+)`").FindAllStringSubmatch(prompt.Text, -1) {
			if tool := match[1]; !slices.Contains(notTools, tool) {
				require.Contains(t, policy.Default().Tools, tool, prompt.Name)
				require.True(t, policy.Default().Permits(runBy[prompt.Name], tool), "%s names %s", prompt.Name, tool)
			}
		}
	}
}
