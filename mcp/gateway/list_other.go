package gateway

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
)

// otherListTimeout keeps a slow list of prompts or resources from holding up a server's tools.
const otherListTimeout = 10 * time.Second

// listOther adds what a server offers besides tools. A list that fails costs the server
// nothing else: it stays as it was, and the note says why.
func (s *session) listOther(ctx context.Context, server string, found *listing) {
	ctx, cancel := context.WithTimeoutCause(ctx, otherListTimeout, errTimedOut)
	defer cancel()
	offerMethod := func(isOffered bool, action string, method protocol.MCPMethod, text string) {
		if isOffered {
			found.add(methodOffer(server, action, method, text), nil)
		}
	}
	can := s.capabilities
	offerMethod(s.instructions != "" && len(s.instructions) <= maxDefinitionSize, instructionsAction, protocol.MethodInitialize, s.instructions)
	offerMethod(can.Resources != nil, readAction, protocol.MethodResourcesRead, "")
	offerMethod(can.Resources != nil && can.Resources.Subscribe, subscribeAction, protocol.MethodResourcesSubscribe, "")
	offerMethod(can.Completions != nil, completeAction, protocol.MethodCompletionComplete, "")
	if len(s.instructions) > maxDefinitionSize {
		found.notes = append(found.notes, fmt.Sprintf("its instructions are left out: they are larger than %d KiB", maxDefinitionSize>>10))
	}

	if can.Prompts != nil {
		if prompts, err := s.pages(ctx, protocol.MethodPromptsList, "prompts"); err == nil {
			s.prompts = prompts
		} else {
			found.notes = append(found.notes, "its prompts could not be listed: "+err.reason)
		}
		for _, text := range s.prompts {
			found.add(readListedPrompt(server, text))
		}
	}
	// Tools are listed before each approved call, which need not wait for resources.
	if can.Resources != nil && (s.resourcesChanged.Swap(false) || time.Since(s.resourcesListedAt) >= pollInterval) {
		s.resourcesListedAt, s.resourcesNote = time.Now(), nil
		if err := s.listResources(ctx); err != nil {
			s.resourcesNote = []string{"not all its resources are listed: " + err.reason}
		}
	}
	found.notes = append(found.notes, s.resourcesNote...)
}

// resourceList is a server's resources and templates. It is never changed, only replaced.
type resourceList struct{ resources, templates []resource }

// resource is a resource or a template, with the members that MCP gives them.
type resource struct {
	URI         string                `json:"uri,omitzero"`
	URITemplate string                `json:"uriTemplate,omitzero"`
	Name        string                `json:"name"`
	Title       string                `json:"title,omitzero"`
	Description string                `json:"description,omitzero"`
	MIMEType    string                `json:"mimeType,omitzero"`
	Size        *int64                `json:"size,omitzero"`
	Annotations *protocol.Annotations `json:"annotations,omitzero"`
}

func (s *session) listResources(ctx context.Context) *linkError {
	resources, err := s.pages(ctx, protocol.MethodResourcesList, "resources")
	templates, templatesErr := s.pages(ctx, protocol.MethodResourcesTemplatesList, "resourceTemplates")
	if err == nil {
		err = templatesErr
	}
	// Of a list that is too long, the start is served.
	if err == nil || len(resources) >= maxTools || s.resources.Load() == nil {
		s.resources.Store(&resourceList{resources: readResources(resources, false), templates: readResources(templates, true)})
	}
	return err
}

// readResources leaves out a malformed entry, for which a client would refuse the whole list.
func readResources(texts []jsontext.Value, areTemplates bool) (read []resource) {
	for _, text := range texts {
		var r resource
		if len(text) <= maxDefinitionSize && json.Unmarshal(text, &r) == nil && (r.URITemplate != "") == areTemplates && (r.URI == "") == areTemplates {
			read = append(read, r)
		}
	}
	return read
}
