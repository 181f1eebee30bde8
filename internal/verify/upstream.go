package verify

import (
	"fmt"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

func init() {
	register(func(*ledger) rule { return &toolPins{tools: map[string]*toolPin{}, listed: map[string]bool{}} })
}

// toolPins checks that an upstream tool's pin moved only by a member's signature,
// and that the tool did not run while it was withheld.
type toolPins struct {
	tools map[string]*toolPin
	// listed holds the servers whose first tools are pinned.
	listed map[string]bool
}

type toolPin struct {
	// version is zero until a tool that appeared later is accepted.
	version authority.ToolVersion
	// inherited is the server that the pin was bound to, if it first named none.
	inherited string
	withheld  bool
}

func (t *toolPins) check(s *step) error {
	if err := t.checkRun(s); err != nil {
		return err
	}
	listed, err := evidence[authority.ServerListed](s)
	if err != nil {
		return err
	} else if listed != nil {
		t.listed[listed.Server] = true
	}
	seen, err := evidence[authority.ToolDefinition](s)
	if err != nil || seen == nil {
		return err
	}
	return t.movePin(s, seen)
}

func (t *toolPins) isListed(tool string) bool {
	server, _, isUpstream := strings.Cut(tool, "__")
	return isUpstream && t.listed[server]
}

func (t *toolPins) checkRun(s *step) error {
	switch pin := t.tools[s.tool()]; {
	case !s.ran(), policy.IsHost(s.tool()):
	case pin == nil && t.isListed(s.tool()), pin != nil && pin.version.Definition == "":
		return fmt.Errorf("%.64q ran before a member had accepted it", s.tool())
	case pin == nil:
	case pin.withheld:
		return fmt.Errorf("%.64q ran while its definition had changed", s.tool())
	case s.approval != nil && !pin.allows(s.approval.Subject), s.standing != nil && !pin.allows(s.standing.Subject):
		return fmt.Errorf("%.64q was approved for another definition or server", s.tool())
	}
	return nil
}

func (p *toolPin) allows(subject string) bool {
	return p.version.IsSubject(subject) || p.version.Server == p.inherited && subject == p.version.BareSubject()
}

func (t *toolPins) movePin(s *step, seen *authority.ToolDefinition) error {
	version := seen.ToolVersion
	if version.Server == "" {
		version.Definition = seen.Digest
	}
	switch pin := t.tools[seen.Tool]; {
	case version.Sum() != seen.Digest:
		return fmt.Errorf("its digest of %.64q is not that of the definition and the server", seen.Tool)
	case pin == nil && seen.Event == authority.ToolPinned && !t.isListed(seen.Tool):
		t.tools[seen.Tool] = &toolPin{version: version}
	case pin == nil && seen.Event == authority.ToolAppeared:
		t.tools[seen.Tool] = &toolPin{withheld: true}
	case pin != nil && seen.Event == authority.ToolChanged:
		pin.withheld = true
	case pin != nil && seen.Event == authority.ToolBound && !t.isListed(seen.Tool) && pin.version == (authority.ToolVersion{Definition: version.Definition}):
		pin.version, pin.inherited = version, version.Server
	case pin != nil && seen.Event == authority.ToolRestored && version == pin.version,
		pin != nil && seen.Event == authority.ToolAccepted && signedAcceptance(s, seen, pin):
		pin.version, pin.withheld = version, false
	default:
		return fmt.Errorf("it moves the pin of %.64q without a member's signature", seen.Tool)
	}
	return nil
}

func signedAcceptance(s *step, seen *authority.ToolDefinition, pin *toolPin) bool {
	if s.member == "" || s.request.Action != authority.ActionAcceptTool {
		return false
	}
	signed, isTool := strings.CutPrefix(s.request.Target, seen.Tool+` {"digest":"`)
	return isTool && seen.IsAcceptedBy(strings.TrimSuffix(signed, `"}`), pin.version.Server)
}

func (t *toolPins) finish(report *Report) error {
	if len(t.tools) > 0 {
		report.checked("%s: none ran while its definition had changed, and only a member's signature accepted a change",
			count(len(t.tools), "upstream tool"))
	}
	return nil
}
