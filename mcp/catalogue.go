package mcp

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/server/web"
)

var allToolsets = []string{govern.ToolsetCompany, govern.ToolsetAttest, govern.ToolsetHire, govern.ToolsetUpstream}

// sweepTool is listed without its toolset, as the critic's daily sweep calls it.
const sweepTool = "verify_chain"

// viewer is whom lists are made for.
type viewer struct {
	// call is nil without a bearer token: the caller is then not known until it passes seat_token to a tool.
	call     *govern.Call
	toolsets []string
	// chosen is set if the URL names the toolsets.
	chosen bool
}

func (s *Server) viewerOf(r *http.Request) (*viewer, error) {
	toolsets, err := parseToolsets(r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	v := &viewer{toolsets: toolsets, chosen: len(toolsets) > 0}
	inUse := allToolsets
	if token := web.Bearer(r); token != "" {
		if v.call, err = s.engine.ViewAs(r.Context(), token); err != nil {
			return nil, govern.AnswerOf(nil, err).Refusal
		}
		inUse = v.call.ToolsetsInUse()
	}
	if !v.chosen {
		v.toolsets = inUse
	}
	return v, nil
}

func parseToolsets(rawQuery string) ([]string, error) {
	query, _ := url.ParseQuery(rawQuery)
	toolsets := strings.FieldsFunc(strings.Join(query["toolsets"], ","), func(r rune) bool { return r == ',' || r == ' ' })
	for _, toolset := range toolsets {
		if !slices.Contains(allToolsets, toolset) {
			return nil, fmt.Errorf("there is no toolset %.32q; the toolsets are %s", toolset, strings.Join(allToolsets, ", "))
		}
	}
	return toolsets, nil
}

func (v *viewer) sees(toolset string) bool { return slices.Contains(v.toolsets, toolset) }

func (v *viewer) seesUpstream() bool { return v.call != nil && v.sees(govern.ToolsetUpstream) }

// seesCompany is false for a client that has asked for upstream servers alone.
func (v *viewer) seesCompany() bool {
	return slices.ContainsFunc(v.toolsets, func(toolset string) bool { return toolset != govern.ToolsetUpstream })
}

// tools returns the answer to tools/list. modern is set from revision 2026-07-28.
func (s *Server) tools(v *viewer, modern bool) []protocol.Tool {
	// Anyone may see bylaw's own tools, but what the company has connected is private.
	tools := s.engine.OwnTools()
	if v.call != nil {
		tools = v.call.PermittedTools()
	}
	listed := []protocol.Tool{}
	for _, tool := range tools {
		if !v.sees(tool.Toolset) && (v.chosen || tool.Name != sweepTool && !v.supervisesWith(tool)) {
			continue
		}
		described, isUpstream := tool.Listed.(protocol.Tool)
		switch {
		case !isUpstream:
			described = describe(tool, v.call != nil)
		case modern: // its clients take conditions at a schema's root
			described.RawInputSchema = []byte(tool.Schema)
		}
		listed = append(listed, described)
	}
	return listed
}

// describe returns one of bylaw's own tools as tools/list shows it. It has no hint that MCP's defaults already give.
func describe(tool *govern.Tool, brief bool) protocol.Tool {
	described := protocol.Tool{Name: tool.Name, Description: tool.Description, RawInputSchema: []byte(tool.Schema)}
	if brief {
		described.RawInputSchema = []byte(tool.BriefSchema)
	}
	hints := &described.Annotations
	if !tool.Outside {
		hints.OpenWorldHint = new(false)
	}
	if tool.Read {
		hints.ReadOnlyHint = new(true)
		return described
	}
	if !tool.Overwrites {
		hints.DestructiveHint = new(false)
	}
	if !tool.KeyOptional {
		hints.IdempotentHint = new(true)
	}
	return described
}

// supervisesWith reports whether the tool is one that the critic's prompt has a supervisor use, which needs no attestation of its own.
func (v *viewer) supervisesWith(tool *govern.Tool) bool {
	return (tool.Name == "generate_evidence_bundle" || tool.Name == "revoke_artifact") &&
		v.call != nil && slices.Contains(v.call.Policy.Attestation.Supervisors, v.call.Caller().Name)
}
