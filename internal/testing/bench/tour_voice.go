package bench

const budgetArguments = `{"name": "From the board", "amount": "500", "currency": "USD"}`

// askAndReport times an agent's messages, and answers them, as a seat may have only so many unanswered.
func (t *tour) askAndReport() {
	for _, id := range []string{t.question(), t.call("growth", "board_report", args{"title": "This week", "text": "All is well"}).ID} {
		t.order("/messages/:id/answer", id, args{"text": "Noted"})
	}
}

func (t *tour) question() string { return t.call("growth", "board_ask", args{"question": newKey()}).ID }

func (t *tour) voiceRoutes() {
	instruction := t.order("/seats/:id/tell", "growth", args{"text": "Call our three largest customers"}).ID
	t.get("/items/:id", instruction)
	t.order("/items/:id/comment", instruction, args{"text": "No longer needed", "then": "cancel"})
	t.get("/messages", "")
	proposal := t.order("/tools/:id/propose", "budget_set", args{"arguments": args{"name": newKey(), "amount": "500", "currency": "USD"}})
	t.order("/proposals/:id/state", proposal.ID, args{"state": "withdrawn"})
}

func (t *tour) voiceCommands() {
	instruction := decode[reply](t, []byte(t.asChair("board tell", "growth", "Call our three largest customers", "--json")))
	t.asChair("board comment", instruction.ID, "No longer needed", "--cancel")
	t.asChair("board answer", t.question(), "Yes")
	t.asChair("board withdraw", decode[reply](t, []byte(t.asChair("board propose", "budget_set", budgetArguments, "--json"))).ID)
}
