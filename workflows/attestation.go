package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Attestation watches one agent while it is attested. It sleeps until the artifact
// expires or a measurement falls due, and only then reads the ledger, so a
// measurement costs no signal.
func Attestation(ctx workflow.Context, id string) (lifecycle.PortalState, error) {
	w := start(ctx, id, steps.LoadAttestation, describeAttestation)
	for w.running() {
		switch a := w.item; {
		case a.State == lifecycle.PortalTerminated:
			w.do("Withdraw the agent's proposals", steps.WithdrawAgentProposals)
		case a.Lapsed:
			w.do("Record its end, and end the agent's grants", steps.EndAttestation)
		case a.Silent:
			w.do("Record the missed measurement as drift", steps.ReportSilence)
		default:
			w.waitUntil(earliest(a.MeasureBy, a.ExpiresAt), "Monitoring until the artifact expires or a measurement is due")
		}
	}
	return w.result()
}

func describeAttestation(a attest.PortalSnapshot) details {
	d := details{deadline: a.ExpiresAt, related: []related{{"Its grant", attest.DelegationWorkflow, a.DelegationID}}}
	if !a.MeasureBy.IsZero() {
		d.say("The next measurement is due: %s", formatTime(a.MeasureBy))
	}
	return d
}
