package bench

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

func init() {
	register("verify", func(ctx context.Context, b *bench) error { return benchVerify(ctx, b, 100_000, true) })
	register("verify-million", func(ctx context.Context, b *bench) error { return benchVerify(ctx, b, 1_000_000, false) })
}

// benchVerify times `bylaw verify` on a file, from the start of its process to
// its verdict, beside bare ES256 verification on every core. With others, it also
// times aat-check, and both commands of bylaw-verify.
func benchVerify(ctx context.Context, b *bench, records int64, others bool) error {
	dir, err := b.tempDir()
	if err != nil {
		return err
	}
	if err := writeLedger(ctx, dir, records); err != nil {
		return err
	}
	bare, err := b.measure(ctx, runtime.GOMAXPROCS(0), bareES256)
	if err != nil {
		return err
	}
	run := func(binary, command string, flags ...string) (rate float64, peak memory, err error) {
		process := drive.Program{Path: binary, Dir: dir}.Command(ctx, append([]string{command, "ledger.jsonl", "--keys", "keys.json"}, flags...)...)
		start := time.Now()
		peak, err = runForPeakMemory(process)
		return float64(records) / time.Since(start).Seconds(), peak, err
	}
	full, peak, err := run(b.binary, "verify")
	if err != nil {
		return err
	}
	quick, _, err := run(b.binary, "verify", "--quick")
	if err != nil {
		return err
	}
	b.compare(fmt.Sprintf("%d records, beside bare ES256", records), "/s", full, bare[0].rate(), atLeast(0.7))
	b.compare("--quick, beside a full run", "/s", quick, full, atLeast(5))
	if peak.own > 0 {
		b.report("peak memory of its own", "MB", peak.own, atMost(200))
		b.report("peak resident, with the binary's pages", "MB", peak.resident, noTarget)
	}
	if !others {
		return nil
	}
	verifier := filepath.Join(filepath.Dir(b.binary), "bylaw-verify")
	for _, other := range []struct{ binary, command string }{{b.binary, "aat-check"}, {verifier, "verify"}, {verifier, "aat-check"}} {
		rate, peak, err := run(other.binary, other.command)
		if err != nil {
			return err
		}
		name := filepath.Base(other.binary) + " " + other.command
		if b.compare(name+", beside bare ES256", "/s", rate, bare[0].rate(), noTarget); peak.resident > 0 {
			b.report(name+": peak resident", "MB", peak.resident, noTarget)
		}
	}
	return nil
}

func bareES256() (operation, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	digest := make([]byte, 32)
	rand.Read(digest)
	signature, err := ecdsa.SignASN1(rand.Reader, key, digest)
	return func(context.Context) error {
		if !ecdsa.VerifyASN1(&key.PublicKey, digest, signature) {
			return errors.New("a good signature failed")
		}
		return nil
	}, err
}

// writeLedger writes plain calls, with an approved proposal in every thousand records.
func writeLedger(ctx context.Context, dir string, records int64) error {
	file, err := os.Create(filepath.Join(dir, "ledger.jsonl"))
	if err != nil {
		return err
	}
	defer file.Close()
	c := verifytest.Found("chair", "treasurer", "secretary")
	for end := int64(1000); end <= records && ctx.Err() == nil; end += 1000 {
		terms := c.Propose("integrator", "vto_update", 3, "")
		c.Vote(terms, authority.Approve, c.Board[:2]...)
		c.Write(verifytest.Approved(terms))
		for c.Last+1 < end {
			c.Write(verifytest.Call("delivery", "issue_create", 0))
		}
		if _, err := file.Write(c.Export); err != nil {
			return err
		}
		c.Export, c.WithFacts = c.Export[:0], c.WithFacts[:0]
	}
	pins, err := json.Marshal(c.Pins)
	return errors.Join(err, ctx.Err(), file.Sync(), os.WriteFile(filepath.Join(dir, "keys.json"), pins, 0o600))
}

// memory is in megabytes. How much of its binary a process has resident depends
// on the page cache, and not on its work: nearly all of one that was just built.
type memory struct{ own, resident float64 }

// runForPeakMemory runs a command, and returns its peak memory where /proc tells it.
func runForPeakMemory(command *exec.Cmd) (peak memory, err error) {
	var output strings.Builder
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		return peak, err
	}
	done := make(chan error)
	go func() { done <- command.Wait() }()
	for tick := time.Tick(50 * time.Millisecond); ; {
		select {
		case err := <-done:
			if err != nil {
				err = fmt.Errorf("%w: %s", err, &output)
			}
			return peak, err
		case <-tick:
			peak.raise(command.Process)
		}
	}
}

// raise notes what a process has now, if that is more.
func (peak *memory) raise(process *os.Process) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	for field, most := range map[string]*float64{"RssAnon:": &peak.own, "VmHWM:": &peak.resident} {
		_, value, _ := strings.Cut(string(status), field)
		var kibibytes float64
		if _, err := fmt.Sscan(value, &kibibytes); err == nil {
			*most = max(*most, kibibytes*1024/1e6)
		}
	}
}
