package attest

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox/notice"
)

const (
	keptViolations = 50
	// alertEvery spares the board a notice for each call of an agent that drift does not stop.
	alertEvery   = 10 * time.Minute
	receiptEvent = "INTERACTION_RECEIPT"
)

// Violation is one time that an agent drifted.
type Violation struct {
	Type      string    `json:"type"`
	Tool      string    `json:"tool,omitzero"`
	Action    string    `json:"enforcement_action"`
	ReceiptID string    `json:"receipt_id"`
	At        time.Time `json:"at"`
}

// driftHistory is an agent's latest drift since the board last freed it. Its receipts hold all of it.
type driftHistory struct {
	ID         string      `json:"id"`
	Violations []Violation `json:"violations"`
	AlertedAt  time.Time   `json:"alerted_at,omitzero"`
	// SilentAt is when its last reported silence fell due.
	SilentAt time.Time `json:"silent_at,omitzero"`
	// Unseen is the agent, until a member has seen drift that could otherwise end with the agent itself.
	Unseen authority.Agent `json:"unseen,omitzero"`
}

var driftHistories = store.Table[driftHistory]{
	Kind: "conduct", States: []string{driftSeen, driftUnseen},
	Index: func(h *driftHistory) store.Meta {
		if h.Unseen == (authority.Agent{}) {
			return store.Meta{ID: h.ID, State: driftSeen}
		}
		return store.Meta{ID: h.ID, State: driftUnseen}
	},
}

func driftHistoryOf(c *govern.Call, agent authority.Agent) (*driftHistory, error) {
	id := driftHistories.NamedID(agent.URN())
	found, err := driftHistories.Find(c.Tx, id)
	return cmp.Or(found, &driftHistory{ID: id}), err
}

// driftReceipt returns the receipt for drift of the lineage's own agent. Its
// response is never milder than an ancestor's, even one that has tightened since.
func (line lineage) driftReceipt(violation string) authority.Receipt {
	action := line[0].artifact.Enforcement.Response()
	for _, l := range line[1:] {
		if response := l.artifact.Enforcement.Response(); authority.Milder(action, response) {
			action = response
		}
	}
	return authority.Receipt{
		Agent: line[0].Agent, ArtifactHash: line[0].ArtifactHash, DriftDetected: true,
		Violation: violation, Action: action, PortalState: authority.StateAfter(action),
	}
}

func markReceipt(record *records.Record, agent authority.Agent) {
	record.EventType, record.ActionDetail.ItemID = receiptEvent, PortalID(agent)
}

// reportDrift is enforce for drift that bylaw saw by itself, whose receipt is a record of its own.
func reportDrift(c *govern.Call, receipt authority.Receipt) error {
	record, err := c.Append(portalAgent, "portal_drift", receipt)
	if err != nil {
		return err
	}
	markReceipt(record, receipt.Agent)
	return enforce(c, receipt, record.RecordID)
}

// enforce stages what follows drift, and tells the board.
func enforce(c *govern.Call, receipt authority.Receipt, receiptID string) error {
	agent := receipt.Agent
	past, err := driftHistoryOf(c, agent)
	if err != nil {
		return err
	}
	past.Violations = append(past.Violations[max(0, len(past.Violations)-keptViolations+1):],
		Violation{Type: receipt.Violation, Tool: receipt.Tool, Action: receipt.Action, ReceiptID: receiptID, At: c.Now})
	if agent.Delegation != "" || receipt.PortalState == lifecycle.PortalTerminated {
		past.Unseen = agent
	}
	told := notice.Notice{ItemID: PortalID(agent), Text: fmt.Sprintf("%s drifted (%s), and ", agent, receipt.Violation)}
	switch receipt.PortalState {
	case lifecycle.PortalQuarantined:
		told.Kind, told.Text = notice.AgentQuarantined, told.Text+"is quarantined. Its work is held until the board attests it again or revokes it."
		err = quarantine(c, agent)
	case lifecycle.PortalTerminated:
		told.Kind, told.Text = notice.AgentTerminated, told.Text+"is terminated with its sub-agents."
		err = newCleanup(c).terminate(agent, authority.CauseDrift, "")
	default:
		if c.Now.Sub(past.AlertedAt) < alertEvery {
			return driftHistories.Put(c.Tx, past)
		}
		told.Kind, told.Text, past.AlertedAt = notice.AgentDrifted, told.Text+"goes on, as its trigger is ALERT_ONLY.", c.Now
	}
	return errors.Join(err, driftHistories.Put(c.Tx, past), notice.Post(c, told))
}

func quarantine(c *govern.Call, agent authority.Agent) error {
	portal, err := Portals.Get(c.Tx, PortalID(agent))
	if err != nil {
		return err
	}
	if portal.watched() && c.Caller() != portalAgent {
		c.Wake(PortalWorkflow, PortalID(agent))
	}
	portal.State, portal.Cause, portal.Since = lifecycle.PortalQuarantined, authority.CauseDrift, c.Now
	portal.Stops++
	return Portals.Put(c.Tx, portal)
}
