package console

import (
	"html/template"
	"regexp"
	"strings"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// name is who, with a sub-agent told from the others by its purpose.
func (v *visit) name(agent authority.Agent) template.HTML {
	if agent.Delegation != "" {
		// Without its grant, it still has a name.
		if grant, _ := attest.Delegations.Cached(v.Tx, agent.Delegation); grant != nil {
			return sentence("%s’s sub-agent %s", agent.Name, govern.Quoted(grant.Purpose))
		}
	}
	return line(who(agent))
}

// nameOf is name for an agent's short form, such as member:chair.
func (v *visit) nameOf(short string) template.HTML {
	if agent, ok := authority.ParseShort(short); ok {
		return v.name(agent)
	}
	return line(short)
}

// link leads to an item's page.
func link(id string, text template.HTML) template.HTML { return linkTo(Path+"items/"+id, text) }

// linkTo leads to one of the console's own addresses.
func linkTo(url string, text template.HTML) template.HTML {
	return template.HTML(`<a href="`+template.HTMLEscapeString(url)+`">`) + text + "</a>"
}

// mention returns an item's headline as a link, with its badge, or nothing if there is no such item.
func (v *visit) mention(id string) (template.HTML, error) {
	id, ok := store.ParseID(id)
	if !ok {
		return "", nil
	}
	described, err := v.Describe(id)
	if k := kinds[described.Kind]; k != nil {
		e, err := k.entry(v, id)
		return link(id, e.Headline) + " " + badge(e.Status), err
	} else if govern.AsRefusal(err) != nil {
		return "", nil
	}
	return "", err
}

// sourceID returns the item that a source_ref such as metric:ID names, if it has that form.
func sourceID(reference string) string {
	id, _ := store.ParseID(reference[strings.LastIndexByte(reference, ':')+1:])
	return id
}

var shortNames = regexp.MustCompile(`\b(?:(?:member|system):[\w%@.-]*\w|[a-z][\w-]*:sub:[0-9a-f-]{36})`)

// plainly respells the agents that a note of bylaw's names in their short form.
func plainly(note string) string {
	return shortNames.ReplaceAllStringFunc(note, func(short string) string {
		if agent, ok := authority.ParseShort(short); ok {
			return who(agent)
		}
		return short
	})
}
