package console

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/mcp/clientconfig"
)

var connectForm = form{
	Title: "Connect an agent", Section: "agents",
	Lead: "Once the board approves, you are shown a credential for the seat, with the settings to give the agent’s program.",
	Inputs: func(v *visit, _ url.Values) ([]*input, error) {
		seats, err := seatChoices(v)
		var clients []choice
		for _, client := range clientconfig.Clients {
			if client != clientconfig.Generic {
				clients = append(clients, choice{client.Name, client.Title})
			}
		}
		return []*input{
			{Name: "seat", Label: "Seat", Value: policy.IntegratorSeat, Choices: append(seats, choice{policy.BoardSeat, "board, which can only read"})},
			{Name: "client", Label: "The agent’s program", Choices: append(clients, choice{clientconfig.Generic.Name, "Another MCP client"})},
			{Name: "name", Label: "Whose it is", Optional: true, Max: 64, Hint: "Such as chair-laptop. The ledger names it beside each call."},
		}, err
	},
	Draft: func(v *visit, s *sheet) (*draft, error) {
		in := tokens.ConnectInput{Seat: s.value("seat"), Client: s.value("client")}
		in.Name = cmp.Or(s.value("name"), strings.TrimSuffix(in.Seat+"-"+in.Client, "-"+clientconfig.Generic.Name))
		return v.draftCall(s, policy.ConnectTool, in)
	},
}

// collected is shown once, and kept nowhere.
type collected struct {
	Key      string    `json:"key"`
	Settings []snippet `json:"settings"`
}

// snippet is text to add to one of a client's files.
type snippet struct {
	File string `json:"file"`
	Text string `json:"text"`
}

// CollectOrder returns the order that gives a member the credential which the board approved.
// It takes a signature, since a session must not be enough to get a seat.
func (c *Console) CollectOrder() *board.Order {
	return board.DefineOrder("collect_credential", "/proposals/{id}/credential", func(call *govern.Call, id string, _ govern.NoInput) (*collected, error) {
		connection, key, err := tokens.Collect(call, id)
		if err != nil {
			return nil, err
		}
		settings, err := c.settingsFor(cmp.Or(clientconfig.Named(connection.Client), clientconfig.Generic), key)
		return &collected{key, settings}, err
	})
}

// settingsFor is for another machine, of which it knows only the usual places.
func (c *Console) settingsFor(client *clientconfig.Client, key string) (all []snippet, err error) {
	link := clientconfig.Link{Program: "bylaw-agent", Key: key}
	if link.URL, err = client.URL(c.ServiceURL, ""); err != nil {
		return nil, err
	}
	for _, setting := range client.Settings(clientconfig.Home{Dir: "~", Getenv: func(string) string { return "" }}, link) {
		if setting.Optional {
			continue
		}
		text, err := clientconfig.Snippet(setting.File, setting)
		if err != nil {
			return nil, err
		}
		all = append(all, snippet{cmp.Or(setting.File, "your MCP client’s config"), text})
	}
	return all, nil
}

func (v *visit) readyConnections(in *inbox) error {
	ready, err := tokens.Connections.List(v.Tx, store.Query{States: []string{tokens.Ready}, Owner: v.Caller().String(), Limit: listed})
	for _, connection := range ready.Items {
		if v.Now.Before(connection.ExpiresAt) {
			in.Mine = append(in.Mine, entry{
				ID: connection.ProposalID, Icon: "key", Need: "Collect", Deadline: connection.ExpiresAt, Ends: "Lapses",
				Headline: sentence("The credential %s is ready", govern.Quoted(connection.Name)), By: sentence("For the seat %s", connection.Seat),
			})
		}
	}
	return err
}

// addConnection says what has come of a proposal to connect an agent, and offers its credential to the member who asked.
func (v *visit) addConnection(it *item, p *board.Proposal) error {
	if p.Tool != policy.ConnectTool {
		return nil
	}
	connection, err := tokens.Connections.Find(v.Tx, tokens.ConnectionID(p.ID))
	switch {
	case connection == nil:
	case connection.State == tokens.Collected:
		it.Note = link(connection.CredentialID, "The credential") + " has been shown. If it is lost, disconnect it and connect the agent again."
		it.related = append(it.related, connection.CredentialID)
	case !v.Now.Before(connection.ExpiresAt):
		it.Note = "The credential was not collected in time, so none was made."
	case connection.Member != v.Caller():
		it.Note = sentence("%s has yet to collect the credential.", connection.Member.Name)
	default:
		it.Actions = append(it.Actions, action{
			Name: "collect", Label: "Show the credential", Style: "primary", Question: "Show the credential now?", Done: "The credential works from now on.",
			Detail: "It is shown once, so do this where you can copy it to the agent’s computer.", Path: v.console.CollectOrder().Path(p.ID), Body: govern.NoInput{},
		})
	}
	return err
}
