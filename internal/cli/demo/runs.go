package demo

import (
	"crypto/rand"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/runs"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/mcp/client"
	"github.com/bylaw/bylaw/mcp/wire"
)

// run is one run of a seat, as `bylaw run` makes it, with a script in place of a model.
// The script calls as the agent "run", which has the run's token.
func (s *Story) run(seat string, script func(prompt string)) {
	remote, err := client.NewRemote(s.MCPURL, "", "")
	must(err)
	own, err := s.Token(seat)
	must(err)
	secret := rand.Text()
	offer, err := remote.ClaimRun(s.ctx, own, wire.RunClaim{Secret: secret})
	must(err)
	expect(offer.ID != "", "%s was not started: %s", seat, offer.Blocked)
	if earlier := s.agents["run"]; earlier != nil {
		must(earlier.Close())
	}
	s.connect("run", offer.Token)
	script(offer.Prompt)
	_, err = remote.ReportRun(s.ctx, offer.ID, secret, wire.RunReport{Outcome: wire.RunSucceeded, CostUSD: "0.25"})
	must(err)
}

func playRuns(s *Story) {
	const order, task = "Launch our testing service.", "Build the launch page"
	chair := s.Members["chair"]
	told, err := member.Order[work.Handoff](s.ctx, chair, work.TellOrder, "integrator", work.TellInput{Text: order})
	must(err)
	var page work.Handoff
	s.run("integrator", func(prompt string) {
		expect(strings.Contains(prompt, order), "the instruction is not in the prompt")
		call[struct{}](s, "run", "handoff_accept", Args{"id": told.ID})
		page = call[work.Handoff](s, "run", "handoff_create", Args{"to_seat": "delivery", "title": task, "due_at": time.Now().Add(24 * time.Hour)})
	})
	s.say("The chair signs an instruction: %q That starts the integrator, which hands the page to delivery.", order)

	var question work.Message
	s.run("delivery", func(prompt string) {
		expect(strings.Contains(prompt, page.ID) && !strings.Contains(prompt, task), "the prompt must name the handoff by its id alone")
		call[struct{}](s, "run", "handoff_accept", Args{"id": page.ID})
		question = call[work.Message](s, "run", "board_ask", Args{"question": "In which language?"})
	})
	s.refused(govern.Unauthenticated, "run", "get_context", nil)
	s.say("The handoff starts delivery, which asks the board a question. Its run ends, and so does its token.")

	_, err = member.Order[work.Message](s.ctx, chair, work.AnswerOrder, question.ID, work.AnswerInput{Text: "French"})
	must(err)
	complete := func(evidence Args) {
		s.run("delivery", func(string) {
			call[struct{}](s, "run", "handoff_complete", Args{"id": page.ID, "deliverable_refs": evidence})
			call[struct{}](s, "run", "get_context", Args{"done": []string{question.ID}})
		})
	}
	complete(Args{"note": "trust me"})
	call[struct{}](s, "critic", "handoff_update", Args{"id": page.ID, "send_back": true, "comment": "There is no evidence."})
	complete(Args{"commit": "9b1e7d0"})
	s.say("The signed answer starts it again. The critic sends “trust me” back, and a third run completes it with a commit.")

	s.run("integrator", func(string) {
		call[struct{}](s, "run", "handoff_complete", Args{"id": told.ID, "deliverable_refs": Args{"handoff": page.ID}})
	})
	overview, err := member.Get[runs.Overview](s.ctx, chair, "/runs?seat=delivery")
	must(err)
	today := overview.Seats[0]
	expect(today.Seat == "delivery" && len(overview.Items) == 3, "delivery had %d runs", len(overview.Items))
	s.say("The integrator tells the board that it is done. Delivery's runs reported %s of its %s USD for the day.", today.Used.USD, today.Limits.CostPerDay)
}
