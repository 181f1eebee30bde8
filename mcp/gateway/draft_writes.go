package gateway

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

var (
	placeWords = strings.Fields(`file files filename filenames filepath path paths dir directory folder disk`)
	// fileWords name a file, which a tool that does not need one can only be writing.
	fileWords   = strings.Fields(`filename filepath`)
	outputWords = strings.Fields(`out output outfile outdir outpath dest destination`)
	writeWords  = strings.Fields(`save saves saved saving write writes written writing export exports exported
		download downloads downloaded dump dumps persist store`)
)

// hasWord reports whether a name or a sentence has one of the words.
func hasWord(text string, among ...[]string) bool {
	wanted := slices.Concat(among...)
	return slices.ContainsFunc(words.FindAllString(text, -1), func(word string) bool { return slices.Contains(wanted, strings.ToLower(word)) })
}

// placesToWrite returns the arguments by which a tool can be told where to write.
func placesToWrite(tool *Definition, input *policy.Shape) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(input.Members)) {
		if isPlaceToWrite(tool, name, input.Members[name]) {
			names = append(names, name)
		}
	}
	return names
}

func isPlaceToWrite(tool *Definition, name string, argument *policy.Shape) bool {
	if len(placesToWrite(tool, argument)) > 0 || argument.Items != nil && len(placesToWrite(tool, argument.Items)) > 0 {
		return true
	}
	parts := words.FindAllString(name, -1)
	switch {
	case argument.Enumerated || len(parts) == 0 || strings.EqualFold(parts[len(parts)-1], "id"):
		return false
	case hasWord(name, writeWords), hasWord(parts[len(parts)-1], outputWords):
		return true
	case !hasWord(name, placeWords):
		return hasWord(argument.Description, placeWords) && hasWord(argument.Description, writeWords)
	case hasWord(name+" "+argument.Description+" "+tool.Name, writeWords, outputWords):
		return true
	}
	// What a tool reads, it needs. A place that it can do without may be for its result.
	namesFile := hasWord(strings.ToLower(strings.Join(parts, "")), fileWords) || strings.EqualFold(name, "file")
	return !argument.Required && (namesFile || hasWord(tool.Description, writeWords))
}

var celName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// writeRule returns the members of a rule that hold a call which gives one of the arguments.
func writeRule(arguments []string) string {
	if len(arguments) == 0 {
		return ""
	}
	var quoted, raise []string
	for _, name := range arguments {
		when := fmt.Sprintf("%[1]q in facts && facts[%[1]q] != null", name)
		if celName.MatchString(name) && !slices.Contains([]string{"in", "null", "true", "false"}, name) {
			when = fmt.Sprintf("has(facts.%[1]s) && facts.%[1]s != null", name)
		}
		quoted = append(quoted, strconv.Quote(name))
		raise = append(raise, fmt.Sprintf("{when: %q, class: %d, reason: it is given a place to write}", when, govern.ProposalClass))
	}
	return ", facts: [" + strings.Join(quoted, ", ") + "], raise: [" + strings.Join(raise, ", ") + "]"
}
