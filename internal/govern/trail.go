package govern

import (
	"context"
	"strings"

	"github.com/bylaw/bylaw/internal/govern/secrets"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/shell"
)

// The most bytes that are kept of a call's arguments, and of a refusal's reason.
const (
	maxKeptArguments = 4 << 10
	maxKeptReason    = 1 << 10
)

// keepText gives the call's own entry what members may read beside its record. It
// runs in the caller's goroutine, so masking never holds up the writer.
func (c *Call) keepText(entry *ledger.Entry) {
	isHook := policy.IsHost(c.Name)
	var hookFacts []byte
	if isHook { // they spell out the command, so they never go where they would stay for good
		hookFacts, entry.Facts = entry.Facts, nil
	}
	if c.Policy == nil || c.Policy.Trail.KeepArguments == 0 {
		return
	}
	var copier secrets.Copier
	kept := &entry.Kept
	if c.hasArgumentsToKeep() {
		derived := ""
		if isHook {
			derived = "parts"
		}
		kept.Arguments = copier.Object(c.Arguments, maxKeptArguments, derived)
		kept.Masked, kept.Cut = copier.Masked, copier.Cut
	}
	if refusal := c.answer.Refusal; refusal != nil {
		reason := copier.Text(refusal.Reason, maxKeptReason)
		kept.Reason = strings.ToValidUTF8(strings.ReplaceAll(reason, "\x00", "\uFFFD"), "\uFFFD") // as Postgres requires
	}
	// Facts are of use only if they are exact, so those that may hold a secret are dropped.
	if hookFacts != nil && !kept.Masked && (!kept.Cut || c.Name != shell.ToolShell && !secrets.In(hookFacts)) {
		kept.Facts = hookFacts
	}
}

// hasArgumentsToKeep is true of a seat's call of an upstream tool or a hook. bylaw's own tools leave items.
func (c *Call) hasArgumentsToKeep() bool {
	return c.Tool != nil && (c.Tool.Toolset == ToolsetUpstream || policy.IsHost(c.Name)) &&
		c.caller.Kind == authority.KindSeat && c.Arguments != nil && c.Record.ActionDetail.ParametersHash != ""
}

// PurgeTrail deletes what has been kept beside the records for longer than the policy in force says.
func (e *Engine) PurgeTrail(ctx context.Context) error {
	view, err := e.View(ctx)
	if err != nil || view.Policy == nil {
		return err
	}
	return ledger.PurgeKept(ctx, view.DB(), view.Now.Add(-view.Policy.Trail.KeepArguments.Std()))
}
