package board

import "github.com/bylaw/bylaw/internal/govern"

// DoubtProposal is the gap.Doubter for proposals. One that looks pending counts
// too: its votes may be among the lost records, and could be sent again.
func DoubtProposal(c *govern.Call, id string) error {
	p, err := Proposals.Get(c.Tx, id)
	if err != nil || !p.Outside || !p.Open() || p.State == Unknown {
		return err
	}
	p.Error = &Problem{Code: "RESTORED", Reason: "the ledger's newest records were lost; a member must find out whether the action took effect"}
	c.Wake(Workflow, p.ID)
	return p.lose(c)
}
