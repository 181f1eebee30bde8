package gateway

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
)

// qualifier begins a URI that names its server, as bylaw:SERVER/URI does. It is for one that several servers have.
const qualifier = "bylaw:"

// Changes grows whenever what this process's servers offer may have changed.
func (g *Gateway) Changes() int64 { return g.changes.Load() }

// sorted returns the servers by name, once they have had their time to start.
func (g *Gateway) sorted() []*server {
	g.Settle()
	return slices.SortedFunc(maps.Values(g.all()), func(a, b *server) int { return strings.Compare(a.Name, b.Name) })
}

// usable reports whether the caller may call an action, which may be nil, and it is not withheld.
func usable(c *govern.Call, t *tool) bool {
	if t == nil || !c.Permits(&t.Tool) {
		return false
	}
	_, err := t.checkPin(c.Tx)
	return err == nil
}

func (s *server) action(name string) *tool { return s.offered()[s.Name+separator+name] }

// Prompts returns the prompts that a caller may get.
func (g *Gateway) Prompts(c *govern.Call) (prompts []protocol.Prompt) {
	for _, s := range g.sorted() {
		offered := s.offered()
		for _, name := range slices.Sorted(maps.Keys(offered)) {
			if d := offered[name].definition; d.Method == protocol.MethodPromptsGet && usable(c, offered[name]) {
				name = strings.Replace(name, promptPrefix, "", 1)
				prompts = append(prompts, protocol.Prompt{Name: name, Title: d.Title, Description: d.Description, Arguments: d.Arguments})
			}
		}
	}
	return prompts
}

// Instructions returns the pinned instructions of each server that a caller may use, under the prefix of its names.
func (g *Gateway) Instructions(c *govern.Call) (texts []string) {
	for _, s := range g.sorted() {
		instructions := s.action(instructionsAction)
		if instructions == nil {
			continue
		}
		isUsed := slices.ContainsFunc(slices.Collect(maps.Values(s.offered())), func(t *tool) bool { return t != instructions && usable(c, t) })
		if _, err := instructions.checkPin(c.Tx); err == nil && isUsed {
			texts = append(texts, "For "+s.Name+separator+"*:\n"+instructions.definition.Description)
		}
	}
	return texts
}

// resourcesFor returns those of the caller's own session, or else those that a new session has.
// Another caller's session may hold what is theirs alone.
func (s *server) resourcesFor(c *govern.Call) *resourceList {
	list := s.resources.Load()
	s.mu.Lock()
	conn := s.owned[callerOf(c)]
	s.mu.Unlock()
	if !s.isolatesCallers() {
		conn = s.lead.Load()
	}
	if conn != nil && conn.state.Load().session != nil {
		if own := conn.current(c.Context()).session; own != nil {
			list = cmp.Or(own.resources.Load(), list)
		}
	}
	return cmp.Or(list, &resourceList{})
}

// holder is a server that has resources, with those that a caller would find there.
type holder struct {
	*server
	list *resourceList
}

func (g *Gateway) holders(c *govern.Call) (holders []holder) {
	for _, s := range g.sorted() {
		if s.action(readAction) != nil {
			holders = append(holders, holder{s, s.resourcesFor(c)})
		}
	}
	return holders
}

// Resources returns the JSON lists of the resources and of the templates on the servers where a caller may read.
func (g *Gateway) Resources(c *govern.Call) (resources, templates []jsontext.Value) {
	holders, servers := g.holders(c), map[string]int{}
	for _, h := range holders {
		for _, r := range slices.Concat(h.list.resources, h.list.templates) {
			servers[r.URI+r.URITemplate]++
		}
	}
	for _, h := range holders {
		if !usable(c, h.action(readAction)) {
			continue
		}
		for _, r := range slices.Concat(h.list.resources, h.list.templates) {
			address, into := &r.URI, &resources
			if r.URITemplate != "" {
				address, into = &r.URITemplate, &templates
			}
			if servers[*address] > 1 {
				*address = qualifier + h.Name + "/" + *address
			}
			text, _ := json.Marshal(r) // it was read from JSON
			*into = append(*into, text)
		}
	}
	return resources, templates
}

