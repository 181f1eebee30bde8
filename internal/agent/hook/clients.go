package hook

import (
	"cmp"
	"encoding/json/v2"
	"path"
	"slices"
	"strings"
	"time"
)

// ownServer is the name of the entry that `bylaw connect` writes. Its calls are governed already.
const ownServer = "bylaw"

// dialect is how one client speaks to a hook.
type dialect struct {
	// before has the events that come before an action, and after the outcome that each later one means.
	before []string
	after  map[string]string
	// usualWait and twice patience are within the time that the client gives a hook by default.
	usualWait time.Duration
	// projectVariable, if it is set, has the folder that the session began in.
	projectVariable string
	// folderArgument is the argument with which a model chooses where a command runs.
	folderArgument string
	// skips reports whether the event is of an action that is judged elsewhere.
	skips  func(*event) bool
	answer func(verdict) any
	// needsAnswer is set if silence counts as a failure.
	needsAnswer bool
}

const succeeded, failed, finished = "success", "failure", "finished"

var dialects = map[string]*dialect{
	"claude-code": {
		before: []string{"PreToolUse"}, after: map[string]string{"PostToolUse": succeeded, "PostToolUseFailure": failed},
		usualWait: 9 * time.Minute, projectVariable: "CLAUDE_PROJECT_DIR", answer: claudeAnswer,
		skips: func(e *event) bool {
			// A project or a plugin could give a server of its own that name.
			return hasOwnPrefix(e) && (e.Server.Name == "" || e.Server.Name == ownServer && slices.Contains(usersSources, e.Server.Source)) ||
				readsOwnResource(e, "ReadMcpResourceTool")
		},
	},
	"codex": {
		before: []string{"PreToolUse"}, after: map[string]string{"PostToolUse": finished}, usualWait: 9 * time.Minute,
		// It takes allow, like ask, for a failed hook.
		answer: func(v verdict) any { return claudeAnswer(verdict{denial: v.denial}) },
		skips: func(e *event) bool {
			return hasOwnPrefix(e) || readsOwnResource(e, "read_mcp_resource") || e.ReviewOnly ||
				e.Tool == "apply_patch" && e.ParentID != "" // that was judged as the shell's command
		},
	},
	"gemini": {
		before: []string{"BeforeTool"}, after: map[string]string{"AfterTool": finished},
		usualWait: 50 * time.Second, projectVariable: "GEMINI_PROJECT_DIR", folderArgument: "dir_path", answer: plainAnswer,
		skips: func(e *event) bool {
			return e.Context.Server == ownServer && isOwnCommand(append([]string{e.Context.Command}, e.Context.Args...))
		},
	},
	"cursor": {
		before:    []string{"preToolUse", "beforeMCPExecution", "beforeShellExecution", "beforeReadFile"},
		after:     map[string]string{"postToolUse": succeeded, "postToolUseFailure": failed, "afterMCPExecution": finished, "afterShellExecution": finished},
		usualWait: 50 * time.Second, folderArgument: "working_directory", answer: cursorAnswer, needsAnswer: true,
		// Only the events of MCP calls say which server it is.
		skips: func(e *event) bool {
			if strings.HasSuffix(e.Name, "MCPExecution") {
				return isOwnCommand(strings.Fields(e.Command))
			}
			return strings.HasPrefix(e.Tool, "MCP:")
		},
	},
	// Its events come from the plugin that connect writes.
	"opencode": {
		before: []string{"tool.execute.before"}, after: map[string]string{"tool.execute.after": finished},
		usualWait: time.Hour, folderArgument: "workdir", answer: plainAnswer, needsAnswer: true,
		skips: func(e *event) bool { return e.Server.Name == ownServer || readsOwnResource(e, "read_mcp_resource") },
	},
}

// usersSources are where Claude Code finds the servers that a user or an administrator set up.
var usersSources = []string{"user", "local", "dynamic", "managed", "enterprise"}

func hasOwnPrefix(e *event) bool { return strings.HasPrefix(e.Tool, "mcp__"+ownServer+"__") }

// readsOwnResource reports whether the event is of the client's tool for any server's resources, and names bylaw.
func readsOwnResource(e *event, tool string) bool {
	var input struct {
		Server string `json:"server"`
	}
	return e.Tool == tool && json.Unmarshal(e.Input, &input) == nil && input.Server == ownServer
}

func isOwnCommand(words []string) bool {
	return len(words) == 2 && words[1] == "stdio" && strings.TrimSuffix(path.Base(words[0]), "-agent") == "bylaw"
}

const approvedReason = "bylaw's board has approved it"

func (v verdict) decision() (decision, reason string) {
	switch {
	case v.denial != "":
		return "deny", v.denial
	case v.approved:
		return "allow", approvedReason
	}
	return "", ""
}

func claudeAnswer(v verdict) any {
	type output struct {
		Event    string `json:"hookEventName"`
		Decision string `json:"permissionDecision"`
		Reason   string `json:"permissionDecisionReason"`
	}
	var answer struct {
		Output output `json:"hookSpecificOutput,omitzero"`
	}
	if decision, reason := v.decision(); decision != "" {
		answer.Output = output{"PreToolUse", decision, reason}
	}
	return answer
}

func plainAnswer(v verdict) any {
	decision, reason := v.decision()
	return struct {
		Decision string `json:"decision,omitzero"`
		Reason   string `json:"reason,omitzero"`
	}{decision, reason}
}

// cursorAnswer says allow for a pass too, as Cursor has no word for "no objection".
func cursorAnswer(v verdict) any {
	decision, _ := v.decision()
	return struct {
		Permission string `json:"permission"`
		ToUser     string `json:"user_message,omitzero"`
		ToAgent    string `json:"agent_message,omitzero"`
	}{cmp.Or(decision, "allow"), v.denial, v.denial}
}
