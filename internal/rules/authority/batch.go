package authority

import (
	"fmt"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// MaxBatch is the most proposals that one signature decides. Each one's record holds the whole batch.
const MaxBatch = 25

// BatchLine returns the line that stands for a vote in a batch. It ends with the digest of
// the text that the vote would sign alone, and so binds the action and any reason.
func (t Terms) BatchLine(ledgerID string, vote Vote) string {
	return fmt.Sprintf("Proposal %s: %+q for %+q, Class %d, sha256:%s", t.ID, t.Tool, t.Requester.String(), t.Class, canon.Hash([]byte(t.Message(ledgerID, vote))))
}

// BatchMessage returns the text that a member signs to cast several votes at once.
func BatchMessage(ledgerID, vote string, lines []string) string {
	return fmt.Sprintf("bylaw votes: %s %d proposals\nLedger: %s\n%s", vote, len(lines), ledgerID, strings.Join(lines, "\n"))
}
