package bench

import (
	"context"
	"fmt"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

func init() { register("standing", benchStanding) }

// benchStanding sets an upstream call under a standing approval, with a condition and a count, beside one of Class 0.
func benchStanding(ctx context.Context, b *bench) error {
	server, err := b.serveUpstream(ctx)
	if err != nil {
		return err
	}
	c, err := b.up(ctx, setup{
		policy: `tools: {bench__nothing: {seats: [all], class: 0}, bench__held: {seats: [all], class: 2}}`, args: []string{"--upstreams", server.config},
	})
	if err != nil {
		return err
	}
	write := func(tool string) workload {
		return c.overHTTP(ctx, "delivery").each(func(ctx context.Context, agent *drive.Client) error {
			_, err := callUpstream(ctx, agent, governed+tool, args{"path": "/srv/docs/" + newKey()})
			return err
		})
	}
	agent, err := c.agent(ctx, "delivery")
	if err != nil {
		return err
	}
	proposal, err := mutate(ctx, agent, "proposal_create", args{"tool": governed + "held", "arguments": args{"path": "/srv/docs/first"}, "title": "Write"})
	if err != nil {
		return err
	}
	if _, err := c.Output(ctx, "board", "vote", proposal.ID, "approve", "--choice", "1", "--for", "1h", "--times", "1000000000", "--key-file", c.board[0].KeyFile); err != nil {
		return err
	}
	for _, callers := range []int{1, 64} {
		loads, err := b.measure(ctx, callers, write("nothing"), write("held"))
		if err != nil {
			return err
		}
		b.compareLoads(fmt.Sprintf("callers: %d, against Class 0", callers), loads[1], loads[0], atLeast(0.8), atMost(1.25))
	}
	return nil
}

// standingRoutes times a batch, and a standing approval from its vote to its end.
func (t *tour) standingRoutes() {
	cast := func(note string, ballot args) reply {
		prepared := decode[struct {
			Message string `json:"message"`
		}](t, t.request("/console/prepare/votes"+note, "", t.signedIn(), ballot))
		ballot["signature"] = t.board[0].Sign(prepared.Message)
		return decode[reply](t, t.request("/votes"+note, "", "", ballot))
	}
	cast(", a batch of 2", args{"proposal_ids": []string{t.propose("automatic").ID, t.propose("automatic").ID}, "vote": "reject"})
	cast(", with a standing approval", args{"proposal_id": t.propose("automatic").ID, "vote": "approve", "standing": args{"seconds": 60}})
	t.order("/standing/:id/revoke", decode[reply](t, t.get("/standing", "")).first().ID, args{})
}

func (t *tour) standingCommands() {
	t.asChair("board vote, with a standing approval", t.propose("automatic").ID, "approve", "--for", "1m")
	t.asChair("board standing revoke", decode[reply](t, []byte(t.asChair("board standing list", "--json"))).first().ID)
}
