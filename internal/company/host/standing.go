package host

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"path"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/shell"
)

// longestOffer is the most bytes of a value that members are asked to read in a condition.
const longestOffer = 300

// standing offers members one narrow condition, as a host tool can do anything.
func standing(tool string) govern.StandingSpec {
	return govern.StandingSpec{NeedsCondition: true, Offer: func(arguments, _ jsontext.Value) []govern.Choice {
		var action shell.Action
		if json.Unmarshal(arguments, &action) != nil {
			return nil
		}
		when, words, values := condition(tool, action)
		choice, literals := govern.Choice{}, []any{}
		for i, value := range values {
			if len(value) > longestOffer {
				return nil
			}
			literals = append(literals, policy.Literal(value))
			choice.Words = append(choice.Words, govern.Span{Words: words[i], Value: value, Quoted: true})
		}
		if when == "" {
			return nil
		}
		choice.When = fmt.Sprintf(when, literals...)
		return []govern.Choice{choice}
	}}
}

// condition returns CEL with a %s for each value, and the words that lead each. It returns "" where none would be narrow.
func condition(tool string, a shell.Action) (when string, words, values []string) {
	switch {
	case tool == shell.ToolShell && a.Input == nil:
		return "facts.command == %s && facts.cwd == %s && !has(facts.input)", []string{"that run exactly ", " in the folder "}, []string{a.Command, a.Cwd}
	case tool == shell.ToolOther:
		return "facts.name == %s", []string{"of the tool "}, []string{a.Name}
	case tool == shell.ToolRead && len(a.Paths) == 1:
		return "facts.paths == [%s]", []string{"that read "}, a.Paths
	case tool == shell.ToolWrite && len(a.Paths) == 1:
		if folder := path.Dir(a.Paths[0]); folder != "/" && folder != a.Home {
			return "facts.paths.all(p, under(p, %s))", []string{"that change only files in the folder "}, []string{folder}
		}
		return "facts.paths == [%s]", []string{"that change "}, a.Paths
	case tool == shell.ToolFetch && len(a.URLs) == 1:
		if address, err := url.Parse(a.URLs[0]); err == nil && address.Host != "" {
			return "facts.urls.all(u, u.startsWith(%s))", []string{"whose address starts with "}, []string{address.Scheme + "://" + address.Host + "/"}
		}
	}
	return "", nil, nil
}
