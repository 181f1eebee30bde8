package console

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/policy"
)

type boardView struct {
	Members []memberView
	// Quorums are those of Classes 1 to 4.
	Quorums        []int
	Invite, AddKey action
	Policy         *policy.Policy
}

type memberView struct {
	Name   string
	Keys   []keyView
	Remove *action
}

type keyView struct {
	Kind, Where, Fingerprint string
	Remove                   *action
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
	for i := range v.Policy.Board.Members {
		member, err := v.describeMember(i)
		if err != nil {
			return page{}, err
		}
		shown.Members = append(shown.Members, member)
	}
	return page{Template: "board", Section: "board", Title: "Board", Body: shown}, nil
}

func (v *visit) describeMember(at int) (shown memberView, err error) {
	members := v.Policy.Board.Members
	member := members[at]
	shown.Name = member.Name
	if len(members) > 1 {
		if shown.Remove, err = proposeMembers("remove-"+member.Name, "Remove "+member.Name+" from the board", slices.Delete(slices.Clone(members), at, at+1)); err != nil {
			return shown, err
		}
	}
	// left is the member without each key in turn.
	var left []policy.Member
	if member.Address != "" {
		shown.Keys, left = append(shown.Keys, keyView{Kind: "Wallet", Where: member.Address}), append(left, policy.Member{Name: member.Name, Passkeys: member.Passkeys})
	}
	for i, passkey := range member.Passkeys {
		shown.Keys = append(shown.Keys, keyView{Kind: "Passkey", Where: passkey.Origin})
		left = append(left, policy.Member{Name: member.Name, Address: member.Address, Passkeys: slices.Delete(slices.Clone(member.Passkeys), i, i+1)})
	}
	for i, fingerprint := range authority.Fingerprints(member) {
		if shown.Keys[i].Fingerprint = fingerprint; len(left) == 1 {
			break
		}
		name, title := "remove-"+member.Name+"-"+strconv.Itoa(i), "Remove the key "+fingerprint+" of "+member.Name
		if shown.Keys[i].Remove, err = proposeMembers(name, title, slices.Replace(slices.Clone(members), at, at+1, left[i])); err != nil {
			return shown, err
		}
	}
	return shown, nil
}

func proposeMembers(name, title string, members []policy.Member) (*action, error) {
	patch, err := board.MembersPatch(members)
	return &action{
		Name: name, Label: "Remove", Style: "quiet small", Question: title + "?", Done: "The proposal is in the inbox.",
		Detail: "This files a Class 4 proposal. Nothing changes until the board approves it.", Path: board.ProposeOrder.Route,
		Body: struct {
			Policy jsontext.Value `json:"policy"`
			Title  string         `json:"title"`
		}{patch, title},
	}, err
}
