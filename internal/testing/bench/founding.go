package bench

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/drive"
)

func init() { register("founding", benchFounding) }

var claimCode = regexp.MustCompile(`bylaw board claim (\S+)`)

// benchFounding times what happens only once to a company. A board can be claimed only once, so it takes two.
func benchFounding(ctx context.Context, b *bench) error {
	all := timings{}
	for _, script := range []func(*tour, string){(*tour).foundByCommands, (*tour).foundByBridge} {
		dir, err := b.tempDir()
		if err != nil {
			return err
		}
		// The members have keys, but no policy seats them.
		board, _, err := drive.NewBoard(dir, "")
		if err != nil {
			return err
		}
		t := (&venue{company: &company{bench: b, board: board}}).tour(ctx)
		if t.measure("up, the first time, to ready", func() error { return t.start(ctx, drive.Program{Path: b.binary, Dir: dir}) }); t.err != nil {
			return t.err
		}
		code := claimCode.FindStringSubmatch(t.Log())
		if code == nil {
			return errors.New("up printed no claim code")
		}
		script(t, code[1])
		if t.try(t.Stop); t.err != nil {
			return t.err
		}
		all.merge(t.timings)
	}
	for _, name := range all.names() {
		b.report(name, "ms", all[name].typical(), noTarget)
	}
	return all.cover(foundingCommands)
}

func (t *tour) foundByCommands(code string) {
	locked := "BYLAW_KEY_PASSPHRASE=" + newKey()
	t.commandOf(t.with(locked), "board keygen", "keystore.json")
	t.asChair("board claim", code)
	claimed := decode[struct {
		RecoveryKey string `json:"recovery_key"`
	}](t, []byte(t.asChair("board recovery-key", "--json")))
	t.commandOf(t.with(locked, "BYLAW_RECOVERY_KEY="+claimed.RecoveryKey), "board recover, with a keystore", "--key-file", "keystore.json")
	t.command("seed")

	t.try(func() error {
		db, err := pgx.Connect(t.ctx, t.DatabaseURL)
		if err != nil {
			return err
		}
		_, err = db.Exec(t.ctx, `create database another`)
		url := strings.Replace(t.DatabaseURL, "/"+db.Config().Database+"?", "/another?", 1)
		t.commandOf(t.with("DATABASE_URL="+url, "TEMPORAL_ADDRESS="+t.TemporalAddress), "init, on a new database", "--data", "another")
		return errors.Join(err, db.Close(t.ctx))
	})
	t.command("demo")
}

func (t *tour) foundByBridge(code string) {
	chair, recovery, successor := t.board[0], t.board[1], t.board[2]
	claim := func(m, recovery drive.Member) authority.Claim {
		return authority.Claim{Member: policy.Member{Name: m.Name, Address: m.Address}, RecoveryAddress: recovery.Address}
	}
	client := &member.Client{URL: t.BridgeURL}
	t.measure("POST /claim", func() error { return client.Claim(t.ctx, code, claim(chair, recovery)) })
	t.measure("POST /recover, with its signing", func() error { return client.Recover(t.ctx, recovery.Key(), claim(successor, chair)) })
}
