package console

import (
	"encoding/json/v2"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// door is a page for someone who has not signed in. It shows nothing of the company.
type door struct {
	Name, Title string
	Ledger      string
	// Practice lists a sandbox's practice members.
	Practice []string
}

var signInDoor = door{Name: "signin", Title: "Sign in"}

// joinOrder only gives a guest a text to sign. The bridge does not serve it.
var joinOrder = board.DefineOrder(authority.ActionJoin, "/join", func(*govern.Call, string, govern.NoInput) (any, error) { return nil, nil })

func (c *Console) mountEnrolment(mux *http.ServeMux) {
	for _, d := range []door{signInDoor, {Name: "claim", Title: "Claim the board"}, {Name: "recover", Title: "Recover the board"}, {Name: "join", Title: "Join the board"}} {
		mux.HandleFunc("GET "+Path+d.Name, func(w http.ResponseWriter, r *http.Request) { c.renderDoor(w, r, http.StatusOK, d) })
	}
	mux.HandleFunc("POST "+Path+"recovery-key", answer(newRecoveryKey))
	mux.HandleFunc("POST "+Path+"check/{door}", answerTo(c.checkDoor))
	mux.HandleFunc("POST "+Path+"claim", answerTo(c.claim))
	mux.HandleFunc("POST "+Path+"recover", answerTo(c.recover))
	mux.HandleFunc("POST "+Path+"join", answerTo(c.join))
}

func (c *Console) renderDoor(w http.ResponseWriter, r *http.Request, status int, d door) {
	d.Ledger = c.engine().Writer().ID()
	if c.Practice != nil {
		d.Practice = slices.Sorted(maps.Keys(c.Practice.Keys))
	}
	if err := render(w, status, "door", d); err != nil {
		c.fail(w, r, err)
	}
}

// newRecoveryKey makes a key, which a browser cannot, and keeps nothing. The page
// shows it before the claim, so that a lost answer cannot lose it.
func newRecoveryKey(http.ResponseWriter, *http.Request, []byte) (any, error) {
	key, err := crypto.GenerateKey()
	if err != nil {
		return nil, err
	}
	return struct {
		Key     string `json:"key"`
		Address string `json:"address"`
	}{authority.FormatKey(key), authority.Address(key)}, nil
}

// OfferedKey is a person's new key, and what entitles them to offer it.
type OfferedKey struct {
	// Code is the claim code, an invitation's code or the recovery key.
	Code string `json:"code" max:"100"`
	Name string `json:"name,omitzero" max:"64"`
	// Passkey is the authenticator data of a new passkey. Without it, Address is a wallet's.
	Passkey string `json:"passkey,omitzero" max:"4000"`
	Label   string `json:"label,omitzero" max:"64"`
	Address string `json:"address,omitzero" max:"42"`
}

// enrolment adds a signature that shows that the key works.
type enrolment struct {
	OfferedKey
	Signed          authority.Signed `json:"signed"`
	RecoveryAddress string           `json:"recovery_address,omitzero" max:"42"`
}

func (c *Console) memberOf(r *http.Request, in OfferedKey) (policy.Member, error) {
	if in.Passkey == "" {
		return policy.Member{Name: in.Name, Address: in.Address}, nil
	}
	// The bridge has checked that the origin is its own.
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil || origin.Host == "" {
		return policy.Member{}, govern.Refuse(govern.Invalid, "a passkey is added from the console's own page")
	}
	passkey, err := authority.NewPasskey(in.Passkey, origin.Hostname(), origin.String())
	if err != nil {
		return policy.Member{}, govern.Refuse(govern.Invalid, "%v", err)
	}
	passkey.Label, passkey.Added = in.Label, c.engine().Writer().Now().UTC().Format(time.DateOnly)
	return policy.Member{Name: in.Name, Passkeys: []policy.Passkey{passkey}}, nil
}

// newcomer returns the member that an enrolment describes, if its key signed a request for this action.
func (c *Console) newcomer(r *http.Request, in enrolment, action string) (member policy.Member, err error) {
	if member, err = c.memberOf(r, in.OfferedKey); err != nil {
		return member, err
	}
	request, writer := authority.Request{Action: action, Signed: in.Signed}, c.engine().Writer()
	if err = request.CheckForm(writer.Now()); err == nil {
		_, err = request.SignerAmong([]policy.Member{member}, request.Message(writer.ID()))
	}
	if err != nil {
		return member, govern.Refuse(govern.Invalid, "the new key's test signature failed: %v", err)
	}
	return member, nil
}

// takeBoard seats a sole member by the claim that send makes, and signs that member in.
func (c *Console) takeBoard(w http.ResponseWriter, r *http.Request, in enrolment, send func(authority.Claim) error) (any, error) {
	member, err := c.newcomer(r, in, "login")
	if err != nil {
		return nil, err
	}
	login, err := json.Marshal(in.Signed)
	if err != nil {
		return nil, err
	}
	if err := send(authority.Claim{Member: member, RecoveryAddress: in.RecoveryAddress}); err != nil {
		return nil, err
	}
	session, _ := c.signIn(w, r, login) // the claim stands, and the next page offers to sign in
	return session, nil
}

func (c *Console) claim(w http.ResponseWriter, r *http.Request, in enrolment) (any, error) {
	return c.takeBoard(w, r, in, func(claim authority.Claim) error {
		body, err := json.Marshal(board.ClaimInput{Code: in.Code, Claim: claim})
		if err != nil {
			return err
		}
		return c.Bridge.Board.Claim(r.Context(), body).Err()
	})
}

func (c *Console) recover(w http.ResponseWriter, r *http.Request, in enrolment) (any, error) {
	key, err := parseRecoveryKey(in.Code)
	if err != nil {
		return nil, err
	}
	return c.takeBoard(w, r, in, func(claim authority.Claim) (err error) {
		request := authority.Request{Action: authority.ActionRecover, Nonce: in.Signed.Nonce, ExpiresAt: in.Signed.ExpiresAt}
		if request.Target, err = claim.Target(); err != nil {
			return err
		}
		if request.Signature, err = authority.SignText(key, request.Message(c.engine().Writer().ID())); err != nil {
			return err
		}
		body, err := json.Marshal(board.RecoverInput{Claim: claim, Signed: request.Signed})
		if err != nil {
			return err
		}
		return c.Bridge.Board.Recover(r.Context(), body).Err()
	})
}

func (c *Console) join(_ http.ResponseWriter, r *http.Request, in enrolment) (any, error) {
	member, err := c.newcomer(r, in, joinOrder.Action)
	if err != nil {
		return nil, err
	}
	_, err = c.Bridge.Board.Join(r.Context(), in.Code, member)
	return struct {
		Fingerprint string `json:"fingerprint"`
	}{authority.Fingerprints(member)[0]}, err
}
