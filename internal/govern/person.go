package govern

import (
	"context"
	"strings"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// Identity is what a seat token proves.
type Identity struct {
	Agent authority.Agent
	// Origin is Call.Origin.
	Origin []string
	// Who is the name of the credential that the token stems from, and Run the run that it was made for. Either may be empty.
	Who, Run string
}

// maxClaim bounds each thing that a client says of itself, as the ledger keeps it for good.
const maxClaim = 64

type clientKey struct{}

// WithClient has the records of calls under ctx name the client, as it describes itself.
func WithClient(ctx context.Context, name, version, model, session string) context.Context {
	return context.WithValue(ctx, clientKey{}, records.Person{
		Client: plainClaim(name), ClientVersion: plainClaim(version), Model: plainClaim(model), Session: plainClaim(session),
	})
}

// plainClaim leaves a short name, with nothing that a terminal or a page would act on.
func plainClaim(text string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(" ._-+/:@()[]", r) {
			return r
		}
		return '_'
	}, text[:min(len(text), maxClaim)])
}

// identify makes the token's holder the caller.
func (c *Call) identify(id Identity) {
	c.caller, c.Origin = id.Agent, id.Origin
	c.person, _ = c.Context().Value(clientKey{}).(records.Person)
	c.person.Who, c.person.Run = id.Who, id.Run
}

// Person returns who is behind the caller. In an approved proposal that bylaw runs, that is who filed it.
func (c *Call) Person() records.Person { return c.person }

// Who returns the name of the credential that the caller's token stems from, or "" if there is none.
func (c *Call) Who() string { return c.person.Who }

// SetPerson is SetCaller's companion, for a step that acts for a seat.
func (c *Call) SetPerson(person records.Person) {
	if !c.internal {
		panic("a tool cannot change its caller")
	}
	c.person = person
}

// actAsFiler gives a call that bylaw makes for a proposal the person who filed it.
func (c *Call) actAsFiler(approval *Approval) (err error) {
	if approval.Person != nil {
		c.person = *approval.Person
		return nil
	}
	c.person = records.Person{}
	c.person.Who, err = c.engine.parts.Authenticator.CredentialName(c.Tx, approval.Origin)
	return err
}

// DoFor is Do for a step that the holder of a seat token asks for.
func (e *Engine) DoFor(ctx context.Context, token, name string, decide Hook) Answer {
	id, err := e.parts.Authenticator.Authenticate(e.store.Begin(ctx), token)
	if err != nil {
		return AnswerOf(nil, err)
	}
	return e.doAs(ctx, id, name, decide)
}

func (e *Engine) doAs(ctx context.Context, id Identity, name string, decide Hook) Answer {
	return e.Do(ctx, id.Agent, name, func(c *Call) error {
		c.identify(id)
		return decide(c)
	})
}
