package console_test

import (
	"testing"

	"github.com/bylaw/bylaw/internal/apptest"
)

func TestInvitationsOnTheBoardPage(t *testing.T) {
	f := start(t, apptest.Options{})
	b := f.signedIn("chair", "board")
	b.click("#invite")
	b.fill("#field input", "Treasurer")
	b.click("#ways [value=wallet]")
	b.sees("#problem", "is already on the board")
	b.fill("#field input", "advisor")
	b.confirm("wallet")
	link := b.text("#link")
	b.click("#invitation .quiet")

	b.sees("#invitations", "advisor")
	b.photograph("invitations")
	b.sign("#invitations button", "wallet")
	b.until(`!document.querySelector("#invitations")`)
	b.open(link)
	b.click("#ways [value=wallet]")
	b.sees("#problem", "was cancelled")
}
