package tokens

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// collectWithin is how long after its approval a credential can be collected.
const collectWithin = 3 * 24 * time.Hour

// The states of a Connection.
const (
	Ready     = "ready"
	Collected = "collected"
)

// ConnectInput is what members sign to connect an agent.
type ConnectInput struct {
	Seat string `json:"seat" max:"32"`
	Name string `json:"name" max:"64"`
	// Client only says whose settings to show with the credential.
	Client string `json:"client,omitzero" max:"32"`
}

// Validate keeps the name to one line, as the signed text holds it.
func (in *ConnectInput) Validate() error {
	if strings.ContainsFunc(in.Name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return errors.New("name: must have only characters that print")
	}
	return nil
}

// Connection is the board's leave for one member to make one credential. The
// credential is made only when it is collected, so its text is never stored.
type Connection struct {
	ConnectInput
	ProposalID string          `json:"proposal_id"`
	Member     authority.Agent `json:"member"`
	State      string          `json:"state"`
	ExpiresAt  time.Time       `json:"expires_at"`
	// CredentialID is set once it is collected.
	CredentialID string `json:"credential_id,omitzero"`
}

const connectionKind = "connection"

// Connections are listed by the member who asked.
var Connections = store.Table[Connection]{
	Kind: connectionKind, States: []string{Ready, Collected},
	Index: func(c *Connection) store.Meta {
		return store.Meta{ID: ConnectionID(c.ProposalID), State: c.State, Owner: c.Member.String()}
	},
}

// ConnectionID returns the id of the Connection that comes of a proposal.
func ConnectionID(proposalID string) string {
	return (&store.Table[Connection]{Kind: connectionKind}).NamedID(proposalID)
}

type connectResult struct {
	CollectBy time.Time `json:"collect_by"`
}

var connectTool = govern.DefineExamined(govern.Spec{
	Name: policy.ConnectTool, Description: "Let the member who asks make one credential for a seat.",
	MembersMayPropose: true, Private: true, Explain: explainConnect,
}, func(c *govern.Call, in ConnectInput) error {
	if c.Caller().Kind != authority.KindMember {
		return govern.Refuse(govern.Forbidden, "only a member may ask to connect an agent")
	}
	c.Subject = "seat " + in.Seat + " for " + in.Name
	return requireSeat(c, in.Seat)
}, func(c *govern.Call, in ConnectInput) (connectResult, error) {
	connection := &Connection{ConnectInput: in, Member: c.Caller(), State: Ready, ExpiresAt: c.Now.Add(collectWithin)}
	result := connectResult{connection.ExpiresAt}
	if c.Approval == nil {
		return result, nil // it is only being tried out
	}
	connection.ProposalID = c.Approval.Terms.ID
	return result, Connections.Insert(c.Tx, connection)
})

func explainConnect(arguments, _ jsontext.Value) govern.Meaning {
	var in ConnectInput
	if json.Unmarshal(arguments, &in) != nil {
		return govern.Meaning{}
	}
	return govern.Meaning{
		Topic: "agent", Headline: govern.Say("Connect %s to the seat %s", govern.Quoted(in.Name), in.Seat),
		Effect: "The member who asked is shown one credential, in the console. Whoever holds it can act as " + in.Seat + " until a member disconnects it.",
	}
}

// Connecting is the source of the tool that connects an agent, which no list shows, as no agent can call it.
type Connecting struct{}

// Lookup implements govern.Source.
func (Connecting) Lookup(name string) *govern.Tool {
	if name != policy.ConnectTool {
		return nil
	}
	return connectTool
}

// Tools implements govern.Source.
func (Connecting) Tools() []*govern.Tool { return nil }

// Collect stages the credential that a proposal allowed its caller, and returns its text.
func Collect(c *govern.Call, proposalID string) (connection *Connection, key string, err error) {
	connection, err = Connections.Find(c.Tx, ConnectionID(proposalID))
	switch {
	case err != nil:
		return nil, "", err
	case connection == nil:
		return nil, "", govern.Refuse(govern.NotFound, "the board has approved no connection under that proposal")
	case connection.Member != c.Caller():
		return nil, "", govern.Refuse(govern.Forbidden, "only %s, who asked for this credential, may collect it", connection.Member.Name)
	case connection.State != Ready:
		return nil, "", govern.Refuse(govern.Conflict, "this credential has been shown, and is shown only once").WithHint("If it is lost, disconnect it and connect the agent again.")
	case !c.Before(connection.ExpiresAt):
		return nil, "", govern.Refuse(govern.Conflict, "this credential was not collected in time").WithHint("Connect the agent again.")
	}
	key = newKey()
	connection.State, connection.CredentialID = Collected, Credentials.NamedID(key)
	if _, err := Create(c, connection.CredentialID, connection.Seat, connection.Name); err != nil {
		return nil, "", err
	}
	return connection, key, Connections.Put(c.Tx, connection)
}