// claim says how sure it is that a URI or template is this server's: it lists it, has a template
// that begins so, has others of that scheme, or only has resources.
func (h holder) claim(uri string) (claim int) {
	scheme, _, _ := strings.Cut(uri, ":")
	for _, r := range slices.Concat(h.list.resources, h.list.templates) {
		address := r.URI + r.URITemplate
		switch start, _, _ := strings.Cut(r.URITemplate, "{"); {
		case address == uri:
			return math.MaxInt
		case r.URITemplate != "" && strings.HasPrefix(uri, start):
			claim = max(claim, 2+len(start))
		case strings.HasPrefix(address, scheme+":"):
			claim = max(claim, 1)
		}
	}
	return claim
}

// locate returns the server that a URI belongs to, and the URI as that server knows it.
func (g *Gateway) locate(c *govern.Call, uri string) (server, own string, _ error) {
	if rest, isQualified := strings.CutPrefix(uri, qualifier); isQualified {
		server, own, _ = strings.Cut(rest, "/")
		return server, own, nil
	}
	best, claimants := 0, []string{}
	for _, h := range g.holders(c) {
		if claim := h.claim(uri); claim > best {
			best, claimants = claim, []string{h.Name}
		} else if claim == best {
			claimants = append(claimants, h.Name)
		}
	}
	switch {
	case len(claimants) == 1:
		return claimants[0], uri, nil
	case best == 0:
		return "", "", govern.Refuse(govern.NotFound, "no upstream server is known to have this resource").WithHint("resources/list shows those that you may read.")
	}
	return "", "", govern.Refuse(govern.NotFound, "several upstream servers may have this resource").WithHint("Name one, as in %sSERVER/URI.", qualifier)
}

// Request is an action, by its name, with its arguments.
type Request struct {
	Action    string
	Arguments jsontext.Value
}

// PromptRequest returns the request for an upstream prompt.
func PromptRequest(name string, arguments jsontext.Value) Request {
	return Request{promptAction(name), arguments}
}

// IsPrompt reports whether a prompt's name is that of an upstream server's.
func IsPrompt(name string) bool { return strings.Contains(name, separator) }

// ResourceRequest returns the request to read a resource, or to subscribe to it.
func (g *Gateway) ResourceRequest(c *govern.Call, method protocol.MCPMethod, uri string) (Request, error) {
	server, own, err := g.locate(c, uri)
	if err != nil {
		return Request{}, err
	}
	arguments, err := json.Marshal(resourceArguments{plainFileURI(own)})
	return Request{server + separator + strings.ReplaceAll(string(method), "/", "."), arguments}, err
}

// plainFileURI resolves the dot segments of a file's URI, as its server would, so that a rule for a prefix holds.
func plainFileURI(uri string) string {
	address, err := url.Parse(uri)
	if err != nil || address.Scheme != "file" || !slices.Contains(strings.Split(address.Path, "/"), "..") {
		return uri
	}
	address.RawPath = ""
	return address.ResolveReference(address).String()
}

// CompletionRequest returns the request to complete an argument of a prompt or a template.
// Its Action is empty if that server completes nothing.
func (g *Gateway) CompletionRequest(c *govern.Call, completion Completion) (request Request, err error) {
	ref := &completion.Ref
	name, _, _ := strings.Cut(ref.Name, separator)
	target := readAction
	if ref.Type == "ref/prompt" {
		target = strings.TrimPrefix(promptAction(ref.Name), name+separator)
	} else if name, ref.URI, err = g.locate(c, ref.URI); err != nil {
		return Request{}, err
	}
	s := g.all()[name]
	if s != nil {
		s.settle()
	}
	if s == nil || !usable(c, s.action(target)) {
		return Request{}, govern.Refuse(govern.NotFound, "you have no such prompt or template")
	}
	if s.action(completeAction) == nil {
		return Request{}, nil
	}
	if ref.Type == "ref/prompt" {
		ref.Name = cmp.Or(s.action(target), &tool{}).given
	}
	request.Action = name + separator + completeAction
	request.Arguments, err = json.Marshal(completion)
	return request, err
}
