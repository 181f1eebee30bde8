package board

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/policy"
	"github.com/bylaw/bylaw/internal/store"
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
}

var invitations = store.Table[invitation]{
	Kind: "invitation", Unlisted: true,
	Index: func(i *invitation) store.Meta { return store.Meta{ID: i.ID, PurgeAt: i.ExpiresAt} },
}

// InviteInput is the body of a request for an invitation.
type InviteInput struct {
	// Name is a new member's, or that of a member who is to get a further key.
	Name string `json:"name" max:"64"`
}

// Invitation is what the inviter passes on.
type Invitation struct {
	Name      string    `json:"name"`
	Link      string    `json:"link"`
	ExpiresAt time.Time `json:"expires_at"`
}

// InviteOrder returns the order that makes a link to the page at joinURL.
func InviteOrder(joinURL string) *Order {
	return DefineOrder("invite", "/invitations", func(c *govern.Call, _ string, in InviteInput) (*Invitation, error) {
		// Any key stands in for the one to come, so that a bad name fails now and not for the guest.
		if _, err := c.Policy.WithMembers(withKey(c.Policy, policy.Member{Name: in.Name, Address: fmt.Sprintf("0x%040d", 1)})); err != nil {
			return nil, govern.Refuse(govern.Invalid, "%v", err)
		}
		code := rand.Text()
		made := &invitation{ID: invitations.NamedID(hashCode(code)), Name: in.Name, Inviter: c.Caller.Name, ExpiresAt: c.Now.Add(invitationLife)}
		c.About(made.ID)
		link := joinURL + "#" + url.Values{"code": {code}, "name": {in.Name}}.Encode()
		return &Invitation{Name: in.Name, Link: link, ExpiresAt: made.ExpiresAt}, invitations.Put(c.Tx, made)
	})
}

// withKey returns the board with the newcomer on it, or with the newcomer's key added to the member of that name.
func withKey(now *policy.Policy, newcomer policy.Member) []policy.Member {
	members := slices.Clone(now.Board.Members)
	at := slices.IndexFunc(members, func(m policy.Member) bool { return m.Name == newcomer.Name })
	if at < 0 {
		return append(members, newcomer)
	}
	if members[at].Passkeys = slices.Concat(members[at].Passkeys, newcomer.Passkeys); newcomer.Address != "" {
		members[at].Address = newcomer.Address
	}
	return members
}

// MembersPatch returns the policy patch that seats exactly these members.
func MembersPatch(members []policy.Member) ([]byte, error) {
	list, err := json.Marshal(members)
	return fmt.Appendf(nil, `{"board":{"members":%s}}`, list), err
}

// Join spends an invitation on the Class 4 proposal, in the inviter's name, that
// would seat the newcomer's one key. It returns that proposal's id.
func (b *Board) Join(ctx context.Context, code string, newcomer policy.Member) (string, error) {
	return govern.Do(ctx, b.Engine, authority.Anonymous, "join", func(c *govern.Call) (string, error) {
		invited, err := invitations.Find(c.Tx, invitations.NamedID(hashCode(code)))
		if err != nil {
			return "", err
		}
		if invited == nil || invited.Used || invited.Name != newcomer.Name || !c.Before(invited.ExpiresAt) {
			return "", govern.Refuse(govern.Forbidden, "this invitation has expired, has been used, or was never made").WithHint("Ask a member for a new one.")
		}
		patch, err := MembersPatch(withKey(c.Policy, newcomer))
		if err != nil {
			return "", err
		}
		title := "Seat " + newcomer.Name + " on the board"
		if _, seated := c.Policy.Member(newcomer.Name); seated {
			title = "Add a key for " + newcomer.Name
		}
		// The inviter asks, but did not sign this step, so its record names the invitation.
		c.Caller = authority.Member(invited.Inviter)
		filed, err := proposePolicy(c, "", proposeInput{Policy: patch, Title: title, Rationale: "Filed when an invitation of " + invited.Inviter + " was used."})
		if c.Caller = authority.System("invitation"); err != nil {
			return "", err
		}
		invited.Used = true
		c.About(invited.ID)
		return filed.ID, invitations.Put(c.Tx, invited)
	})
}
