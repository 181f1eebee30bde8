package host

import (
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

// Contact is when a credential's hook last asked. A hook that was removed, or that its client skips, shows as silence.
type Contact struct {
	// Credential is its name, or empty for all bare tokens of the seat.
	Credential string    `json:"credential"`
	Seat       string    `json:"seat"`
	LastCall   time.Time `json:"last_call,omitzero"`
}

var contacts = store.Table[Contact]{Kind: "hook_contact"}

func init() {
	contacts.Index = func(c *Contact) store.Meta { return store.Meta{ID: contacts.NamedID(c.Seat, c.Credential)} }
}

func noteContact(c *govern.Call) error {
	return contacts.Put(c.Tx, &Contact{Credential: c.Who(), Seat: c.Caller().Name, LastCall: c.Now})
}

// Contacts returns one for each active credential, and for each seat whose hook has used a bare token.
func Contacts(tx *store.Tx) (all []Contact, err error) {
	heard, err := contacts.All(tx, store.Query{})
	if err != nil {
		return nil, err
	}
	lastCalls := map[Contact]time.Time{}
	for _, contact := range heard {
		lastCalls[Contact{Credential: contact.Credential, Seat: contact.Seat}] = contact.LastCall
		if contact.Credential == "" {
			all = append(all, *contact)
		}
	}
	credentials, err := tokens.Credentials.All(tx, store.Query{States: store.In(tokens.Active)})
	for _, credential := range credentials {
		contact := Contact{Credential: credential.Name, Seat: credential.Seat}
		contact.LastCall = lastCalls[contact]
		all = append(all, contact)
	}
	return all, err
}
