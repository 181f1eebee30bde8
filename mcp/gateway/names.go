package gateway

import (
	"regexp"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

const (
	separator = "__"
	// Models' APIs take tool names of up to 64 letters, digits, _ and -.
	longestToolName = 64
	// maxToolName leaves room for the longest prefix that a client adds.
	maxToolName   = longestToolName - len("mcp__bylaw__")
	maxServerName = 32
	hashLength    = 8
)

var (
	unacceptable = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	underscores  = regexp.MustCompile(`_+`)
)

// serverName never holds the separator or ends in part of it, so that a rule for
// one server's tools cannot match another's.
func serverName(given string) string {
	name := strings.Trim(underscores.ReplaceAllString(unacceptable.ReplaceAllString(given, "_"), "_"), "_")
	if name == "" || len(name) > maxServerName {
		return name[:min(len(name), maxServerName-hashLength)] + shortHash(given)
	}
	return name
}

// toolName is the name that agents and the policy use. One that had to be altered
// ends in a hash of the original, so it depends on no other tool and no order.
func toolName(server, given string) string { return toolNameWithin(maxToolName, server, given) }

// longToolName is the name that an older pin may have. The tool then keeps it, as rules name it so.
func longToolName(server, given string) string { return toolNameWithin(longestToolName, server, given) }

func toolNameWithin(limit int, server, given string) string {
	name := server + separator + unacceptable.ReplaceAllString(given, "_")
	if len(name) <= limit && !unacceptable.MatchString(given) {
		return name
	}
	return name[:min(len(name), limit-hashLength-1)] + "_" + shortHash(given)
}

func shortHash(text string) string { return canon.Hash([]byte(text))[:hashLength] }
