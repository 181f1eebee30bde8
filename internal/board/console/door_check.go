package console

import (
	"cmp"
	"crypto/ecdsa"
	"net/http"
	"strings"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// checked is what a door's page learns before it has a key made, so that a refusal leaves no stray passkey.
type checked struct {
	Name string `json:"name"`
	// Fingerprint is set if the invitation was already used for the key that is offered.
	Fingerprint string `json:"fingerprint,omitzero"`
}

// checkDoor changes nothing. The request that follows is checked again.
func (c *Console) checkDoor(_ http.ResponseWriter, r *http.Request, in OfferedKey) (any, error) {
	call, err := c.engine().View(r.Context())
	if err != nil {
		return nil, err
	}
	switch r.PathValue("door") {
	case "join":
		return c.checkJoin(call, r, in)
	case "recover":
		return checkRecovery(call, in)
	case "claim":
		if err := board.CheckClaimCode(call, in.Code); err != nil {
			return nil, err
		}
		return checked{Name: in.Name}, board.CheckName(in.Name)
	}
	return nil, govern.Refuse(govern.NotFound, "the console has no such page")
}

func (c *Console) checkJoin(call *govern.Call, r *http.Request, in OfferedKey) (checked, error) {
	var fingerprint string
	if offered, err := c.memberOf(r, in); err == nil && in.Passkey+in.Address != "" {
		fingerprint = authority.Fingerprints(offered)[0]
	}
	name, joined, err := board.CheckInvitation(call, in.Code, fingerprint)
	if !joined {
		fingerprint = ""
	}
	return checked{name, fingerprint}, err
}

// checkRecovery tells the member's name only to whoever holds the recovery key.
func checkRecovery(call *govern.Call, in OfferedKey) (checked, error) {
	key, err := parseRecoveryKey(in.Code)
	if err != nil {
		return checked{}, err
	}
	recovery, err := board.FindRecovery(call)
	if err != nil {
		return checked{}, err
	}
	if recovery == nil || !strings.EqualFold(recovery.Key.Address, authority.Address(key)) {
		return checked{}, govern.Refuse(govern.Forbidden, "that is not this board's recovery key").WithHint("Only the one that was made last works.")
	}
	members := call.Policy.Board.Members
	if err := recovery.CheckUsable(members); err != nil {
		return checked{}, govern.Refuse(govern.Forbidden, "%v", err)
	}
	name := cmp.Or(in.Name, members[0].Name)
	return checked{Name: name}, board.CheckName(name)
}

func parseRecoveryKey(text string) (*ecdsa.PrivateKey, error) {
	key, err := authority.ParseKey(strings.Join(strings.Fields(text), ""))
	if err != nil {
		return nil, govern.Refuse(govern.Invalid, "a recovery key is 0x and 64 hex digits")
	}
	return key, nil
}
