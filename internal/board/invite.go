package board

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// invitationLife is how long an invitation's link works.
const invitationLife = 72 * time.Hour

// invitation lets whoever has its code put one key before the board. Its id
// follows from the code, which is kept nowhere.
type invitation struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Inviter   string    `json:"inviter"`
	ExpiresAt time.Time `json:"expires_at"`
	Used      bool      `json:"used,omitzero"`
	Cancelled bool      `json:"cancelled,omitzero"`
	// Fingerprint is that of the key which it was used for.
	Fingerprint string `json:"fingerprint,omitzero"`
}

var invitations = store.Table[invitation]{
	Kind: "invitation", Unlisted: true,
	Index: func(i *invitation) store.Meta { return store.Meta{ID: i.ID, PurgeAt: i.ExpiresAt} },
}

// InviteInput is the body of a request for an invitation.
type InviteInput struct {
	// Name is a new member's, or the inviter's own, to add a key.
	Name string `json:"name" max:"64"`
}

// Invitation is what members see of one. Only the inviter gets the link, once.
type Invitation struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Inviter   string    `json:"inviter"`
	Link      string    `json:"link,omitzero"`
	ExpiresAt time.Time `json:"expires_at"`
}

func (i *invitation) view() *Invitation {
	return &Invitation{ID: i.ID, Name: i.Name, Inviter: i.Inviter, ExpiresAt: i.ExpiresAt}
}

// InviteOrder returns the order that makes a link to the page at joinURL.
func InviteOrder(joinURL string) *Order {
	return DefineOrder(authority.ActionInvite, "/invitations", func(c *govern.Call, _ string, in InviteInput) (*Invitation, error) {
		if err := CheckName(in.Name); err != nil {
			return nil, err
		}
		if err := checkNameFree(c.Policy, in.Name, c.Caller().Name); err != nil {
			return nil, err
		}
		// Any key stands in for the one to come, so that a bad name fails now and not for the guest.
		if _, err := c.Policy.WithMembers(withKey(c.Policy, policy.Member{Name: in.Name, Address: fmt.Sprintf("0x%040d", 1)})); err != nil {
			return nil, govern.Refuse(govern.Invalid, "%v", err)
		}
		code := rand.Text()
		made := &invitation{ID: invitations.NamedID(hashCode(code)), Name: in.Name, Inviter: c.Caller().Name, ExpiresAt: c.Now.Add(invitationLife)}
		c.About(made.ID)
		link := joinURL + "#" + url.Values{"code": {code}, "name": {in.Name}}.Encode()
		shown := made.view()
		shown.Link = link
		return shown, invitations.Put(c.Tx, made)
	})
}

// CheckName refuses a name that no member may have, in words for the person who typed it.
func CheckName(name string) error {
	if err := policy.CheckMemberName(name); err != nil {
		return govern.Refuse(govern.Invalid, "%v", err)
	}
	return nil
}

// checkNameFree lets nobody but a member offer a key under that member's name.
func checkNameFree(now *policy.Policy, name, inviter string) error {
	for _, member := range now.Board.Members {
		if name != inviter && policy.NamesLookAlike(member.Name, name) {
			return govern.Refuse(govern.Conflict, "%s is already on the board", member.Name).
				WithHint("A new member needs a name that cannot be taken for it. Only a member can add a key of their own.")
		}
	}
	return nil
}

// CancelInvitationOrder ends an invitation. Any member may, as a link that went astray concerns them all.
var CancelInvitationOrder = DefineOrder("cancel_invitation", "/invitations/{id}/cancel", func(c *govern.Call, id string, _ govern.NoInput) (*Invitation, error) {
	invited, err := invitations.Get(c.Tx, id)
	if err != nil {
		return nil, err
	}
	if invited.Used {
		return nil, govern.Refuse(govern.Conflict, "this invitation has been used").WithHint("Reject the proposal that it filed.")
	}
	invited.Cancelled = true
	return invited.view(), invitations.Put(c.Tx, invited)
})

// OpenInvitations returns those whose links still work, newest first.
func OpenInvitations(c *govern.Call) (open store.Page[Invitation], err error) {
	// The first release put invitations in no index, so their records are the one list of all.
	ids, err := ledger.ItemsTouchedSince(c.Context(), c.DB(), authority.ActionInvite, c.Now.Add(-invitationLife-time.Hour))
	if err != nil {
		return open, err
	}
	for _, id := range ids {
		invited, err := findOpenInvitation(c, id)
		if refusal := govern.AsRefusal(err); refusal != nil && refusal.Code == govern.Forbidden {
			continue
		} else if err != nil {
			return open, err
		}
		open.Items = append(open.Items, invited.view())
	}
	return open, nil
}

func invitationEnded(how string) error {
	return govern.Refuse(govern.Forbidden, "this invitation %s", how).WithHint("Ask a member for a new one.")
}

