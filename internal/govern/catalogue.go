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

// ViewAs is View for a token's holder. Its error may be a Refusal.
func (e *Engine) ViewAs(ctx context.Context, token string) (*Call, error) {
	c, err := e.View(ctx)
	if err != nil {
		return nil, err
	}
	return c, c.authenticate(token)
}

// Permits reports whether the caller may call a tool.
func (c *Call) Permits(tool *Tool) bool { return c.permit(tool) == nil }

// PermittedTools returns the tools that the caller may call.
func (c *Call) PermittedTools() []*Tool {
	return slices.DeleteFunc(c.engine.Tools(), func(tool *Tool) bool { return !c.Permits(tool) })
}

// ToolsetsInUse leaves out hiring while the policy names no host, and attestation
// unless the policy requires it or the caller has attested.
func (c *Call) ToolsetsInUse() []string {
	toolsets := []string{ToolsetCompany, ToolsetUpstream}
	if c.Policy.Attestation.RequireAttestation || c.engine.parts.Attestation.HasAttested(c) {
		toolsets = append(toolsets, ToolsetAttest)
	}
	if len(c.Policy.Hiring.Hosts) > 0 {
		toolsets = append(toolsets, ToolsetHire)
	}
	return toolsets
}
