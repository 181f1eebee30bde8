package verify_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/verify"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

func TestForgedPinsAreCaught(t *testing.T) {
	const tool, unsigned, unaccepted, mismatch = "files__write", "without a member's signature", "before a member had accepted it", "another definition or server"
	versions := map[string]authority.ToolVersion{
		"bare": {Definition: "d"}, "here": {Definition: "d", Server: "s1"}, "there": {Definition: "d", Server: "s2"}, "other": {Definition: "e", Server: "s1"},
	}
	for moves, want := range map[string]string{
		"pinned:bare run:bare":                                              "",
		"pinned:bare bound:here listed run:bare run:here":                   "",
		"listed appeared:here accept:here run:here":                         "",
		"pinned:here listed changed:there accept:there run:there":           "",
		"listed pinned:here":                                                unsigned,
		"listed run:here":                                                   unaccepted,
		"listed appeared:here run:here":                                     unaccepted,
		"listed appeared:here restored:here":                                unsigned,
		"listed appeared:here accepted:here":                                unsigned,
		"pinned:here bound:there":                                           unsigned,
		"pinned:bare bound:other":                                           unsigned,
		"pinned:here listed changed:there restored:there":                   unsigned,
		"pinned:here listed changed:there accept-definition:there":          unsigned,
		"pinned:here listed changed:there accept:there run:here":            mismatch,
		"pinned:bare bound:here listed changed:there accept:there run:bare": mismatch,
	} {
		c := verifytest.Found("chair")
		for move := range strings.FieldsSeq(moves) {
			event, name, _ := strings.Cut(move, ":")
			version, step := versions[name], verifytest.Step(authority.System("gateway"), event)
			seen := authority.ToolDefinition{Tool: tool, Digest: version.Sum(), Event: event}
			subject := version.BareSubject()
			if version.Server != "" {
				seen.ToolVersion, subject = version, version.Subject("npx")
			}
			switch event {
			case "listed":
				c.Write(step, authority.ServerListed{Server: "files"})
			case "run":
				terms := c.Propose("growth", tool, 2, subject)
				c.Vote(terms, authority.Approve, c.Board[0])
				c.Write(verifytest.Approved(terms))
			case "accept", "accept-definition":
				signed := map[string]string{"accept": version.Sum(), "accept-definition": version.Definition}[event]
				seen.Event = authority.ToolAccepted
				c.Write(verifytest.Step(authority.Member("chair"), authority.ActionAcceptTool),
					c.Request(c.Board[0], authority.ActionAcceptTool, tool+` {"digest":"`+signed+`"}`), seen)
			default:
				c.Write(step, seen)
			}
		}
		report, err := verify.Ledger(t.Context(), bytes.NewReader(c.Export), c.Pins, verify.Options{})
		require.NoError(t, err)
		require.Equal(t, want == "", report.Valid, "%s: %s", moves, report)
		require.Contains(t, report.String(), want, moves)
	}
}
