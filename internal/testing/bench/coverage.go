package bench

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// foundingCommands need a company that is new, so the founding scenario times them.
var foundingCommands = []string{"demo", "seed", "board keygen", "board claim", "board recover", "board recovery-key"}

// commandsElsewhere says why scale does not time a command.
var commandsElsewhere = map[string]string{
	"aat-check":       "it reads only a file, so the verify scenario times it",
	"board watch":     "it runs until it is stopped, and asks only what board list and board vote do",
	"run":             "it runs until it is stopped, so the tour times a run as a workflow",
	"upstreams login": "it waits for a person", "upstreams logout": "it needs a login",
	"upgrade-postgres": "it needs a second version of PostgreSQL, whose own programs do the work",
}

// wholeLedgerTools check many records, so operations times them, once.
var wholeLedgerTools = []string{"verify_chain", "receipt_list"}

// checkTools fails if the server has a tool that the tour has not timed.
func (t *tour) checkTools() (missing error) {
	var listed struct {
		Tools []struct {
			Name string `json:"name"`
		} `json:"tools"`
	}
	anyone, err := t.bench.dialer(t.MCPURL, "")()
	if err == nil {
		err = anyone.Request(t.ctx, "tools/list", nil, &listed)
	}
	for _, tool := range listed.Tools {
		// One upstream tool stands for all.
		if t.timings[tool.Name] == nil && !slices.Contains(wholeLedgerTools, tool.Name) && !strings.HasPrefix(tool.Name, governed) {
			missing = errors.Join(missing, fmt.Errorf("the tour does not call %s", tool.Name))
		}
	}
	return errors.Join(err, missing)
}

// checkCommands fails if bylaw's help lists a command that has no timing and no reason for that.
func (t *tour) checkCommands(timed timings) error {
	all := slices.DeleteFunc(t.commandsBelow(""), func(command string) bool {
		return commandsElsewhere[command] != "" || slices.Contains(foundingCommands, command)
	})
	if t.err == nil && len(all) == 0 {
		return errors.New("found no command in the help")
	}
	return errors.Join(t.err, timed.cover(all))
}

var listedCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*(?: [a-z-]+)*)  `)

// commandsBelow returns the commands that can be run, of a group or of all.
func (t *tour) commandsBelow(group string) (commands []string) {
	for _, match := range listedCommand.FindAllStringSubmatch(t.run(append(strings.Fields(group), "--help")...), -1) {
		if below := t.commandsBelow(match[1]); len(below) > 0 {
			commands = append(commands, below...)
		} else {
			commands = append(commands, match[1])
		}
	}
	return commands
}

// cover fails unless each command starts the name of a timing.
func (t timings) cover(commands []string) (missing error) {
	for _, command := range commands {
		if !slices.ContainsFunc(t.names(), func(name string) bool {
			return strings.HasPrefix(strings.Join(commandWords(name), " ")+" ", command+" ")
		}) {
			missing = errors.Join(missing, fmt.Errorf("nothing times `bylaw %s`", command))
		}
	}
	return missing
}
