package cli

import (
	"fmt"

	"github.com/bylaw/bylaw/internal/rules/printable"
)

type statusCommand struct{}

func (*statusCommand) Run(sh *shell) error {
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	status, err := a.Status(sh.ctx)
	if err != nil {
		return err
	}
	if err := sh.reportFolder(status); err != nil {
		return err
	}
	if sh.knownStopped() {
		status.Healthy = false
		status.Say("service", true, "not running; start it with `bylaw up`")
	}
	text := ""
	for _, note := range status.Notes {
		mark := " "
		if note.Attention {
			mark = "!"
		}
		text += fmt.Sprintf("%s %-10s %s\n", mark, note.Topic, printable.Line(note.Text))
	}
	if err := sh.result(status, "%s", text); err != nil || status.Healthy {
		return err
	}
	return exitError{code: exitFailure}
}
