package console

import (
	"slices"
	"strconv"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

type boardView struct {
	Members []memberView
	// Quorums are those of Classes 1 to 4.
	Quorums        []int
	Invite, AddKey action
	Policy         *policy.Policy
	Invitations    []invitationView
	Standings      []*standingView
	// Recovery is set on a board of one.
	Recovery *recoveryView
}

type invitationView struct {
	*board.Invitation
	Cancel action
}

type recoveryView struct {
	// Address is that of the key which works, if one does.
	Address string
	Make    action
}

type memberView struct {
	Name   string
	Keys   []keyView
	Remove *action
}

type keyView struct {
	Kind, Where, Fingerprint string
	// Label and Added are a passkey's, if it has them.
	Label, Added string
	Remove       *action
}

func (v *visit) boardPage() (page, error) {
	const votesStill = "The link lets its holder offer one key. It counts only once the board has approved it, as a Class 4 change."
	path := board.InviteOrder("").Route
	shown := &boardView{
		Policy: v.Policy,
		Invite: action{
			Name: "invite", Label: "Invite a member", Style: "primary", Question: "Invite a new member?", Detail: votesStill,
			Field:   &field{Name: "name", Label: "Their name on the board, with no spaces", Required: true},
			Command: "invite NAME", Path: path, Body: board.InviteInput{},
		},
		AddKey: action{
			Name: "add-key", Label: "Add a key of mine", Question: "Add a key?", Detail: "Open the link on the device that will hold the key. " + votesStill,
			Command: "invite " + v.member.Name, Path: path, Body: board.InviteInput{Name: v.member.Name},
		},
	}
	for class := range policy.MaxClass {
		shown.Quorums = append(shown.Quorums, v.Policy.Quorum(class+1))
	}
	shrinking, err := board.WarnOfShrinking(v.Call, len(v.Policy.Board.Members)-1, "")
	if err != nil {
		return page{}, err
	}
	for i := range v.Policy.Board.Members {
		member, err := v.describeMember(i, shrinking)
		if err != nil {
			return page{}, err
		}
		shown.Members = append(shown.Members, member)
	}
	if shown.Standings, err = v.standingsInForce(); err != nil {
		return page{}, err
	}
	if shown.Invitations, err = v.describeInvitations(); err != nil {
		return page{}, err
	}
	shown.Recovery, err = v.describeRecovery()
	return page{Template: "board", Section: "board", Title: "Board", Body: shown}, err
}

func (v *visit) describeInvitations() (shown []invitationView, err error) {
	open, err := board.OpenInvitations(v.Call)
	for _, invited := range open.Items {
		shown = append(shown, invitationView{invited, action{
			Name: "cancel-" + invited.ID, Label: "Cancel", Style: "quiet small", Question: "End the invitation for " + invited.Name + "?",
			Detail: "Its link stops working at once.", Done: "The invitation is cancelled.",
			Command: "invitations cancel " + invited.ID, Path: board.CancelInvitationOrder.Path(invited.ID), Body: struct{}{},
		}})
	}
	return shown, err
}

func (v *visit) describeRecovery() (*recoveryView, error) {
	members := v.Policy.Board.Members
	if len(members) != 1 {
		return nil, nil
	}
	shown := &recoveryView{Make: action{
		Name: "new-recovery-key", Label: "Make a new recovery key", Question: "Use this recovery key?", Detail: "Any earlier one stops working.",
		Done: "The new recovery key is in force.", NewRecoveryKey: true, Command: "recovery-key", Path: board.RecoveryKeyOrder.Route, Body: struct{}{},
	}}
	recovery, err := board.FindRecovery(v.Call)
	if recovery != nil && recovery.CheckUsable(members) == nil {
		shown.Address = recovery.Key.Address
	}
	return shown, err
}

func (v *visit) describeMember(at int, shrinking govern.Sentence) (shown memberView, err error) {
	members := v.Policy.Board.Members
	member := members[at]
	shown.Name = member.Name
	if len(members) > 1 {
		if shown.Remove, err = v.proposeMembers("remove-"+member.Name, "Remove "+member.Name+" from the board", slices.Delete(slices.Clone(members), at, at+1)); err != nil {
			return shown, err
		}
		shown.Remove.Warning = shrinking.String()
	}
	// left is the member without each key in turn.
	var left []policy.Member
	if member.Address != "" {
		shown.Keys, left = append(shown.Keys, keyView{Kind: "Wallet", Where: member.Address}), append(left, policy.Member{Name: member.Name, Passkeys: member.Passkeys})
	}
	for i, passkey := range member.Passkeys {
		shown.Keys = append(shown.Keys, keyView{Kind: "Passkey", Where: passkey.Origin, Label: passkey.Label, Added: passkey.Added})
		left = append(left, policy.Member{Name: member.Name, Address: member.Address, Passkeys: slices.Delete(slices.Clone(member.Passkeys), i, i+1)})
	}
	for i, fingerprint := range authority.Fingerprints(member) {
		shown.Keys[i].Fingerprint = fingerprint
		if len(left) == 1 {
			break
		}
		name, title := "remove-"+member.Name+"-"+strconv.Itoa(i), "Remove the key "+fingerprint+" of "+member.Name
		if shown.Keys[i].Remove, err = v.proposeMembers(name, title, slices.Replace(slices.Clone(members), at, at+1, left[i])); err != nil {
			return shown, err
		}
	}
	return shown, nil
}

// proposeMembers names the policy that the list comes from, as the board may change before the member signs.
func (v *visit) proposeMembers(name, title string, members []policy.Member) (*action, error) {
	patch, err := board.MembersPatch(members)
	return &action{
		Name: name, Label: "Remove", Style: "quiet small", Question: title + "?", Done: "The proposal is in the inbox.",
		Detail: "This files a Class 4 proposal. Nothing changes until the board approves it.", Path: board.ProposeOrder.Route,
		Body: policyProposal{Policy: patch, Base: v.Policy.Digest, Title: title},
	}, err
}
