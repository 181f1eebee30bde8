package govern

import (
	"context"
	"slices"
)

// Source is a set of tools that can change while bylaw runs.
type Source interface {
	// Lookup returns nil for a name that is not the source's.
	Lookup(name string) *Tool
	Tools() []*Tool
}

// Register adds tools. Two of one name are a bug.
func (e *Engine) Register(tools ...*Tool) {
	for _, tool := range tools {
		if e.tools[tool.Name] != nil {
			panic("two tools are named " + tool.Name)
		}
		e.tools[tool.Name], e.catalogue = tool, append(e.catalogue, tool)
	}
}

// Lookup returns the tool of this name, or nil.
func (e *Engine) Lookup(name string) *Tool {
	tool := e.tools[name]
	for i := 0; tool == nil && i < len(e.Sources); i++ {
		tool = e.Sources[i].Lookup(name)
	}
	return tool
}

// OwnTools returns the registered tools, without those of any Source.
func (e *Engine) OwnTools() []*Tool { return slices.Clone(e.catalogue) }

// Tools returns every tool, in the order they were registered.
func (e *Engine) Tools() []*Tool {
	tools := e.OwnTools()
	for _, source := range e.Sources {
		tools = append(tools, source.Tools()...)
	}
	return tools
}

// ToolsFor returns the tools that a token's holder may call, or a Refusal.
func (e *Engine) ToolsFor(ctx context.Context, token string) ([]*Tool, error) {
	c, err := e.View(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.authenticate(token); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(e.Tools(), func(tool *Tool) bool { return c.permit(tool) != nil }), nil
}
