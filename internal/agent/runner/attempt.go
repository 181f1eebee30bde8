package runner

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bylaw/bylaw/mcp/wire"
)

// lastWords is how long a runner that is stopping tries to report.
const lastWords = 5 * time.Second

// hidden begins the names of the variables that could hold more power than the run's token.
var hidden = []string{"BYLAW_", "SEAT_SECRET_", "BRIDGE_"}

// attempt runs the command once, and reports how that ended.
func (r *runner) attempt(ctx context.Context, seat string, offer wire.RunOffer, secret string) {
	r.say(seat, "run %s started, for %s (attempt %d)", offer.ID, cmp.Or(offer.Routine, "news"), offer.Attempt)
	began := time.Now()
	report := wire.RunReport{Outcome: wire.RunFailed, ExitCode: -1}
	guard, err := startGuard(r.Self, r.environment(nil), guardOrders{URL: r.remote.URL(), Run: offer.ID, Secret: secret})
	if err == nil {
		defer guard.dismiss()
		report, err = r.execute(ctx, seat, offer, secret, guard)
	}
	if err != nil {
		r.say(seat, "the command could not be started: %v", err)
	}

	reporting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, cancel) })()
	status, err := persist(reporting, func(cause error) { r.say(seat, "trying again: %v", cause) }, func() (wire.RunStatus, error) {
		return r.remote.ReportRun(reporting, offer.ID, secret, report)
	})
	if err != nil {
		r.say(seat, "the end of run %s is not on the record: %v", offer.ID, err)
	}
	report.Outcome = cmp.Or(status.Outcome, report.Outcome)
	r.say(seat, "run %s %s", offer.ID, summary(report, status.State, time.Since(began)))
	if r.JSON {
		line, _ := json.Marshal(struct { // it is plain strings and numbers
			ID      string `json:"id"`
			Seat    string `json:"seat"`
			Attempt int    `json:"attempt"`
			State   string `json:"state"`
			wire.RunReport
		}{offer.ID, seat, offer.Attempt, status.State, report})
		r.print(r.Out, append(line, '\n'))
	}
}

func summary(report wire.RunReport, state string, took time.Duration) string {
	text := fmt.Sprintf("%s after %v", strings.ReplaceAll(string(report.Outcome), "_", " "), took.Round(100*time.Millisecond))
	if report.Outcome == wire.RunFailed {
		text += fmt.Sprintf(", with exit code %d", report.ExitCode)
	}
	if report.CostUSD != "" {
		text += ", " + report.CostUSD + " USD"
	}
	if report.Tokens > 0 {
		text += fmt.Sprintf(", %d tokens", report.Tokens)
	}
	if state == "retrying" {
		text += "; it will be tried again"
	}
	return text
}

// execute returns once the command and all that it started in its process group have ended.
func (r *runner) execute(ctx context.Context, seat string, offer wire.RunOffer, secret string, guard *guard) (wire.RunReport, error) {
	arguments, brief := withClientFlags(r.Command, r.Self, r.remote.URL(), offer.BudgetUSD)
	shown := r.Out
	if r.JSON {
		shown = r.ErrOut
	}
	var cost costReader
	stdout, stderr := r.linesTo(shown), r.linesTo(r.ErrOut)
	stdout.filter = func(line []byte) []byte {
		if said := cost.read(line); brief {
			return quote(seat, said)
		}
		return line
	}
	cmd := exec.Command(arguments[0], arguments[1:]...) //nolint:noctx // its whole group is ended below
	cmd.Env = r.environment([]string{"BYLAW_URL=" + r.remote.URL(), "BYLAW_SEAT_TOKEN=" + offer.Token, "BYLAW_SEAT=" + seat, "BYLAW_RUN_ID=" + offer.ID})
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(offer.Prompt), stdout, stderr
	// WaitDelay is for a process that the command leaves behind with its output open.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	if err := cmd.Start(); err != nil {
		return wire.RunReport{Outcome: wire.RunFailed, ExitCode: -1}, err
	}
	guard.watch(cmd.Process.Pid)

	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has what matters
		close(exited)
	}()
	var report wire.RunReport
	report.Outcome = r.awaitEnd(ctx, offer, secret, exited)
	endGroup(cmd.Process.Pid)
	<-exited
	guard.watch(0)
	stdout.flush()
	stderr.flush()

	report.ExitCode = cmd.ProcessState.ExitCode()
	report.CostUSD, report.Tokens = cost.total()
	switch {
	case report.Outcome != "":
	case report.ExitCode == 0:
		report.Outcome = wire.RunSucceeded
	case ctx.Err() != nil: // whatever stops the runner often stops its command too
		report.Outcome = wire.RunInterrupted
	default:
		report.Outcome = wire.RunFailed
	}
	return report, nil
}

// awaitEnd returns why the command must be ended, or "" if it has exited. The
// timeout is the runner's own, so that it also holds while bylaw is away.
func (r *runner) awaitEnd(ctx context.Context, offer wire.RunOffer, secret string, exited <-chan struct{}) wire.RunOutcome {
	timed, cancel := context.WithTimeout(ctx, time.Duration(offer.TimeoutMS)*time.Millisecond)
	defer cancel()
	go func() {
		defer cancel()
		for timed.Err() == nil {
			if status, err := r.remote.WatchRun(timed, offer.ID, secret); status.Outcome != "" || isFinal(err) {
				return
			}
			pause(timed)
		}
	}()
	select {
	case <-exited:
		return ""
	case <-timed.Done():
	}
	if errors.Is(timed.Err(), context.DeadlineExceeded) {
		return wire.RunTimedOut
	}
	return wire.RunInterrupted // if bylaw ended it, bylaw's reason stands
}

func (r *runner) environment(own []string) []string {
	prefixes := slices.Concat(hidden, r.Hidden)
	kept := []string{} // nil would pass on everything
	for _, variable := range r.Env {
		if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) }) {
			kept = append(kept, variable)
		}
	}
	return append(kept, own...)
}

func (r *runner) linesTo(to io.Writer) *lineWriter {
	return &lineWriter{print: func(text []byte) { r.print(to, text) }}
}
