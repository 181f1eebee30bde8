package board

import (
	"bytes"
	"errors"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Filing is what a proposal says beside its action.
type Filing struct {
	Title, Rationale string
	Manual           bool
	Watcher          *Watcher
	// ByCall is set when a held call files its own proposal.
	ByCall bool
}

// latestFiling points from a caller and an action to the last proposal for them, if there is one.
type latestFiling struct {
	ID         string    `json:"id"`
	ProposalID string    `json:"proposal_id"`
	ExpiresAt  time.Time `json:"expires_at"`
	// Keys are those of the calls that were given a draft, and belong to the next proposal.
	Keys []govern.HeldKey `json:"keys,omitempty"`
}

var latestFilings = store.Table[latestFiling]{
	Kind: "latest_filing", Unlisted: true,
	Index: func(f *latestFiling) store.Meta { return store.Meta{ID: f.ID, PurgeAt: f.ExpiresAt} },
}

// latestFilingID goes by the credential's name too, so that nobody joins another person's proposal.
func latestFilingID(c *govern.Call, action *govern.Action, who ...string) string {
	return latestFilings.NamedID(append([]string{c.Caller().URN(), action.Name, string(action.Arguments)}, who...)...)
}

// findLatest returns the caller's latestFiling for an action, and its proposal or nil.
func findLatest(c *govern.Call, action *govern.Action) (*latestFiling, *Proposal, error) {
	id, seatsID := latestFilingID(c, action, c.Who()), latestFilingID(c, action)
	if err := c.Prefetch(id, seatsID); err != nil {
		return nil, nil, err
	}
	latest, err := latestFilings.Find(c.Tx, id)
	if latest == nil && err == nil { // one from before proposals named a person is the whole seat's
		latest, err = latestFilings.Find(c.Tx, seatsID)
	}
	if latest == nil || err != nil {
		return &latestFiling{ID: id}, nil, err
	}
	latest.ID = id
	p, err := Proposals.Find(c.Tx, latest.ProposalID)
	return latest, p, err
}

// File stages a proposal for an examined and classed call: c's Preview of an
// action, or c itself where a tool asks for a co-signature of its own accord. If
// the caller already has one pending for that action, it returns that one.
func File(c, action *govern.Call, filing Filing) (*Proposal, error) {
	class := max(1, action.Class, c.RequestedClass)
	latest, last, err := findLatest(c, action.Action)
	if err != nil {
		return nil, err
	}
	if last != nil && last.State == lifecycle.ProposalPending && c.Before(last.ExpiresAt) && last.Class >= class && last.isSameAction(action) {
		last.linkRecord(c)
		if filing.Watcher != nil && last.Watcher == nil {
			last.Watcher = filing.Watcher
			return last, last.save(c)
		}
		return last, c.BindKeys(latest.Keys, last.ID)
	}

	if err := c.OverRate(); err != nil {
		return nil, err
	}
	salt := govern.NewSalt()
	p := &Proposal{
		Terms: authority.Terms{
			ID: store.NewID(), Requester: c.Caller(), Tool: action.Name, Class: class, Subject: action.Subject,
			ExpiresAt: c.Now.Add(proposalTTL(c)),
			Digest:    authority.ActionDigest(salt, action.Arguments, action.SignedContext),
		},
		State: lifecycle.ProposalPending, Title: filing.Title, Rationale: filing.Rationale, Watcher: filing.Watcher,
		Manual: filing.Manual || action.Tool.OnlyPermits, OnlyPermits: action.Tool.OnlyPermits, FiledByCall: filing.ByCall, Uncollected: filing.ByCall,
		Arguments: action.Arguments, SignedContext: action.SignedContext, Salt: salt, Reason: action.Reason,
		FiledQuorum: c.Policy.Quorum(class), CreatedAt: c.Now, Private: action.Tool.Private, Outside: action.Tool.Outside,
		TextExpires: action.Tool.Waits, Origin: c.Origin, Person: new(c.Person()), ItemID: action.DryRunChange.ID, Target: targetOf(action),
	}
	if action.Tool.Replaces {
		p.ItemName, p.Changes = action.DryRunChange.Name(), action.DryRunChange.Changes()
		if p.Basis, err = basisOf(action.DryRunChange.Before); err != nil {
			return nil, err
		}
	}
	p.Appeal = c.IsStopped()
	p.linkRecord(c)
	c.Prove(p.Terms)
	if err := p.keepSession(c); err != nil {
		return nil, err
	}
	if err := c.BindKeys(latest.Keys, p.ID); err != nil {
		return nil, err
	}
	// An outcome of the proposal's last moment can still be collected.
	if err := latestFilings.Put(c.Tx, &latestFiling{ID: latest.ID, ProposalID: p.ID, ExpiresAt: p.ExpiresAt.Add(proposalTTL(c))}); err != nil {
		return nil, err
	}
	if err := errors.Join(Proposals.Insert(c.Tx, p), p.tellFiled(c)); err != nil {
		return nil, err
	}
	return p, c.CheckOpen()
}

// proposalTTL gives a member's own at least a day, so that no TTL can lock the board out.
func proposalTTL(c *govern.Call) time.Duration {
	if c.Caller().Kind == authority.KindMember {
		return max(c.Policy.Proposals.TTL.Std(), 24*time.Hour)
	}
	return c.Policy.Proposals.TTL.Std()
}

// isSameAction reports whether the same arguments still stand for the same thing. A
// subject says that by itself, as what is referred to may include a report that ages.
func (p *Proposal) isSameAction(action *govern.Call) bool {
	if action.Tool.Replaces && p.checkBasis(action.DryRunChange) != nil {
		return false
	}
	return p.Subject == action.Subject && (p.Subject != "" || bytes.Equal(p.SignedContext, action.SignedContext))
}

// CreateInput is the input of proposal_create.
type CreateInput struct {
	Tool      string    `json:"tool" max:"128" doc:"The tool to run once approved."`
	Arguments args.Free `json:"arguments" max:"4000000" doc:"Its exact arguments. They cannot be changed after filing."`
	Title     string    `json:"title" max:"300" doc:"What you want, in one line, for a person."`
	Rationale string    `json:"rationale,omitzero" doc:"Why the board should agree."`
	Execution string    `json:"execution,omitzero" enum:"automatic,manual" doc:"automatic (the default) runs it on approval; manual waits for you to call the tool with proposal_id."`
}

// Validate takes a token out of the inner arguments, before anything is hashed or stored.
func (in *CreateInput) Validate() error {
	object, err := args.ParseWide(in.Arguments)
	if err != nil {
		return err
	}
	if _, had := object.Take("seat_token"); had {
		in.Arguments = args.Free(object.Canonical())
	}
	return nil
}

var proposalCreate = govern.Define(govern.Spec{
	Name: "proposal_create", CreatesProposals: true,
	Description: "Ask the board to approve a call that was refused with PROPOSAL_REQUIRED: pass its draft_proposal, with a rationale. " +
		"It runs once, by itself, when members have signed, which can take days. The outcome comes as news.",
}, create)

func create(c *govern.Call, in CreateInput) (*View, error) {
	asked := c.Catalogue().Parse(in.Tool, in.Arguments)
	if err := refuseIfRejected(c, asked); err != nil {
		return nil, err
	}
	action, err := c.Preview(asked)
	if err != nil {
		return nil, err
	}
	p, err := File(c, action, Filing{Title: in.Title, Rationale: in.Rationale, Manual: in.Execution == "manual"})
	if err != nil {
		return nil, err
	}
	return p.View(c, true), nil
}

// ProposeOrder is a member's own proposal to change the policy.
var ProposeOrder = DefineOrder(authority.ActionPropose, "/proposals", proposePolicy)

func proposePolicy(c *govern.Call, _ string, in proposeInput) (*View, error) {
	patch, err := in.patchOverPresent(c)
	if err != nil {
		return nil, err
	}
	return create(c, CreateInput{
		Tool: "policy_update", Arguments: args.Free(`{"policy":` + patch.String() + `}`),
		Title: in.Title, Rationale: in.Rationale,
	})
}

type proposeInput struct {
	Policy args.Free `json:"policy" max:"1000000"`
	// Base is the digest of the policy that the patch was written against, if that may be an earlier one.
	Base      string `json:"base,omitzero" max:"64"`
	Title     string `json:"title" max:"300"`
	Rationale string `json:"rationale,omitzero"`
}

// patchOverPresent returns the patch that does to the present policy what the member's does to its base.
func (in proposeInput) patchOverPresent(c *govern.Call) (args.Free, error) {
	if in.Base == "" || in.Base == c.Policy.Digest {
		return in.Policy, nil
	}
	base, err := c.PolicyWithDigest(in.Base)
	if err != nil {
		return nil, err
	}
	changed, err := base.Patch(in.Policy)
	if err != nil {
		return nil, govern.Refuse(govern.Invalid, "policy: %.1000v", err)
	}
	merged, err := c.Policy.Merge(base, changed)
	if err != nil {
		return nil, govern.Refuse(govern.Conflict, "this change is stale: %.1000v", err).WithHint("Look at the present policy, and ask again.")
	}
	return c.Policy.PatchTo(merged)
}
