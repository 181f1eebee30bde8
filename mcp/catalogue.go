package mcp

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
)

var allToolsets = []string{govern.ToolsetCompany, govern.ToolsetAttest, govern.ToolsetHire, govern.ToolsetUpstream}

// listing carries one tools/list request through mcp-go's hooks.
type listing struct {
	token, query string
	// modern is set from revision 2026-07-28.
	modern bool
	tools  []protocol.Tool
}

type listingKey struct{}

// listingOf returns nil for any other request.
func listingOf(ctx context.Context) *listing {
	list, _ := ctx.Value(listingKey{}).(*listing)
	return list
}

// prepareList builds the answer to tools/list, in the only hook that can still fail the request.
func (s *Server) prepareList(ctx context.Context, _, _ any) error {
	list := listingOf(ctx)
	if list == nil {
		return nil
	}
	toolsets, err := parseToolsets(list.query)
	if err != nil {
		return err
	}
	// Without a bearer token the caller is not known until it passes seat_token to a tool.
	// Anyone may see bylaw's own tools, but what the company has connected is private.
	tools := s.engine.OwnTools()
	if list.token != "" {
		if tools, err = s.engine.ToolsFor(ctx, list.token); err != nil {
			return govern.AnswerOf(nil, err).Refusal
		}
	}
	list.tools = []protocol.Tool{}
	for _, tool := range tools {
		if slices.Contains(toolsets, tool.Toolset) {
			described := Describe(tool)
			if list.modern { // its clients take conditions at a schema's root
				described.RawInputSchema = []byte(tool.Schema)
			}
			list.tools = append(list.tools, described)
		}
	}
	return nil
}

func parseToolsets(rawQuery string) ([]string, error) {
	query, _ := url.ParseQuery(rawQuery)
	toolsets := strings.FieldsFunc(strings.Join(query["toolsets"], ","), func(r rune) bool { return r == ',' || r == ' ' })
	for _, toolset := range toolsets {
		if !slices.Contains(allToolsets, toolset) {
			return nil, fmt.Errorf("there is no toolset %.32q; the toolsets are %s", toolset, strings.Join(allToolsets, ", "))
		}
	}
	if len(toolsets) == 0 {
		return allToolsets, nil
	}
	return toolsets, nil
}

// Describe returns a tool as tools/list shows it.
func Describe(tool *govern.Tool) protocol.Tool {
	if listed, ok := tool.Listed.(protocol.Tool); ok {
		return listed
	}
	return protocol.Tool{
		Name: tool.Name, Description: tool.Description, RawInputSchema: []byte(tool.Schema),
		Annotations: protocol.ToolAnnotation{
			ReadOnlyHint: new(tool.Read), DestructiveHint: new(tool.Overwrites),
			IdempotentHint: new(tool.Read || !tool.KeyOptional), OpenWorldHint: new(tool.Outside),
		},
	}
}
