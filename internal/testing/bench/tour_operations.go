package bench

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/bylaw/bylaw/internal/server/recovery"
	"github.com/bylaw/bylaw/internal/testing/drive"
)

// operations times, once, what reads the whole ledger or starts a service. It leaves the company stopped.
func (t *tour) operations() {
	t.measure("export", func() error {
		// Its output goes nowhere, as it is too large to keep.
		var problem bytes.Buffer
		export := t.Command(t.ctx, "export")
		export.Stderr = &problem
		if export.Run() != nil {
			return fmt.Errorf("%s: %s", export.ProcessState, &problem)
		}
		return nil
	})
	t.visit(page{name: "the console's export", path: "export"})
	t.command("verify --quick")
	t.command("call verify_chain", "--seat", "critic")
	t.command("hire receipts")
	t.command("backup", "company.zip")

	for _, role := range []string{"serve", "worker"} {
		var replica *drive.Replica
		t.measure(role+", to ready", func() (err error) {
			replica, err = t.startReplica(t.ctx, role, role, "--upstreams", t.gateway.config)
			return err
		})
		t.try(func() error { return replica.Service.Stop() })
	}
	t.measure("up, interrupt to exit", t.Stop)
	t.measure("up, again, to ready", func() error { return t.start(t.ctx, t.Program) })
	t.restore()
	t.try(t.Stop)
}

// restore replaces the company with its backup. Each gap is acknowledged while the workflows start again, as it would be.
func (t *tour) restore() {
	t.try(t.Stop)
	t.try(func() error { return os.RemoveAll(t.Data()) })
	t.command("restore", "company.zip")
	t.measure("up, restored, to ready", func() error { return t.start(t.ctx, t.Program) })
	t.session = "" // a restore voids it
	t.asChair("board acknowledge")

	t.command("restore --declare")
	t.session = ""
	t.visit(page{name: "the console's page of an open gap", path: "gap"})
	open := decode[recovery.State](t, t.ask("/gap", t.signedIn(), nil)).Open
	t.try(func() error {
		if open == nil {
			return errors.New("the restore left no gap")
		}
		statement, err := open.Acknowledgement()
		t.order("/gaps/:id/acknowledge", open.ID, args{"statement": statement.Statement})
		return err
	})
}
