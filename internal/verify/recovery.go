package verify

import (
	"errors"
	"fmt"

	"github.com/bylaw/bylaw/internal/rules/authority"
)

func init() { register(func(l *ledger) rule { return newRecoveries(l) }) }

func newRecoveries(l *ledger) *recoveries {
	return &recoveries{ledger: l, ownInvitations: map[string]string{}, ownProposals: map[string]string{}}
}

// recoveries checks who has a recovery key, and that it replaces only its owner, as the board's sole member.
type recoveries struct {
	*ledger
	current *authority.Recovery
	// tiedToName is the name that the first release tied the key to, if that release made it.
	tiedToName string
	// ownInvitations and ownProposals hold, by id, the member who is adding a key of their own.
	ownInvitations, ownProposals map[string]string
	// rekeyed is the member whose own key the pending policy adds.
	rekeyed string

	set, recovered int64
	byNameAlone    []int64
}

func (r *recoveries) check(s *step) error {
	if s.replaced != nil && r.current != nil {
		r.current.Follow(r.policy.Board.Members, r.rekeyed)
	}
	change, err := evidence[authority.PolicyChange](s)
	// A policy takes effect whatever outcome its record claims.
	if err != nil || r.policy == nil || s.refused() && change == nil {
		return err
	}
	r.followInvitations(s, change != nil)
	key, err := evidence[authority.RecoveryKey](s)
	if err != nil {
		return err
	}
	if change != nil {
		if claim, err := evidence[authority.Claim](s); err != nil {
			return err
		} else if claim != nil {
			return r.checkClaim(s, *claim, key)
		}
	}
	if key != nil {
		return r.checkSet(s, *key)
	}
	return nil
}

// followInvitations traces a member's own invitation to the change of policy that it leads to.
func (r *recoveries) followInvitations(s *step, changesPolicy bool) {
	item, proposal := s.ActionDetail.ItemID, s.ActionDetail.ProposalID
	switch {
	case changesPolicy:
		r.rekeyed = r.ownProposals[proposal]
		delete(r.ownProposals, proposal)
	case s.member != "" && s.request.InvitesSelf(s.member):
		r.ownInvitations[item] = s.member
	case s.tool() == authority.ActionJoin && proposal != "" && r.ownInvitations[item] != "":
		r.ownProposals[proposal] = r.ownInvitations[item]
		delete(r.ownInvitations, item)
	}
}

func (r *recoveries) checkSet(s *step, key authority.RecoveryKey) error {
	target, err := key.Target()
	switch members := r.policy.Board.Members; {
	case err != nil:
		return err
	case s.member == "" || s.request.Action != authority.ActionSetRecoveryKey || s.request.Target != target:
		return errors.New("it sets a recovery key that no member signed for")
	case len(members) != 1:
		return errors.New("it sets a recovery key on a board of more than one")
	default:
		r.current, r.tiedToName = &authority.Recovery{Key: key, Owner: members[0]}, ""
		r.set++
		return nil
	}
}

func (r *recoveries) checkClaim(s *step, claim authority.Claim, key *authority.RecoveryKey) error {
	if key != nil && key.Address != claim.RecoveryAddress {
		return errors.New("it sets a recovery key other than that of its claim")
	}
	if len(r.policy.Board.Members) > 0 {
		if r.current == nil || s.request == nil {
			return errors.New("it claims a board that has members")
		}
		if err := r.checkRecovery(s, claim, key == nil); err != nil {
			return fmt.Errorf("it replaces the board, but %w", err)
		}
		r.recovered++
	}
	r.current, r.tiedToName = &authority.Recovery{Key: authority.RecoveryKey{Address: claim.RecoveryAddress}, Owner: claim.Member}, ""
	if key == nil {
		r.tiedToName = claim.Member.Name
	}
	return nil
}

func (r *recoveries) checkRecovery(s *step, claim authority.Claim, byFirstRelease bool) error {
	if err := r.current.Key.CheckSigned(r.pins.LedgerID, *s.request, claim); err != nil {
		return err
	}
	members := r.policy.Board.Members
	err := r.current.CheckUsable(members)
	if err != nil && byFirstRelease && len(members) == 1 && members[0].Name == r.tiedToName {
		r.byNameAlone = append(r.byNameAlone, s.SequenceNumber)
		return nil
	}
	return err
}

func (r *recoveries) finish(report *Report) error {
	if r.set > 0 {
		report.checked("%s: asked for by the sole member", count(r.set, "new recovery key"))
	}
	if r.recovered > 0 {
		report.checked("%s of the sole member: signed by the recovery key", count(r.recovered, "replacement"))
	}
	for _, record := range r.byNameAlone {
		report.trusted("that the recovery in record %d replaced the key's owner, and not another member of that name, which the first release allowed", record)
	}
	return nil
}
