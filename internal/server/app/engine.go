package app

import (
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/outbox"
)

// buildEngine makes the engine, and the board, which alone holds its privileges.
// The portals and the outbox need the engine in turn, so their own wiring fills them in.
func (a *App) buildEngine() {
	a.Portals, a.Outbox = new(attest.Service), new(outbox.Outbox)
	engine, privileges := govern.NewEngine(a.Writer, a.Log, govern.Parts{
		Authenticator: a.Tokens,
		Approvals:     board.Approvals{},
		Attestation:   a.Portals,
		Keys:          ledgerKeys(a.Keys),
		Version:       Version(),
		Observers:     []govern.Hook{board.ReviewAffected, a.Outbox.NudgeDigest},
		ClockStepped:  outbox.TellOfClockStep,
		QuotaReached:  outbox.TellOfQuota,
		Watchers:      a.watchers,
	})
	a.Engine = engine
	a.Board = &board.Board{Engine: engine, Privileges: privileges, Resolvers: map[string]board.Resolver{}}
	a.Loops = append(a.Loops, engine.Run)
}
