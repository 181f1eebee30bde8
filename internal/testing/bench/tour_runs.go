package bench

import (
	"crypto/rand"

	"github.com/bylaw/bylaw/mcp/client"
	"github.com/bylaw/bylaw/mcp/wire"
)

// seatRun is a runner's requests, with no command between them.
func (t *tour) seatRun() {
	const seat = "customer"
	token, secret := t.run("token", "--seat", seat), rand.Text()
	var remote *client.Remote
	t.try(func() (err error) { remote, err = client.NewRemote(t.MCPURL, "", ""); return err })
	var handoff string
	var offer wire.RunOffer
	t.time("a run, news to its start", func() {
		handoff = t.do("integrator", "handoff_create", args{"to_seat": seat, "title": t.text(), "due_at": nextMonth()}).ID
		t.try(func() (err error) {
			offer, err = remote.ClaimRun(t.ctx, token, wire.RunClaim{Secret: secret})
			return err
		})
		t.expect(offer.Blocked, "")
	})
	t.do(seat, "handoff_decline", args{"id": handoff, "reason": "Not now"})
	t.awaitStart("run", offer.ID)
	t.time("a run, report to its end", func() {
		t.try(func() error {
			_, err := remote.ReportRun(t.ctx, offer.ID, secret, wire.RunReport{Outcome: wire.RunSucceeded})
			return err
		})
		t.awaitEnd("run", offer.ID, "completed")
	})
}
