package cli

import (
	"errors"
	"fmt"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

type checkpointCommand struct{}

func (*checkpointCommand) Run(sh *shell) error {
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	snapshot, err := a.Tree.Checkpoint(sh.ctx)
	if err != nil {
		return err
	}
	return sh.result(snapshot.Checkpoint, "%s", snapshot.Note)
}

type anchorCommand struct{}

func (*anchorCommand) Run(sh *shell) error {
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	if sh.knownStopped() {
		return errors.New("anchoring is a workflow, and bylaw is not running: start it with `bylaw up`")
	}
	outcome, err := anchoring.Run(sh.ctx, a.Temporal, a.Writer.ID())
	if err != nil {
		return fmt.Errorf("run the anchor workflow: %w", err)
	}
	status, err := anchoring.ReadStatus(sh.ctx, a.Pool)
	if err != nil {
		return err
	}
	var failure error
	text := ""
	switch {
	case outcome.Plan.Alarm != "":
		failure = errors.New("nothing was anchored")
	case outcome.Plan.Size == 0:
		failure = errors.New("there is no witness to anchor with: set ANCHOR_RPC_URL and ANCHOR_PRIVATE_KEY, ANCHOR_TSA_URL or ANCHOR_DIR for the service")
	case outcome.State() == anchoring.Failed:
		failure = errors.New("not every witness holds the checkpoint")
	case outcome.State() == anchoring.Skipped:
		text = "Nothing is new since the last anchor.\n"
	}
	status.Tell(func(_ bool, line string) { text += printable.Line(line) + "\n" })
	return errors.Join(failure, sh.result(struct {
		State string `json:"state"`
		*anchoring.Status
	}{outcome.State(), status}, "%s", text))
}
