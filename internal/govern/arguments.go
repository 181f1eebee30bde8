package govern

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"reflect"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/govern/args"
)

// Common holds the arguments that steer the pipeline. They are no part of the action.
type Common struct {
	IdempotencyKey string `json:"idempotency_key,omitzero" max:"200" doc:"Optional. A retry with the same key returns the first result."`
	ControlArgs
}

// ArgPrefix is the prefix of a Common argument whose plain name a tool owns.
const ArgPrefix = "bylaw_"

// ControlArgs is the part of Common that is always optional.
type ControlArgs struct {
	ProposalID     string `json:"proposal_id,omitzero" max:"64" doc:"An approved proposal for exactly this call."`
	RequestedClass int    `json:"requested_class,omitzero" min:"0" max:"4" doc:"Asks for more oversight. It never lowers the class."`
	tokenArgument
}

type tokenArgument struct {
	SeatToken string `json:"seat_token,omitzero" max:"4096" doc:"Only if your client sends no Authorization header."`
}

type requiredKey struct {
	IdempotencyKey string `json:"idempotency_key" max:"200" doc:"Any text unique to this action. Reuse it only to retry."`
	ControlArgs
}

// CommonArguments returns the type whose schema shows the Common arguments that a tool takes.
func CommonArguments(spec Spec) reflect.Type {
	switch {
	case spec.Read:
		return reflect.TypeFor[tokenArgument]()
	case spec.KeyOptional:
		return reflect.TypeFor[Common]()
	}
	return reflect.TypeFor[requiredKey]()
}

// requiredArguments returns the type whose schema shows the Common arguments that no call of a tool can go without.
func requiredArguments(spec Spec) reflect.Type {
	if spec.Read || spec.KeyOptional {
		return reflect.TypeFor[NoInput]()
	}
	return reflect.TypeFor[struct {
		IdempotencyKey string `json:"idempotency_key"`
	}]()
}

// Action is a tool with its arguments, parsed once. That one value is classed,
// hashed and run.
type Action struct {
	// Name is the tool's name as the caller gave it.
	Name string
	// Tool is nil if no tool has that name.
	Tool  *Tool
	Input any
	// wide names the arguments with an integer that no float holds.
	wide []string
	// Arguments is the canonical JSON of Input. It is nil if they were malformed.
	Arguments jsontext.Value
	Common
	// Wait is how long a call of a tool that Waits may wait for the board.
	Wait time.Duration

	malformed error
	// size is that of the arguments as they were sent.
	size int
	// awaited is the proposal that the call has just waited for.
	awaited string
	// joined is set if bylaw found ProposalID for the call, whose key then points to that proposal.
	joined bool
}

// Parse reads a call's arguments. Any fault is kept until the caller is known to
// be permitted, so that the call is still recorded and a stranger learns nothing.
func (c *Catalogue) Parse(name string, arguments []byte) *Action {
	action := &Action{Name: name, Tool: c.Lookup(name), size: len(arguments)}
	object, err := action.parse(arguments)
	if err == nil {
		action.Common, err = takeCommon(object, action.Tool)
	}
	if err == nil && action.Tool != nil {
		action.Input, action.Arguments, err = action.Tool.Decode(object)
	} else if err == nil {
		action.Arguments = object.Canonical()
	}
	action.malformed = err
	return action
}

// ParseFiled reads the Arguments of an earlier Action, which hold no Common ones.
func (c *Catalogue) ParseFiled(name string, arguments []byte) *Action {
	action := &Action{Name: name, Tool: c.Lookup(name)}
	object, err := action.parse(arguments)
	if err == nil && action.Tool != nil {
		action.Input, action.Arguments, err = action.Tool.Decode(object)
	}
	action.malformed = err
	return action
}

// parse keeps wide integers in an upstream tool's arguments, also on their way to a proposal.
func (a *Action) parse(arguments []byte) (*args.Object, error) {
	if a.Tool == nil || a.Tool.Toolset != ToolsetUpstream && !a.Tool.CreatesProposals {
		return args.Parse(arguments)
	}
	object, err := args.ParseWide(arguments)
	if err == nil {
		a.wide = object.WithWideIntegers()
	}
	return object, err
}

// checkExact refuses facts that would be rounded, as a rule would then judge another value than the one that is sent.
func (a *Action) checkExact(facts map[string]any) error {
	for _, name := range a.wide {
		if _, isRead := facts[name]; isRead {
			return Refuse(Invalid, "%.64s has more digits than the policy can read; send it as a string", name)
		}
	}
	return nil
}

// takeCommon removes the Common arguments from an object. It returns the token
// even when another of them is malformed.
func takeCommon(object *args.Object, tool *Tool) (Common, error) {
	var token string
	if value, ok := object.Take("seat_token"); ok {
		_ = json.Unmarshal(value, &token) // anything but a string is no token
	}
	text := []byte{'{'}
	for _, name := range []string{"idempotency_key", "proposal_id", "requested_class"} {
		if value, ok := object.Take(tool.commonName(name)); ok {
			if len(text) > 1 {
				text = append(text, ',')
			}
			text = append(append(append(append(text, '"'), name...), '"', ':'), value...)
		}
	}
	common := Common{}
	common.SeatToken = token
	if len(text) == 1 {
		return common, nil
	}
	taken, err := args.Parse(append(text, '}'))
	if err == nil {
		common, _, err = args.Decode[Common](taken)
	}
	common.SeatToken = token
	return common, err
}

// commonName returns what a Common argument is called in this tool's calls. The tool may be nil.
func (t *Tool) commonName(name string) string {
	if t != nil && slices.Contains(t.ClashingArgs, name) {
		return ArgPrefix + name
	}
	return name
}
