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

// Catalogue is the tools that an engine knows.
type Catalogue struct {
	byName  map[string]*Tool
	own     []*Tool
	sources []Source
}

// Register adds tools, before the first call. Two of one name are a bug.
func (e *Engine) Register(tools ...*Tool) {
	for _, tool := range tools {
		if e.byName[tool.Name] != nil {
			panic("two tools are named " + tool.Name)
		}
		e.byName[tool.Name], e.own = tool, append(e.own, tool)
	}
}

// RegisterSource adds a source's tools, before the first call.
func (e *Engine) RegisterSource(source Source) { e.sources = append(e.sources, source) }

// Sources returns the registered sources.
func (c *Catalogue) Sources() []Source { return slices.Clone(c.sources) }

// Lookup returns the tool of this name, or nil.
func (c *Catalogue) Lookup(name string) *Tool {
	tool := c.byName[name]
	for i := 0; tool == nil && i < len(c.sources); i++ {
		tool = c.sources[i].Lookup(name)
	}
	return tool
}

// OwnTools returns the registered tools, without those of any Source.
func (c *Catalogue) OwnTools() []*Tool { return slices.Clone(c.own) }

// Tools returns every tool, in the order they were registered.
func (c *Catalogue) Tools() []*Tool {
	tools := c.OwnTools()
	for _, source := range c.sources {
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