// findOpenInvitation returns an invitation that can be used, or a refusal that says why not.
func findOpenInvitation(c *govern.Call, id string) (*invitation, error) {
	invited, err := invitations.Find(c.Tx, id)
	switch {
	case err != nil:
		return nil, err
	case invited == nil || !c.Before(invited.ExpiresAt):
		return nil, invitationEnded("has expired, or was never made")
	case invited.Used:
		return nil, invitationEnded("has been used")
	case invited.Cancelled:
		return nil, invitationEnded("was cancelled")
	}
	return invited, invited.checkHistory(c)
}

// checkHistory refuses unless the key that signed for the invitation has been the
// inviter's ever since, with no recovery, and no lost records that could have ended it.
func (i *invitation) checkHistory(c *govern.Call) error {
	signed, err := requestIn(ledger.SuccessOnItem(c.Context(), c.DB(), i.ID, authority.ActionInvite))
	if err != nil {
		return err
	}
	gap, err := lastGap(c)
	if err != nil {
		return err
	}
	if signed == nil || signed.Seq < gap.Seq {
		return invitationEnded("ended when the ledger lost records")
	}
	seatings, err := seatingsSince(c, signed.Seq)
	if err != nil {
		return err
	}
	for n, board := range seatings {
		if n > 0 && board.Taken {
			return invitationEnded("ended when the board was recovered")
		}
		if signer, err := signed.SignerAmong(board.Members, signed.Message(c.LedgerID())); err != nil || signer.Name != i.Inviter {
			return invitationEnded("ended when the key that made it left the board")
		}
	}
	return nil
}

// withKey returns the board with the newcomer on it, or with the newcomer's key added to the member of that name.
func withKey(now *policy.Policy, newcomer policy.Member) []policy.Member {
	members := slices.Clone(now.Board.Members)
	at := slices.IndexFunc(members, func(m policy.Member) bool { return m.Name == newcomer.Name })
	if at < 0 {
		return append(members, newcomer)
	}
	members[at].Passkeys = slices.Concat(members[at].Passkeys, newcomer.Passkeys)
	if newcomer.Address != "" {
		members[at].Address = newcomer.Address
	}
	return members
}

// MembersPatch returns the policy patch that seats exactly these members.
func MembersPatch(members []policy.Member) ([]byte, error) {
	list, err := json.Marshal(members)
	return fmt.Appendf(nil, `{"board":{"members":%s}}`, list), err
}

// CheckInvitation returns the name that a code invites, or why it does not. joined is set
// if it was used for the key with this fingerprint, whose owner may never have heard so.
func CheckInvitation(c *govern.Call, code, fingerprint string) (name string, joined bool, err error) {
	id := invitations.NamedID(hashCode(code))
	invited, err := invitations.Find(c.Tx, id)
	if err != nil {
		return "", false, err
	}
	if invited != nil && invited.Used && fingerprint != "" && invited.Fingerprint == fingerprint {
		return invited.Name, true, nil
	}
	if invited, err = findOpenInvitation(c, id); err != nil {
		return "", false, err
	}
	return invited.Name, false, checkNameFree(c.Policy, invited.Name, invited.Inviter)
}

func checkKeyFree(now *policy.Policy, fingerprint string) error {
	for _, member := range now.Board.Members {
		if slices.Contains(authority.Fingerprints(member), fingerprint) {
			return govern.Refuse(govern.Invalid, "this key already belongs to %s", member.Name).WithHint("Offer another: the invitation still works.")
		}
	}
	return nil
}

// Join spends an invitation on the Class 4 proposal, in the inviter's name, that
// would seat the newcomer's one key. It returns that proposal's id.
func (b *Board) Join(ctx context.Context, code string, newcomer policy.Member) (string, error) {
	return govern.Do(ctx, b.Engine, authority.Anonymous, authority.ActionJoin, func(c *govern.Call) (string, error) {
		invited, err := findOpenInvitation(c, invitations.NamedID(hashCode(code)))
		if err != nil {
			return "", err
		}
		if invited.Name != newcomer.Name {
			return "", invitationEnded("is for another name")
		}
		if err := checkNameFree(c.Policy, invited.Name, invited.Inviter); err != nil {
			return "", err
		}
		for _, fingerprint := range authority.Fingerprints(newcomer) {
			if err := checkKeyFree(c.Policy, fingerprint); err != nil {
				return "", err
			}
			invited.Fingerprint = fingerprint
		}
		patch, err := MembersPatch(withKey(c.Policy, newcomer))
		if err != nil {
			return "", err
		}
		title := "Seat " + newcomer.Name + " on the board"
		if member, seated := c.Policy.Member(newcomer.Name); member.Address != "" && newcomer.Address != "" {
			title = "Replace the wallet of " + newcomer.Name
		} else if seated {
			title = "Add a key for " + newcomer.Name
		}
		// The inviter asks, but did not sign this step, so its record names the invitation.
		c.SetCaller(authority.Member(invited.Inviter))
		filed, err := proposePolicy(c, "", proposeInput{Policy: patch, Title: title, Rationale: "Filed when an invitation of " + invited.Inviter + " was used."})
		c.SetCaller(authority.System("invitation"))
		if err != nil {
			return "", err
		}
		invited.Used = true
		c.About(invited.ID)
		return filed.ID, invitations.Put(c.Tx, invited)
	})
}
