package upstream

import (
	"bytes"
	"context"

	"github.com/go-json-experiment/json/jsontext"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/args"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/store"
)

// tool is one definition of a server's tool, as an action.
type tool struct {
	govern.Tool
	server *server
	// given is the server's own name for it.
	given         string
	digest, pinID string
	// mirrored is set if the server wants some arguments in HTTP headers too.
	mirrored *protocol.Tool
}

func action(name string) govern.Tool {
	return govern.Tool{
		// Whatever a server hints, its tool is a mutation: it is classed, and stops in a pause.
		Spec: govern.Spec{Name: name, Toolset: govern.ToolsetUpstream, KeyOptional: true, Private: true, Outside: true},
		// The server judges its own arguments. The text that is classed and hashed is the text that it gets.
		Decode: func(object *args.Object) (any, jsontext.Value, error) { return nil, object.Canonical(), nil },
	}
}

func newTool(s *server, o *offer) *tool {
	t := &tool{Tool: action(o.name), server: s, given: o.Name, digest: o.digest, pinID: pins.NamedID(o.name)}
	t.Description, t.Examine, t.Run = o.Description, t.examine, t.run
	t.Local = s.isLocal()
	t.Schema, t.Owns = inputSchema(o.InputSchema)
	t.Listed = protocol.Tool{
		Name: o.name, Title: o.Title, Description: o.Description, Annotations: o.Annotations,
		RawInputSchema: []byte(t.Schema), RawOutputSchema: []byte(outputSchema(o.OutputSchema)),
	}
	if bytes.Contains(o.InputSchema, []byte("x-mcp-header")) {
		t.mirrored = &protocol.Tool{RawInputSchema: []byte(o.InputSchema)}
	}
	return t
}

// checkPin refuses a definition that is not the pinned one. While any replica has
// seen a change, none serves the tool.
func (t *tool) checkPin(tx *store.Tx) error {
	pin, err := pins.Cached(tx, t.pinID)
	if err == nil && (pin == nil || pin.Changed != nil || pin.Pinned.Digest != t.digest) {
		return govern.Refuse(govern.Forbidden, "the definition of %s has changed, so it is withheld until the board accepts the change", t.Name).
			WithHint("A member reviews it with `bylaw board accept-tool`. Go on with other work.")
	}
	return err
}

// examine has the board sign the definition with the arguments, so that an
// approval cannot outlive it.
func (t *tool) examine(c *govern.Call) error {
	c.Subject = "tool definition sha256:" + t.digest
	return t.checkPin(c.Tx)
}

func (t *tool) run(c *govern.Call) (any, error) {
	if c.DryRun {
		return nil, nil
	}
	found := t.server.stateFor(c)
	switch now := found.tools[t.Name]; {
	case found.session == nil:
		return nil, t.server.down(found)
	case now == nil:
		return nil, t.server.lacks(t.Name)
	case now.digest != t.digest:
		if err := now.checkPin(c.Engine().Store().Begin(c.Context())); err != nil {
			return nil, err
		}
		return nil, govern.Refuse(govern.Busy, "the definition of %s changed just now", t.Name).WithHint("List the tools again.")
	}
	call := &forwarding{tool: t, arguments: c.Arguments, kept: c.Approval != nil || c.IdempotencyKey != "", approved: c.Approval != nil}
	c.Then(func(ctx context.Context) (jsontext.Value, *govern.Failure) { return call.run(ctx, found.session) })
	return nil, nil
}

// stateFor returns the state to make a permitted call in. For an approved one,
// which may have waited for days, the server is asked for its tools once more.
func (s *server) stateFor(c *govern.Call) *state {
	if found := s.state.Load(); c.Approval == nil && found.session != nil && found.demands >= s.demands.Load() {
		return found
	}
	found, _ := govern.Once(c, "upstream", func(ctx context.Context) (*state, error) {
		if c.Approval != nil {
			s.demand()
		}
		return s.current(ctx), nil
	})
	return found
}

// unlisted stands for a tool that the server has not listed, and may yet.
func (s *server) unlisted(name string) *govern.Tool {
	t := action(name)
	t.Examine = func(c *govern.Call) error {
		switch found := s.stateFor(c); {
		case found.session == nil:
			return s.down(found)
		case found.tools[name] == nil:
			return s.lacks(name)
		case c.Unattended || len(found.tools[name].Owns) == 0: // the arguments were read as that tool reads them
			c.Tool = &found.tools[name].Tool
			return c.Tool.Examine(c)
		}
		return govern.Refuse(govern.Busy, "the upstream server %s has only just listed %s", s.Name, name).WithHint("Call again.")
	}
	return &t
}

func (s *server) down(found *state) error {
	return govern.Refuse(govern.Busy, "the upstream server %s is not connected: %s", s.Name, found.problem).
		WithHint("Nothing was sent. bylaw keeps trying to connect, so call again later.")
}

func (s *server) lacks(name string) error {
	return govern.Refuse(govern.NotFound, "the upstream server %s has no tool named %s", s.Name, name).
		WithHint("tools/list shows the tools that you may call.")
}
