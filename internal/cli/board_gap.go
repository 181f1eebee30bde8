package cli

import (
	"errors"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/server/recovery"
)

type acknowledgeCommand struct{}

func (*acknowledgeCommand) Run(sh *shell, flags *boardCommand) error {
	client, err := flags.signer(sh)
	if err != nil {
		return err
	}
	state, err := member.Get[recovery.State](sh.ctx, client, recovery.Route)
	if err != nil {
		return err
	} else if state.Open == nil {
		return errors.New("the ledger has no gap to acknowledge")
	}
	statement, err := state.Open.Acknowledgement()
	if err != nil {
		return err
	}
	sh.notef("Records may be lost: %s.\nSigning accepts that, and lets anchoring go on. `verify` will always report the gap, and your name.\n", state.Open)
	if err := flags.confirm(sh, "Acknowledge the gap?"); err != nil {
		return err
	}
	result, err := member.Order[recovery.Acknowledged](sh.ctx, client, recovery.AcknowledgeOrder(), state.Open.ID, statement)
	if err != nil {
		return err
	} else if result.Alarm != "" {
		return sh.result(result, "Acknowledged, but anchoring is still stopped: see `bylaw status`.\n")
	}
	return sh.result(result, "Acknowledged. Anchoring goes on; a pause lasts until `bylaw board resume`.\n")
}
