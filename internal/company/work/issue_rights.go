package work

import (
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

const criticSeat = "critic"

// author returns the seat whose words the issue is, or nothing if they are bylaw's.
func (i *Issue) author(c *govern.Call) (string, error) {
	// The seat that reported a missed target sets its issue off, but did not write it.
	if id, isMetric := strings.CutPrefix(i.SourceRef, metricSource); isMetric {
		metric, err := Metrics.Find(c.Tx, id)
		if err != nil || metric != nil && metric.IssueID == i.ID {
			return "", err
		}
	}
	// RaisedBy is a seat's name, with more after a colon for a sub-agent, or a kind and a name.
	seat, rest, qualified := strings.Cut(i.RaisedBy, ":")
	if qualified && (seat == authority.KindSystem || seat == authority.KindMember) && !strings.HasPrefix(rest, "sub:") {
		return "", nil
	}
	return seat, nil
}

// permit refuses an update that would let a seat change or remove what another has said about it.
func (i *Issue) permit(c *govern.Call, in issueUpdateInput, author string) error {
	if c.Caller().Kind == authority.KindSeat && c.Caller().Name == author {
		return nil
	}
	if in.Title != "" && in.Title != i.Title || in.Description != "" && in.Description != i.Description {
		return govern.Refuse(govern.Forbidden, "only its author may reword an issue").WithHint("Give your side as its resolution.")
	}
	closes := in.State != "" && in.State != i.State && in.State != IssueOpen
	// A dry run is that of a proposal, which only the board can make real.
	if !closes || c.Approval != nil || c.DryRun {
		return nil
	}
	const hint = "Say what you did as its resolution, and leave its state. To ask the board instead, file this call with proposal_create."
	isIntegrator := c.Caller().Name == policy.IntegratorSeat
	switch isFinding := author == criticSeat || slices.Contains(c.Policy.Attestation.Supervisors, author); {
	// A finding may be about the integrator, unless its author has named another seat.
	case isFinding && (i.AddressedTo == "" || i.AddressedTo == policy.IntegratorSeat):
		return govern.Refuse(govern.Forbidden, "only %s, who made this finding, may close it", author).WithHint(hint)
	case isIntegrator:
		return nil
	case isFinding:
		return govern.Refuse(govern.Forbidden, "only %s, who made this finding, or the integrator may close it", author).WithHint(hint)
	case author == "":
		return govern.Refuse(govern.Forbidden, "only the integrator may close an issue that bylaw opened").WithHint(hint)
	case in.State == IssueDropped:
		return govern.Refuse(govern.Forbidden, "only %s, who raised this issue, or the integrator may drop it", author).WithHint(hint)
	}
	return nil
}
