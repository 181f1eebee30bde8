package gateway

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

const maxDefinitionSize = 256 << 10

// Definition is all that agents are shown of a server's tool, prompt or instructions, and so all that is pinned.
type Definition struct {
	// Method is the request that uses it. It is empty for a tool.
	Method       protocol.MCPMethod      `json:"method,omitzero"`
	Name         string                  `json:"name"`
	Title        string                  `json:"title,omitzero"`
	Description  string                  `json:"description,omitzero"`
	InputSchema  jsontext.Value          `json:"inputSchema,omitzero"`
	OutputSchema jsontext.Value          `json:"outputSchema,omitzero"`
	Annotations  protocol.ToolAnnotation `json:"annotations,omitzero"`
	// Arguments are a prompt's.
	Arguments []protocol.PromptArgument `json:"arguments,omitempty"`
}

// Digest is the SHA-256 of the definition's canonical JSON.
func (d *Definition) Digest() (string, error) {
	text, err := canon.Marshal(d)
	return canon.Hash(text), err
}

// offer is a tool as a server lists it now.
type offer struct {
	// name is the one that agents use.
	name   string
	digest string
	// needsTask is set for a tool that runs only as a task.
	needsTask bool
	Definition
}

// readListedTool reads one entry of tools/list. Its error is fit to show.
func readListedTool(server string, text jsontext.Value) (*offer, error) {
	var listed struct {
		Definition
		// These are no members of a tool, whatever they hold.
		Method    jsontext.Value `json:"method"`
		Arguments jsontext.Value `json:"arguments"`
		Execution struct {
			TaskSupport string `json:"taskSupport"`
		} `json:"execution"`
	}
	err := json.Unmarshal(text, &listed)
	if listed.InputSchema.Kind() == 'n' {
		listed.InputSchema = nil
	}
	o := &offer{name: toolName(server, listed.Name), Definition: listed.Definition, needsTask: listed.Execution.TaskSupport == "required"}
	if err == nil {
		o.digest, err = o.Digest()
	}
	switch {
	case err != nil || listed.Name == "" || o.InputSchema != nil && o.InputSchema.Kind() != '{':
		return o, errors.New("its definition is malformed")
	case len(text) > maxDefinitionSize:
		return o, fmt.Errorf("its definition is larger than %d KiB", maxDefinitionSize>>10)
	}
	return o, nil
}
