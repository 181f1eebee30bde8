package govern

import (
	"cmp"
	"encoding/json/jsontext"
	"reflect"

	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// Toolsets group tools, so that a client can list only some.
const (
	ToolsetCompany  = "company"
	ToolsetAttest   = "attest"
	ToolsetHire     = "hire"
	ToolsetUpstream = "upstream"
)

// Spec describes a tool. Who may call it, and its class, are in the policy.
type Spec struct {
	Name string
	// Description is all the manual that an agent gets.
	Description string
	// Explain, if set, tells members what a call would do, wherever they see its proposal.
	Explain Explain
	// Toolset is ToolsetCompany if empty.
	Toolset string
	// Read marks a tool that changes nothing. It takes no key and works in a pause.
	Read bool
	// AnswerBytes is the room that a Read with a large answer waits for before it runs.
	AnswerBytes int
	// KeyOptional lets a mutation go without an idempotency key.
	KeyOptional bool
	// WhilePaused lets a mutation run during a pause.
	WhilePaused bool
	// Overwrites tells clients that the tool replaces or ends something.
	Overwrites bool
	// Replaces marks a tool that writes over the item that its call is About. A
	// proposal for it goes stale when it would undo what was written since its filing.
	Replaces bool
	// DerivedFields names the fields of that item which the tool works out afresh from the others, and so cannot undo.
	DerivedFields []string
	// Private hides a proposal's arguments and result from other agents.
	Private bool
	// Outside marks a tool that reaches beyond the database as it runs.
	Outside bool
	// LeadsOutside marks a tool whose workflow goes on to an effect beyond the database.
	LeadsOutside bool
	// Waits has a call that needs the board file its own proposal and wait for it, for Action.Wait.
	Waits bool
	// OnlyPermits marks a tool that Waits and whose result is leave for its caller to act. That is
	// never replayed: one call spends each approval, and bylaw never runs the tool by itself.
	OnlyPermits bool
	// Standing says how members may allow later calls ahead.
	Standing StandingSpec
	// Local marks a tool whose paths are on this machine, so that their links can be followed.
	Local bool
	// IssuesToken marks a tool whose result holds a token, which that of a run may not get.
	IssuesToken bool
	// MembersMayPropose lets a member file a proposal for the tool.
	MembersMayPropose bool
	// OnlyFor, if set, is the one caller of the tool, whatever the policy's seats.
	OnlyFor *authority.Agent
	// CreatesProposals marks the tool that files proposals. It is not proposed itself, and
	// requested_class applies to what it files.
	CreatesProposals bool
}

// Tool is an action, defined once for MCP, proposals and the command line alike.
type Tool struct {
	Spec
	// Schema is the JSON Schema of the arguments, with the common ones unless it is an upstream tool's.
	Schema jsontext.Value
	// BriefSchema is what a known caller is shown of one of bylaw's own tools. It has only the common arguments that are required.
	BriefSchema jsontext.Value
	// Listed, if set, is an upstream tool as tools/list shows it. Its type is the transport's.
	Listed any
	// ClashingArgs names the Common arguments that the tool has a use of its own for. Callers
	// then give bylaw's with the prefix ArgPrefix.
	ClashingArgs []string
	// Decode returns the tool's input, and its canonical JSON.
	Decode func(*args.Object) (any, jsontext.Value, error)
	// Examine, if set, gathers what policy and the board need to see before the
	// call is classed: it sets the call's Facts, SignedContext and Subject.
	Examine func(*Call) error
	// Run stages the action's change and returns its result. It may be called
	// several times, and in a dry run, so all that it does goes through the Call.
	Run func(*Call) (any, error)
	// Cosign is set for a tool that can leave an item waiting for a co-signature.
	Cosign Cosign
	// OnRejected, if set, stages more in the vote that rejects a proposal for the tool.
	OnRejected func(*Call, Rejection) error
	// Complete, if set, adds to a result, replayed or not, as it leaves for the
	// caller. It is for a secret, which must not be stored or hashed.
	Complete func(jsontext.Value) (jsontext.Value, error)
}

// Cosign is the step that moves a waiting item on once a member has co-signed. It takes the
// place of the tool's Examine and Run, and is checked and recorded as the call that was signed.
type Cosign struct {
	Examine func(c *Call, itemID string) error
	Run     func(c *Call, itemID string) (any, error)
}

// Rejection is a proposal that members voted down.
type Rejection struct {
	ProposalID string
	Arguments  jsontext.Value
	// Reasons names each of them, with any reason given.
	Reasons string
}

// WithOnRejected sets the tool's OnRejected.
func (t *Tool) WithOnRejected(step func(*Call, Rejection) error) *Tool {
	t.OnRejected = step
	return t
}

// WithCosign sets the tool's Cosign.
func (t *Tool) WithCosign(step Cosign) *Tool {
	t.Cosign = step
	return t
}

// Define returns the tool that runs a function on a typed input.
func Define[In, Out any](spec Spec, run func(*Call, In) (Out, error)) *Tool {
	spec.Toolset = cmp.Or(spec.Toolset, ToolsetCompany)
	return &Tool{
		Spec:        spec,
		Schema:      args.Schema(reflect.TypeFor[In](), CommonArguments(spec)),
		BriefSchema: args.BriefSchema(reflect.TypeFor[In](), requiredArguments(spec)),
		Decode:      func(object *args.Object) (any, jsontext.Value, error) { return args.Decode[In](object) },
		Run:         func(c *Call) (any, error) { return run(c, c.Input.(In)) }, //nolint:forcetypeassert // Decode made it
	}
}

// DefineExamined is Define for a tool whose class, or whose meaning to the board,
// depends on more than its arguments.
func DefineExamined[In, Out any](spec Spec, examine func(*Call, In) error, run func(*Call, In) (Out, error)) *Tool {
	tool := Define(spec, run)
	tool.Examine = func(c *Call) error { return examine(c, c.Input.(In)) } //nolint:forcetypeassert // Decode made it
	return tool
}

// ByID is the input of a tool that needs only an item's id.
type ByID struct {
	ID string `json:"id" doc:"The item's id."`
}

// WithReason is the input of a tool that ends an item, and may say why.
type WithReason struct {
	ByID
	Reason string `json:"reason,omitzero" max:"2000"`
}

// NoInput is the input of a tool without arguments.
type NoInput struct{}
