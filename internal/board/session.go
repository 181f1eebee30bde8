package board

import (
	"encoding/json/jsontext"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// SessionKeeper is a govern.Source whose tools act on state that lives outside
// bylaw, such as a browser's page. It ignores proposals for other tools.
type SessionKeeper interface {
	// KeepSession stages that a new proposal is to run in its requester's present session.
	KeepSession(*govern.Call, *Proposal) error
	// DescribeSession returns nil if there is nothing to say.
	DescribeSession(*govern.Call, *Proposal) (*SessionView, error)
}

// SessionView says in which session of an upstream server a proposal runs, or ran.
type SessionView struct {
	// Kind is own, fresh, shared or stateless, and Summary says so in a sentence.
	Kind    string `json:"kind"`
	Summary string `json:"summary"`
	// CallsSince counts the requester's calls on that server since it asked. LatestCalls has the last of them, oldest first.
	CallsSince  int64         `json:"calls_since"`
	LatestCalls []SessionCall `json:"latest_calls,omitempty"`
}

// SessionCall is a call that reached a server. Facts are the arguments that the policy read.
type SessionCall struct {
	AuditID int64          `json:"audit_id"`
	At      time.Time      `json:"at"`
	Tool    string         `json:"tool"`
	Facts   jsontext.Value `json:"facts,omitzero"`
}

func (p *Proposal) keepSession(c *govern.Call) error {
	for _, source := range c.Catalogue().Sources() {
		if keeper, ok := source.(SessionKeeper); ok {
			if err := keeper.KeepSession(c, p); err != nil {
				return err
			}
		}
	}
	return nil
}

// session returns nil to an agent.
func (p *Proposal) session(c *govern.Call) (*SessionView, error) {
	if c.Caller().Kind != authority.KindMember && c.Caller() != authority.Operator {
		return nil, nil
	}
	for _, source := range c.Catalogue().Sources() {
		if keeper, ok := source.(SessionKeeper); ok {
			if view, err := keeper.DescribeSession(c, p); view != nil || err != nil {
				return view, err
			}
		}
	}
	return nil, nil
}
