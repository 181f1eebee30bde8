// Package demo plays bylaw's story through a real MCP client, a chapter to a file.
// It checks each step, so it fails if bylaw does not do what it says.
package demo

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/server/config"
)

// Policy shortens the default's waits to what a reader will sit through.
const Policy = `
payments: {objection_window: 1s}
handoffs: {escalate_after: 1s}
`

// patience is how long the story waits for any one thing to happen.
const patience = time.Minute

var chapters = []struct {
	title string
	play  func(*Story)
}{
	{"The board speaks, and work wakes the seats", playRuns},
	{"An agent needs the board", playCoSigning},
	{"A bad number becomes work, and late work escalates", playWork},
	{"Money needs a signature", playPayments},
	{"A post reaches the forum", playForum},
	{"An outside agent is paid only on delivery", playHiring},
	{"An agent drifts, and is stopped", playAttestation},
	{"An auditor checks it all", playAudit}, // keep this last
}

// Story is a running sandbox and the people and agents in it.
type Story struct {
	Out    io.Writer
	MCPURL string
	// Agents holds the URLs of the outside agents, by name.
	Agents map[string]string
	// Settings holds what the sandbox's parts filled in, and Dir is its data folder.
	Settings *config.Config
	Dir      string
	// Keep is set if the sandbox stays up afterwards.
	Keep    bool
	Members map[string]*member.Client
	Token   func(seat string) (string, error)
	// Capture runs a bylaw command on the sandbox, which prints to out.
	Capture func(out io.Writer, args ...string) error

	ctx    context.Context //nolint:containedctx // lives within Play
	agents map[string]*client.Client
}

// Args are a tool's arguments.
type Args map[string]any

// failure ends the story from within a chapter, which so reads as a plain script.
type failure struct{ error }

// Play tells the story.
func (s *Story) Play(ctx context.Context) (err error) {
	s.ctx, s.agents = ctx, map[string]*client.Client{}
	defer func() {
		for _, agent := range s.agents {
			_ = agent.Close()
		}
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = fmt.Errorf("the demo went wrong: %w", cause.error)
		default:
			panic(cause)
		}
	}()
	for i, chapter := range chapters {
		fmt.Fprintf(s.Out, "\n%d. %s\n", i+1, chapter.title)
		chapter.play(s)
	}
	if s.Keep {
		leaveWork(s)
	}
	return nil
}

func (s *Story) say(format string, values ...any) { fmt.Fprintf(s.Out, "   "+format+"\n", values...) }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func expect(ok bool, format string, values ...any) {
	if !ok {
		must(fmt.Errorf(format, values...))
	}
}

// connect gives an agent, under any name, a client with its token.
func (s *Story) connect(name, token string) {
	agent, err := client.NewStreamableHttpClient(s.MCPURL, transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + token}))
	must(err)
	s.agents[name] = agent
	must(agent.Start(s.ctx))
	_, err = agent.Initialize(s.ctx, protocol.InitializeRequest{Params: protocol.InitializeParams{
		ClientInfo: protocol.Implementation{Name: "bylaw-demo", Version: "1"},
	}})
	must(err)
}

func (s *Story) try(agent, tool string, args Args) (envelope govern.Envelope) {
	if s.agents[agent] == nil {
		token, err := s.Token(agent)
		must(err)
		s.connect(agent, token)
	}
	keyed := Args{"idempotency_key": rand.Text()}
	maps.Copy(keyed, args)
	result, err := s.agents[agent].CallTool(s.ctx, protocol.CallToolRequest{Params: protocol.CallToolParams{Name: tool, Arguments: keyed}})
	must(err)
	must(json.Unmarshal([]byte(protocol.GetTextFromContent(result.Content[0])), &envelope))
	return envelope
}

// call makes a call that must succeed, and returns its result.
func call[Result any](s *Story, agent, tool string, args Args) (result Result) {
	envelope := s.try(agent, tool, args)
	expect(envelope.Error == nil, "%s was refused %s: %v", agent, tool, envelope.Error)
	must(json.Unmarshal(envelope.Result, &result))
	return result
}

// refused makes a call that must be refused with this code.
func (s *Story) refused(code govern.Code, agent, tool string, args Args) *govern.Refusal {
	refusal := s.try(agent, tool, args).Error
	expect(refusal != nil && refusal.Code == code, "%s should have been refused %s with %s, but got %v", agent, tool, code, refusal)
	return refusal
}

// propose makes a call that needs the board, and files its draft.
func (s *Story) propose(agent, tool string, args Args, rationale string) *board.View {
	draft := s.refused(govern.ProposalRequired, agent, tool, args).DraftProposal
	return call[*board.View](s, agent, "proposal_create", Args{
		"tool": draft.Tool, "arguments": draft.Arguments, "title": draft.Title, "rationale": rationale,
	})
}

// vote has a member read a proposal and sign to approve it.
func (s *Story) vote(name, id string) *board.View {
	shown, err := s.Members[name].Proposal(s.ctx, id)
	must(err)
	voted, err := s.Members[name].Vote(s.ctx, shown, authority.Approve)
	must(err)
	return voted
}

// approve gathers the votes that a proposal still needs, and waits until it has run.
func (s *Story) approve(agent string, proposal *board.View) {
	for _, name := range []string{"chair", "treasurer", "secretary"} {
		if proposal.State == lifecycle.ProposalPending && !slices.Contains(proposal.Approvals, name) {
			proposal = s.vote(name, proposal.ID)
		}
	}
	proposal = call[*board.View](s, agent, "proposal_get", Args{"id": proposal.ID, "wait_seconds": 50})
	expect(proposal.State == lifecycle.ProposalExecuted, "the proposal for %s is %s: %v", proposal.Tool, proposal.State, proposal.Error)
}

// until waits for something that a workflow brings about.
func (s *Story) until(what string, done func() bool) {
	for giveUp := time.Now().Add(patience); !done(); time.Sleep(100 * time.Millisecond) {
		expect(time.Now().Before(giveUp), "waited in vain until %s", what)
	}
}
