package gateway

import (
	"bytes"
	"context"
	"encoding/json/jsontext"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// tool is one definition of a server's tool, prompt or method, as an action.
type tool struct {
	govern.Tool
	server *server
	// given is the server's own name for it.
	given      string
	definition Definition
	version    authority.ToolVersion
	// digest is the version's sum.
	digest, pinID, subject string
	// order grows with each version of any tool that the server is seen to offer.
	order int64
	// mirrored is set if the server wants some arguments in HTTP headers too.
	mirrored  *protocol.Tool
	needsTask bool
}

func action(name string) govern.Tool {
	return govern.Tool{
		// Whatever a server hints, its tool is a mutation: it is classed, and stops in a pause.
		Spec: govern.Spec{Name: name, Toolset: govern.ToolsetUpstream, KeyOptional: true, Private: true, Outside: true, Waits: true,
			Explain: func(arguments, _ jsontext.Value) govern.Meaning { return withArguments(explainAction(name), arguments) }},
		Decode: decoderOf(name),
	}
}

func newTool(s *server, o *offer) *tool {
	t := &tool{Tool: action(o.name), server: s, given: o.Name, definition: o.Definition, pinID: Pins.NamedID(o.name), order: s.versions.Add(1)}
	t.version = authority.ToolVersion{Definition: o.digest, Server: s.identity.Digest}
	t.digest, t.subject = t.version.Sum(), t.version.Subject(s.identity.Place)
	t.Description, t.Examine, t.Run = o.Description, t.examine, t.run
	t.Local, t.needsTask = s.isLocal(), o.needsTask
	if o.Method != "" {
		t.Schema = o.argumentSchema()
		return t
	}
	t.Schema, t.ClashingArgs = inputSchema(o.InputSchema, conditions...)
	flat, _ := inputSchema(o.InputSchema)
	t.Listed = protocol.Tool{
		Name: o.name, Title: o.Title, Description: o.Description, Annotations: o.Annotations,
		RawInputSchema: []byte(flat), RawOutputSchema: []byte(outputSchema(o.OutputSchema)),
	}
	if bytes.Contains(o.InputSchema, []byte("x-mcp-header")) {
		t.mirrored = &protocol.Tool{RawInputSchema: []byte(o.InputSchema)}
	}
	return t
}

// checkPin refuses a version that is not the pinned one. While any replica has
// seen a change, none serves the tool.
func (t *tool) checkPin(tx *store.Tx) (*Pin, error) {
	pin, err := Pins.Cached(tx, t.pinID)
	if err != nil || pin != nil && pin.Changed == nil && pin.Pinned.Digest == t.digest {
		return pin, err
	}
	news := "has changed"
	if pin != nil {
		news = pin.News()
	}
	return nil, govern.Refuse(govern.Forbidden, "the tool %s %s, so it is withheld until the board accepts it", t.Name, news).
		WithHint("A member reviews it with `bylaw board accept-tool`. Go on with other work.")
}

// examine has the board sign the definition and the server with the arguments, so
// that an approval cannot outlive either.
func (t *tool) examine(c *govern.Call) error {
	pin, err := t.checkPin(c.Tx)
	if err != nil {
		return err
	}
	if t.Local {
		if err := t.server.checkPrivate(c.Arguments, t.server.folders); err != nil {
			return err
		}
	}
	c.Subject = t.subject
	if c.Approval != nil && c.Approval.Terms.Subject == t.version.BareSubject() && pin.Inherited == t.version.Server {
		c.Subject = t.version.BareSubject()
	}
	return t.server.signRoots(c)
}

func (t *tool) run(c *govern.Call) (any, error) {
	if c.DryRun {
		return nil, nil
	}
	found, err := t.server.routeCall(c)
	if err != nil {
		return nil, err
	}
	switch now := found.tools[t.Name]; {
	case now == nil:
		return nil, t.server.lacks(t.Name)
	case now.digest != t.digest:
		// A session that is only behind the pin is replaced when it is listed again.
		found.connection.demand()
		tx := c.Reread()
		if pin, err := Pins.Cached(tx, t.pinID); err != nil {
			return nil, err
		} else if pin != nil && pin.Changed != nil {
			_, err := now.checkPin(tx)
			return nil, err
		}
		return nil, govern.Refuse(govern.Busy, "the definition of %s changed just now", t.Name).WithHint("List the tools again.")
	}
	call := &forwarding{tool: t, arguments: c.Arguments, kept: c.Approval != nil || c.IdempotencyKey != "", proposal: c.ProposalID, route: found}
	call.signed, call.record, call.origin = c.Class >= govern.ProposalClass, c.Record.RecordID, c.Origin
	call.signedRoots = signedRoots(c)
	announces := c.Approval == nil && found.kind == ownSession && !found.session.announced.Load()
	c.Then(func(ctx context.Context) (jsontext.Value, *govern.Failure) {
		if announces {
			found.session.announced.Store(true)
		}
		return call.run(ctx)
	})
	if announces {
		return nil, t.server.announce(c, found)
	}
	return nil, nil
}

// unlisted stands for a tool that the server has not listed, and may yet.
func (s *server) unlisted(name string) *govern.Tool {
	t := action(name)
	t.Examine = func(c *govern.Call) error {
		found, _ := govern.Once(c, "upstream tools", func(ctx context.Context) (*state, error) {
			lead := s.lead.Load()
			if c.Approval != nil {
				lead.demand()
			}
			return lead.current(ctx), nil
		})
		switch {
		case found.session == nil:
			return s.down(found)
		case found.tools[name] == nil:
			return s.lacks(name)
		case c.Unattended || len(found.tools[name].ClashingArgs) == 0: // the arguments were read as that tool reads them
			c.Tool = &found.tools[name].Tool
			return c.Tool.Examine(c)
		}
		return govern.Refuse(govern.Busy, "the upstream server %s has only just listed %s", s.Name, name).WithHint("Call again.")
	}
	return &t
}

func (s *server) down(found *state) error {
	refusal := govern.Refuse(govern.Busy, "the upstream server %s is not connected: %s", s.Name, found.problem).
		WithHint("Nothing was sent. bylaw keeps trying to connect, so call again later.")
	refusal.Unreachable = true
	return refusal
}

func (s *server) lacks(name string) error {
	return govern.Refuse(govern.NotFound, "the upstream server %s has no tool named %s", s.Name, name).
		WithHint("tools/list shows the tools that you may call.")
}
