package board

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

var (
	// plainArgument keeps an agent's words out of bylaw's, and out of the syntax of a condition.
	plainArgument = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,39}$`)
	// nameLike is a value that names something, such as a repository or a channel.
	nameLike = regexp.MustCompile(`^\S{1,100}$`)
)

// offerByArguments offers the folders of a call's paths or, if it has none, the things that it names.
func offerByArguments(arguments, context jsontext.Value) []govern.Choice {
	var given map[string]any
	var signed struct {
		Destinations map[string]string `json:"paths_lead_to"`
	}
	_ = json.Unmarshal(arguments, &given) // they may have been removed
	_ = json.Unmarshal(context, &signed)  // it may refer to nothing
	var inFolders, sameNames govern.Choice
	for _, name := range slices.Sorted(maps.Keys(given)) {
		text, isText := given[name].(string)
		switch {
		case !isText || !plainArgument.MatchString(name):
		case isPath(text):
			narrow(&inFolders, under(name, text), name+" is in the folder ", path.Dir(text))
			// A scope must also hold where a link leads, so members are offered that folder, and told.
			if end := signed.Destinations[text]; isPath(end) && path.Dir(end) != path.Dir(text) {
				inFolders.When = strings.TrimSuffix(inFolders.When, under(name, text)) + "(" + under(name, text) + " || " + under(name, end) + ")"
				inFolders.Words = append(inFolders.Words, govern.Span{Words: " or ", Value: path.Dir(end), Quoted: true})
			}
		case nameLike.MatchString(text):
			narrow(&sameNames, fact(name)+" == "+policy.Literal(text), name+" is ", text)
		}
	}
	if inFolders.When != "" {
		return []govern.Choice{inFolders}
	}
	return []govern.Choice{sameNames}
}

// isPath is true of a clean absolute path in a folder other than the root, which would be no limit.
func isPath(text string) bool {
	return path.IsAbs(text) && path.Clean(text) == text && path.Dir(text) != "/" && !strings.ContainsAny(text, "\n\\\x00")
}

func under(name, file string) string {
	return fmt.Sprintf("under(%s, %s)", fact(name), policy.Literal(path.Dir(file)))
}

func fact(name string) string {
	if _, err := policy.CompileScope("facts." + name); err != nil || strings.Contains(name, "-") {
		return "facts[" + policy.Literal(name) + "]"
	}
	return "facts." + name
}

// narrow adds a clause to a choice. Its value is shown whole, as the end of a path is what matters.
func narrow(choice *govern.Choice, when, words, value string) {
	if choice.When == "" {
		choice.When, words = when, "whose "+words
	} else {
		choice.When, words = choice.When+" && "+when, " and whose "+words
	}
	choice.Words = append(choice.Words, govern.Span{Words: words, Value: value, Quoted: true})
}
