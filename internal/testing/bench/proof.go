package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

// timeProof has a co-signed payment go through, and weighs and times its proof.
func (v *venue) timeProof(ctx context.Context) error {
	b := v.bench
	t := v.tour(ctx)
	payment := t.cosigned()
	t.poll("the payment to settle", func() bool { return t.do("finance", "payment_list", args{"id": payment}).first().State == "settled" })
	t.run("anchor")
	proof, keys := t.command("prove", payment), t.run("keys")
	status, err := v.status(ctx)
	if err := errors.Join(t.err, err,
		os.WriteFile(filepath.Join(t.Dir, "proof.json"), []byte(proof), 0o600), os.WriteFile(filepath.Join(t.Dir, "keys.json"), []byte(keys), 0o600)); err != nil {
		return err
	}
	verifier := drive.Program{Path: filepath.Join(filepath.Dir(b.binary), "bylaw-verify"), Dir: t.Dir}
	var times []time.Duration
	for range 21 {
		start := time.Now()
		if _, err := verifier.Output(ctx, "proof.json", "--keys", "keys.json"); err != nil {
			return err
		}
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.report(fmt.Sprintf("a payment's proof among %d records", status.Records), "KB", float64(len(proof))/1000, atMost(50))
	b.report("bylaw prove, start to exit", "ms", t.timings["prove"].typical(), noTarget)
	b.report("bylaw-verify on it, start to exit", "ms", times[len(times)/2].Seconds()*1000, atMost(50))
	return nil
}

// auditCommands times a report and a proof.
func (t *tour) auditCommands() {
	t.command("prove", t.approved())
	t.command("report payments", "--since", "1h")
	t.command("report approvals", "--since", "1h")
}

// auditRoutes times the same as a member asks for them.
func (t *tour) auditRoutes() {
	t.get("/proofs/:id", t.approved())
	t.get("/reports/payments?since=1h", "")
}
