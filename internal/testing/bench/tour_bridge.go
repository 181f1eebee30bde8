package bench

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"strings"

	"github.com/bylaw/bylaw/internal/server/web"
)

// bridge times each of the bridge's routes. Those that need an unclaimed board
// are in the founding scenario, and the one that needs a gap is in operations.
func (t *tour) bridge() {
	t.get("/ledger", "")
	t.order("/login", "", args{})
	invitation := t.order("/invitations", "", args{"name": "guest"})
	t.get("/invitations", "")
	t.get("/runs", "")
	t.order("/invitations/:id/cancel", invitation.ID, args{})
	t.order("/pause, to pause", "", args{"paused": true})
	t.order("/pause, to resume", "", args{"paused": false})
	t.get("/gap", "")
	t.get("/proposals?state=pending", "")

	t.voteOn("")
	size := t.size
	t.size = largeText
	t.voteOn(", large input")
	t.size = size
	t.standingRoutes()
	t.auditRoutes()
	t.trailRoutes()
	t.voiceRoutes()
	t.order("/proposals/:id/credential", t.approvedConnection(), args{})
	t.order("/proposals/:id/execute", t.approved(), args{})
	t.order("/proposals/:id/lift", t.rejected(), args{})
	own := t.order("/proposals", "", args{"policy": t.policyChange(), "title": "Tell the board of each issue"})
	t.order("/proposals/:id/state", own.ID, args{"state": "withdrawn"})

	t.order("/intents/:id/object", t.awaitingCosign().ID, args{"reason": "Too dear"})
	t.order("/items/:id/resolve", t.unknown(), args{"outcome": "done"})
	t.order("/posts/:id/drop", t.failedPost(), args{})
	t.order("/posts/:id/requeue", t.failedPost(), args{})

	drifted := t.quarantined()
	t.get("/agents/:id/captured", drifted)
	t.order("/agents/:id/seen", drifted, args{})
	t.order("/agents/:id/revoke", drifted, args{"reason": "It drifted"})

	tool := t.changeTool()
	changed := decode[[1]changedTool](t, t.get("/tools/changed", ""))
	t.order("/tools/:id/accept", tool, args{"digest": changed[0].Changed.Digest})

	// What a browser asks for beside those.
	t.request("/console/prepare/pause", "", "", args{"paused": true})
	t.request("/console/session", "", "", t.signed("/login", args{}))
	t.request("/console/signout", "", t.login(), args{})
	t.request("/console/recovery-key", "", "", args{})
}

type changedTool struct {
	ID      string `json:"id"`
	Changed struct {
		Digest string `json:"digest"`
	} `json:"changed"`
}

// voteOn reads a proposal and gives it the deciding vote. note ends the timings' names.
func (t *tour) voteOn(note string) {
	proposal := t.propose("automatic")
	t.get("/proposals/:id"+note, proposal.ID)
	t.request("/votes"+note, "", "", args{"proposal_id": proposal.ID, "vote": "approve", "signature": t.board[0].Sign(proposal.VoteMessages["approve"])})
	t.awaitProposal(proposal.ID, "executed")
}

// approvedConnection returns a proposal whose credential the chair can collect.
func (t *tour) approvedConnection() string {
	const path = "/tools/agent_connect/propose"
	proposal := decode[reply](t, t.ask(path, "", t.signed(path, args{"arguments": args{"seat": "growth", "name": "collected", "client": "codex"}})))
	for _, member := range t.board[:2] {
		t.ask("/votes", "", args{"proposal_id": proposal.ID, "vote": "approve", "signature": member.Sign(proposal.VoteMessages["approve"])})
	}
	t.awaitProposal(proposal.ID, "executed")
	return proposal.ID
}

// pathOf fills in a route, which may end in a comma and a note.
func pathOf(route, id string) string {
	route, _, _ = strings.Cut(route, ",")
	return strings.Replace(route, ":id", id, 1)
}

// get times a read by a member who has signed in.
func (t *tour) get(route, id string) jsontext.Value { return t.request(route, id, t.signedIn(), nil) }

// order times a request that the chair has signed beforehand.
func (t *tour) order(route, id string, arguments args) reply {
	return decode[reply](t, t.request(route, id, "", t.signed(pathOf(route, id), arguments)))
}

// request times a POST or, without a body, a GET.
func (t *tour) request(route, id, session string, body args) (result jsontext.Value) {
	method := "POST "
	if body == nil {
		method = "GET "
	}
	t.time(method+route, func() { result = t.ask(pathOf(route, id), session, body) })
	return result
}

func (t *tour) ask(path, session string, body args) (result jsontext.Value) {
	t.try(func() (err error) {
		var text []byte
		if body != nil {
			if text, err = json.Marshal(body); err != nil {
				return err
			}
		}
		result, err = web.Ask[jsontext.Value](t.ctx, t.BridgeURL+path, session, text)
		return err
	})
	return result
}

// signed returns an order's body. As in a browser, the console words the text to sign.
func (t *tour) signed(path string, arguments args) args {
	prepared := decode[struct {
		Nonce     string `json:"nonce"`
		ExpiresAt string `json:"expires_at"`
		Message   string `json:"message"`
	}](t, t.ask("/console/prepare"+path, "", arguments))
	body := args{"nonce": prepared.Nonce, "expires_at": prepared.ExpiresAt, "signature": t.board[0].Sign(prepared.Message)}
	maps.Copy(body, arguments)
	return body
}

// login returns a new session.
func (t *tour) login() string {
	return decode[reply](t, t.ask("/login", "", t.signed("/login", args{}))).Token
}

func (t *tour) signedIn() string {
	if t.session == "" {
		t.session = t.login()
	}
	return t.session
}

func (t *tour) ledgerID() string {
	return decode[struct {
		ID string `json:"ledger_id"`
	}](t, t.ask("/ledger", "", nil)).ID
}
