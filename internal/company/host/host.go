// Package host governs what agents do on their own machines. A hook asks before each action,
// and the tools here only say yes: the client acts, and the hook then reports how that went.
package host

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/links"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/shell"
)

// Tools is the host tools. It implements govern.Source, and lists none of them to agents.
type Tools struct {
	// private are bylaw's own folders and files on this machine.
	private []string
	byName  map[string]*govern.Tool
}

// NewTools returns the tools, which refuse whatever reaches a private path.
func NewTools(private []string) *Tools {
	t := &Tools{private: private, byName: map[string]*govern.Tool{}}
	for name, meaning := range meanings {
		tool := govern.DefineExamined(govern.Spec{
			Name: name, Toolset: "host", Explain: meaning.explain, Standing: standing(name),
			KeyOptional: true, Private: true, Waits: true, OnlyPermits: true,
		}, t.examine, permit)
		tool.Decode = func(object *args.Object) (any, jsontext.Value, error) { return decode(name, object) }
		t.byName[name] = tool
	}
	return t
}

// Lookup implements govern.Source.
func (t *Tools) Lookup(name string) *govern.Tool { return t.byName[name] }

// Tools implements govern.Source.
func (*Tools) Tools() []*govern.Tool { return nil }

// Describe implements govern.Describer.
func (t *Tools) Describe(_ *store.Tx, into policy.Catalogue) error {
	for name, tool := range t.byName {
		into[name] = policy.ReadShape(tool.Schema)
	}
	return nil
}

// decode works out the parts for a caller that sent none, so that they are classed and signed like a hook's.
func decode(tool string, object *args.Object) (any, jsontext.Value, error) {
	action, text, err := args.Decode[shell.Action](object)
	if err != nil {
		return nil, nil, err
	}
	wasComplete := len(action.Parts) > 0 && action.Project != ""
	if err := action.Complete(tool, nil); err != nil || wasComplete {
		return action, text, err
	}
	if text, err = json.Marshal(action); err != nil {
		return nil, nil, err
	}
	if object, err = args.Parse(text); err != nil {
		return nil, nil, err
	}
	return args.Decode[shell.Action](object)
}

func (t *Tools) examine(c *govern.Call, action shell.Action) error {
	if !c.DryRun {
		if err := noteContact(c); err != nil {
			return err
		}
		c.CommitEvenIfRefused()
	}
	for _, part := range action.Parts {
		for _, file := range slices.Concat(part.Reads, part.Writes, part.Wipes, part.Uses) {
			if slices.ContainsFunc(t.private, func(private string) bool { return links.Within(file, private) }) {
				return govern.Refuse(govern.Forbidden, "%q reaches bylaw's own keys or data", part.Text).WithHint("No approval can allow it.")
			}
		}
	}
	return nil
}

// Permission is the result of a host tool.
type Permission struct {
	Permitted bool `json:"permitted"`
}

func permit(c *govern.Call, _ shell.Action) (Permission, error) {
	c.Record.RecordPhase = records.PhasePre // the client has yet to act
	return Permission{true}, awaitOutcome(c)
}
