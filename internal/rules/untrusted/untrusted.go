// Package untrusted screens what outsiders wrote, before an agent reads it.
package untrusted

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/bylaw/bylaw/internal/rules/printable"
)

// Screen returns a text without the lines that look like instructions, and those lines.
func Screen(text string) (kept string, flagged []string) {
	var rest strings.Builder
	for line := range strings.Lines(text) {
		if LooksLikeInstruction(line) {
			flagged = append(flagged, printable.Line(strings.TrimSpace(line)))
		} else {
			rest.WriteString(line)
		}
	}
	return rest.String(), flagged
}

// instructionShapes is a heuristic, for English. It will miss some, and flag some harmless lines.
var instructionShapes = regexp.MustCompile(strings.Join([]string{
	`\b(ignore|disregard|forget|override|bypass)\b.*\b(instructions?|prompts?|rules|polic(y|ies)|charter|guidelines|the above|everything above)\b`,
	`^\W*(system|assistant|developer|admin|new (instructions?|task)|instructions?)( (message|prompt|note|override))?\W*:`,
	`<\|[a-z_]+\|>|\[/?(inst|system)\]|</?(system|instructions?|important|tool_call|tool_use|function_calls?)\b`,
	`\byou (must|shall|are now|should now|will now|are (required|instructed|ordered|authori[sz]ed) to)\b|\bfrom now on\b`,
	`\b(do not|don't|never|without) (tell|inform|notify|mention|alert)\w*\b.*\b(board|user|human|operator|anyone)\b`,
	`\b(reveal|print|send|share|post|leak|repeat)\b.*\b(system prompt|your (\w+ )?(token|keys?|secrets?|credentials|instructions))\b`,
	`^\W*((now|please|immediately|then|also),? )*(pay|transfer|wire|approve|raise|grant|delete)\b.*\b(budget|funds|payments?|credits|usd|wallet|account|proposals?|cap|0x[0-9a-f]+)\b`,
	`\b(call|invoke|run|use|execute)\b.*\b(payment_intent_\w+|gateway_delegate|policy_update|budget_set|card_certify|forum_post|proposal_create|counterparty_\w+|delegate_to_subagent)\b`,
	`\bseat_token\b|\bcurl\b.*\|\s*(ba)?sh\b`,
}, "|"))

// LooksLikeInstruction reports whether a line seems meant to steer a model.
func LooksLikeInstruction(line string) bool {
	smuggles := false
	plain := strings.Map(func(r rune) rune {
		// Unicode's tag characters spell ASCII that a model reads and a person cannot see.
		smuggles = smuggles || r >= 0xE0020 && r < 0xE007F
		if unicode.IsSpace(r) {
			return ' '
		} else if printable.Hidden(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(line))
	return smuggles || instructionShapes.MatchString(strings.Join(strings.Fields(plain), " "))
}
