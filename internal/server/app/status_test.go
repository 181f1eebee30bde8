package app_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/apptest"
)

// notes returns what status says on a topic, a line each, with ! before what needs a look.
func notes(c *apptest.Company, topic string) string {
	status, err := c.Status(c.T.Context())
	require.NoError(c.T, err)
	var lines []string
	for _, note := range status.Notes {
		if note.Topic == topic {
			lines = append(lines, map[bool]string{true: "! "}[note.Attention]+note.Text)
		}
	}
	return strings.Join(lines, "\n")
}

func TestStatusSaysWhatWaitsAndWhatToDo(t *testing.T) {
	c := apptest.New(t, apptest.Options{})
	for _, topic := range []string{"approved", "unknown", "clock"} {
		require.Empty(t, notes(c, topic))
	}
	var first string
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		proposal := c.Propose("integrator", "skill_publish", apptest.Args{"name": name, "description": "How we release.", "body": "Tag it."})
		for _, member := range apptest.Members[:2] {
			if c.Proposal(proposal.ID).State == "pending" {
				require.NoError(t, c.Vote(member, proposal, "approve").Err())
			}
		}
		first = cmp.Or(first, proposal.ID)
	}
	require.Regexp(t, `^approved calls that wait: 5 \(`+first+`, \S+, \S+ and 2 more\); .*see that a worker runs`, notes(c, "approved"))
	c.Advance(11 * time.Minute)
	require.Regexp(t, `! items that are over 10 minutes overdue: 5 \(`+first, notes(c, "workflows"))
	c.SetPaused(true)
	require.Regexp(t, `^! approved calls that wait: 5 .*bylaw board resume`, notes(c, "approved"))

	require.Regexp(t, `^! the database's clock and this machine's are \S+ apart`, notes(c, "clock"))
	c.Advance(-11 * time.Minute)
	require.Contains(t, notes(c, "clock"), "behind the last record")
}

func TestStatusEstimatesTheDaysLeftOnTheDisk(t *testing.T) {
	c := apptest.New(t, apptest.Options{})
	require.Contains(t, notes(c, "database"), "cannot see its disk")
	c.PostgresDir = t.TempDir()
	require.NotContains(t, notes(c, "disk"), "days left", "a first day says too little")

	c.Advance(4 * 24 * time.Hour)
	status, err := c.Status(t.Context())
	require.NoError(t, err)
	require.InEpsilon(t, status.Database.Bytes/4, status.Database.BytesPerDay, 0.01)
	require.InEpsilon(t, status.Disk.Free/status.Database.BytesPerDay, *status.Disk.DaysLeft, 0.2)

	c.Advance(4 * 24 * time.Hour)
	require.NotContains(t, notes(c, "disk"), "days left", "nothing was recorded for a week")
}
