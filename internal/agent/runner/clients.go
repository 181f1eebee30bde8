package runner

import (
	"encoding/json/jsontext"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// withClientFlags has Claude Code or Codex run unattended, with bylaw's tools under the
// run's token, and print their cost. Their entry named bylaw replaces one that `connect`
// wrote, whose key is another seat's. brief is set if the user did not ask for the JSON that they then print.
func withClientFlags(command []string, self, url, budgetUSD string) (arguments []string, brief bool) {
	program, given := command[:1], command[1:]
	var flags []string
	// add leaves a choice that the user has made.
	add := func(flag string, otherNames ...string) bool {
		name, _, _ := strings.Cut(flag, "=")
		chosen := slices.ContainsFunc(given, func(argument string) bool {
			argument, _, _ = strings.Cut(argument, "=")
			return argument == name || slices.Contains(otherNames, argument)
		})
		if !chosen {
			flags = append(flags, flag)
		}
		return !chosen
	}
	switch filepath.Base(command[0]) {
	case "claude":
		add("--print", "-p")
		brief = add("--output-format=json")
		add("--max-budget-usd=" + budgetUSD)
		// Its servers inherit its environment.
		flags = append(flags, "--allowedTools=mcp__bylaw", fmt.Sprintf(`--mcp-config={"mcpServers":{"bylaw":{"command":%s,"args":["stdio"]}}}`, quoted(self)))
	case "codex":
		given = slices.Clone(given)
		if i := slices.IndexFunc(given, func(argument string) bool { return argument == "exec" || argument == "e" }); i >= 0 {
			given = slices.Delete(given, i, i+1)
		}
		flags = append(flags, "exec")
		brief = add("--json")
		add("--skip-git-repo-check")
		// It merges this into the user's entry, and gives a server only the variables that are named.
		flags = append(flags, "--config", fmt.Sprintf(`mcp_servers.bylaw={command=%s,args=["stdio"],enabled=true,required=true,`+
			`env={BYLAW_URL=%s,BYLAW_SEAT_KEY=""},env_vars=["BYLAW_SEAT_TOKEN"],default_tools_approval_mode="approve",tool_timeout_sec=4200}`, quoted(self), quoted(url)))
	}
	return slices.Concat(program, flags, given), brief
}

// quoted returns a string as JSON spells it, which TOML also reads.
func quoted(text string) []byte {
	spelled, _ := jsontext.AppendQuote(nil, text) // it mends what is not UTF-8
	return spelled
}
