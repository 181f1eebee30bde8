package bench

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
	approved := cast(", with a standing approval", args{"proposal_id": t.propose("automatic").ID, "vote": "approve", "standing": args{"seconds": 600}})
	t.awaitProposal(approved.ID, "executed")
	t.order("/standing/:id/revoke", decode[reply](t, t.get("/standing", "")).first().ID, args{})
}

func (t *tour) standingCommands() {
	t.asChair("board vote, with a standing approval", t.propose("automatic").ID, "approve", "--for", "10m")
	t.asChair("board standing revoke", decode[reply](t, []byte(t.asChair("board standing list", "--json"))).first().ID)
}
