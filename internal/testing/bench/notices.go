package bench

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"time"
)

func init() { register("notices", benchNotices) }

// noticeQuiet outlasts the time for which a notice holds back the next, so that each goes alone.
const noticeQuiet = 2300 * time.Millisecond

// benchNotices times a proposal from its filing until the board's webhook has the notice of it.
func benchNotices(ctx context.Context, b *bench) error {
	bulletins := make(chan []byte, 16)
	webhook := b.listen(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part would lack the proposal's id
		bulletins <- body
	}))
	c, err := b.up(ctx, setup{env: []string{
		"NOTIFY_WEBHOOK_URL=" + webhook, "NOTIFY_WEBHOOK_SECRET=whsec_" + base64.StdEncoding.EncodeToString([]byte(newKey()+newKey())),
	}})
	if err != nil {
		return err
	}
	agent, err := c.agent(ctx, "integrator")
	if err != nil {
		return err
	}
	var took sample
	for range b.scaled(1) {
		time.Sleep(noticeQuiet)
		start := time.Now()
		proposal, err := mutate(ctx, agent, "proposal_create", args{"title": "A plan", "tool": "vto_update", "arguments": args{"vto": args{"core_focus": newKey()}}})
		if err != nil {
			return err
		}
		select {
		case bulletin := <-bulletins:
			took.latencies = append(took.latencies, time.Since(start))
			if !bytes.Contains(bulletin, []byte(proposal.ID)) {
				return errors.New("the webhook was told of something else")
			}
		case <-time.After(time.Minute):
			return errors.New("a notice did not reach the webhook")
		}
	}
	b.report("idle, filing to the webhook: p50", "ms", took.percentile(50), noTarget)
	return nil
}
