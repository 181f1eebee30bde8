package console

import (
	"html/template"
	"net/url"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger"
)

func init() {
	register(kind[tokens.Credential]{
		Table: &tokens.Credentials, Name: "credential", Plural: "credentials", Icon: "key", Section: "agents", Owner: bySeat("Seat"),
		Prepare: (*visit).readLastUses, Entry: (*visit).credentialEntry, Page: (*visit).showCredential, Waiting: (*visit).readyConnections,
	})
}

func (v *visit) readLastUses(credentials []*tokens.Credential) error {
	var names []string
	for _, credential := range credentials {
		names = append(names, credential.Name)
	}
	latest, err := ledger.LatestOfEach(v.Context(), v.DB(), names)
	v.lastUses = map[string]time.Time{}
	for _, stored := range latest {
		step, record := readStep(stored)
		v.lastUses[record.ActionDetail.Person.Who] = step.At
	}
	return err
}

// lastUse goes by the credential's name, which is all that a record has.
func (v *visit) lastUse(credential *tokens.Credential) template.HTML {
	if at := v.lastUses[credential.Name]; !at.Before(credential.CreatedAt.Truncate(time.Millisecond)) {
		return "last used " + when(at)
	}
	return "never used"
}

func (v *visit) credentialEntry(credential *tokens.Credential) (entry, error) {
	e := entry{Headline: quoted(credential.Name), By: line(credential.Seat), At: credential.CreatedAt, Status: stateOf(credential.State)}
	if credential.State == tokens.Active {
		e.By += ", " + v.lastUse(credential)
	}
	return e, nil
}

func (v *visit) showCredential(credential *tokens.Credential, it *item) error {
	it.fact("Seat", "<b>"+line(credential.Seat)+"</b>")
	it.moment("Made", credential.CreatedAt)
	it.fact("Activity", v.lastUse(credential))
	it.fact("Its calls", linkTo(Path+"ledger?who="+url.QueryEscape(credential.Name), "See them in the ledger"))
	if credential.Voided {
		it.Note = "It ended with every other credential when a backup was restored."
	}
	if credential.State == tokens.Active {
		it.Actions = []action{{
			Name: "disconnect", Label: "Disconnect", Style: "danger", Question: "Disconnect this agent?", Done: "It is disconnected.",
			Detail:  "The credential and its tokens stop working at once, and their proposals are withdrawn. The seat’s other credentials go on.",
			Command: "credentials revoke " + credential.ID, Path: tokens.RevokeOrder(nil).Path(credential.ID), Body: govern.NoInput{},
		}}
	}
	return nil
}
