package board

import (
	"slices"

	"github.com/bylaw/bylaw/internal/govern"
)

// DoubtProposals returns the gap.Doubter for proposals that act outside the
// database, or would start one of the tools that go on to. One that looks pending
// counts too: its votes may be among the lost records, and could be sent again.
func DoubtProposals(tools ...string) func(*govern.Call, string) error {
	return func(c *govern.Call, id string) error {
		p, err := Proposals.Get(c.Tx, id)
		if err != nil || !p.Open() || p.State == Unknown {
			return err
		}
		// A co-signature is of an item that has its own Doubter.
		if !p.Outside && (p.Watcher != nil || !slices.Contains(tools, p.Tool)) {
			return nil
		}
		p.Error = &Problem{Code: "RESTORED", Reason: "the ledger's newest records were lost; a member must find out whether the action took effect"}
		c.Wake(Workflow, p.ID)
		return p.lose(c)
	}
}
