package verify

import (
	"fmt"

	"github.com/bylaw/bylaw/internal/authority"
)

func init() { register(func(*ledger) rule { return &toolPins{tools: map[string]*toolPin{}} }) }

// toolPins checks that an upstream tool's pin moved only by a member's signature,
// and that the tool did not run while it was withheld.
type toolPins struct{ tools map[string]*toolPin }

type toolPin struct {
	digest   string
	withheld bool
}

func (t *toolPins) check(s *step) error {
	if pin := t.tools[s.tool()]; pin != nil && pin.withheld && s.ran() {
		return fmt.Errorf("%.64q ran while its definition had changed", s.tool())
	}
	seen, err := evidence[authority.ToolDefinition](s)
	if err != nil || seen == nil {
		return err
	}
	pin := t.tools[seen.Tool]
	switch {
	case pin == nil && seen.Event == authority.ToolPinned:
		t.tools[seen.Tool] = &toolPin{digest: seen.Digest}
	case pin != nil && seen.Event == authority.ToolChanged:
		pin.withheld = true
	case pin != nil && seen.Event == authority.ToolRestored && seen.Digest == pin.digest,
		pin != nil && seen.Event == authority.ToolAccepted && signedAcceptance(s, seen):
		*pin = toolPin{digest: seen.Digest}
	default:
		return fmt.Errorf("it moves the pin of %.64q without a member's signature", seen.Tool)
	}
	return nil
}

func signedAcceptance(s *step, seen *authority.ToolDefinition) bool {
	return s.member != "" && s.request.Action == authority.ActionAcceptTool && s.request.Target == seen.Tool+` {"digest":"`+seen.Digest+`"}`
}

func (t *toolPins) finish(report *Report) error {
	if len(t.tools) > 0 {
		report.checked("%s: none ran while its definition had changed, and only a member's signature accepted a change",
			count(len(t.tools), "upstream tool"))
	}
	return nil
}
