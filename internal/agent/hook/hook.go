// Package hook answers a coding agent's hook events: it asks bylaw before each action, and reports it afterwards.
// Clients run the action when a hook fails, so whatever goes wrong here ends in a denial, in time.
package hook

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/bylaw/bylaw/mcp/client"
)

const (
	// maxEvent leaves room for a tool's output, which comes with the event after it.
	maxEvent = 64 << 20
	// blockCode is the exit code that every client takes for a denial. Go exits with it on a panic too.
	blockCode = 2
)

// patience is how long an event may take to arrive, or bylaw to answer without the board. Tests shorten it.
var patience = 4 * time.Second

// Config says where bylaw is and who asks.
type Config struct {
	URL       string `json:"BYLAW_URL"`
	SeatKey   string `json:"BYLAW_SEAT_KEY"`
	SeatToken string `json:"BYLAW_SEAT_TOKEN,omitzero"`
}

// Process is what a hook has of the process that it runs in.
type Process struct {
	In          io.Reader
	Out, ErrOut io.Writer
	Getenv      func(string) string
}

// verdict is the answer to an event. Its zero value leaves the action to the client's own checks.
type verdict struct {
	// denial is why the action must not run, for the model.
	denial string
	// approved is set if the board has signed for the action.
	approved bool
}

// Run answers one event, and returns the exit code.
func (p Process) Run(ctx context.Context, args []string) int {
	flags := flag.NewFlagSet("hook", flag.ContinueOnError)
	flags.SetOutput(p.ErrOut)
	name := flags.String("client", "", "claude-code, codex, gemini, cursor or opencode")
	file := flags.String("config", "", "a file from 'bylaw connect --hooks', in place of BYLAW_URL and BYLAW_SEAT_KEY")
	if flags.Parse(args) != nil {
		return blockCode
	}
	dialect, known := dialects[*name]
	if !known || flags.NArg() > 0 {
		fmt.Fprintln(p.ErrOut, "bylaw: hook needs --client claude-code, codex, gemini, cursor or opencode, and no other argument but --config")
		return blockCode
	}

	var v verdict
	u, err := within(ctx, patience, func() (*use, error) { return p.read(dialect) })
	if err != nil {
		err = fmt.Errorf("its hook could not read the event: %w", err)
	} else if !u.skip {
		u.client.Name = *name
		v, err = p.consult(ctx, dialect, u, *file)
	}
	var answer any = struct{}{}
	switch {
	case u != nil && u.outcome != "":
		if err != nil { // a denial now would only hide the result from the model
			fmt.Fprintln(p.ErrOut, "bylaw: the outcome was not recorded:", err)
		}
	case err != nil:
		answer = dialect.answer(verdict{denial: denial(err)})
	default:
		answer = dialect.answer(v)
	}
	text, err := json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
	if err == nil && (string(text) != "{}" || dialect.needsAnswer) {
		_, err = fmt.Fprintf(p.Out, "%s\n", text)
	}
	if err != nil {
		fmt.Fprintln(p.ErrOut, "bylaw: the hook could not answer:", err)
		return blockCode
	}
	return 0
}

// within gives up on work that no context interrupts, such as reading a pipe or a stalled disk.
func within[T any](ctx context.Context, limit time.Duration, work func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := work()
		done <- result{value, err}
	}()
	ctx, stop := context.WithTimeout(ctx, limit)
	defer stop()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}

// consult asks bylaw about an action, or reports its outcome.
func (p Process) consult(ctx context.Context, d *dialect, u *use, file string) (verdict, error) {
	config := Config{URL: p.Getenv("BYLAW_URL"), SeatKey: p.Getenv("BYLAW_SEAT_KEY"), SeatToken: p.Getenv("BYLAW_SEAT_TOKEN")}
	if file != "" {
		config = Config{}
		text, err := os.ReadFile(file)
		if err != nil || json.Unmarshal([]byte(strings.TrimPrefix(string(text), "\uFEFF")), &config) != nil {
			return verdict{}, errors.New("its hook cannot read its config file, which `bylaw connect --hooks --write` makes")
		}
		// In a run, the action is that run's seat's. The file still says which bylaw judges it.
		if token := p.Getenv("BYLAW_SEAT_TOKEN"); token != "" && p.Getenv("BYLAW_RUN_ID") != "" {
			config.SeatKey, config.SeatToken = "", token
		}
	}
	remote, err := client.NewRemote(config.URL, config.SeatKey, config.SeatToken)
	if err != nil {
		return verdict{}, err
	}
	remote.Client = u.client
	if u.outcome != "" {
		ctx, stop := context.WithTimeout(ctx, patience)
		defer stop()
		return verdict{}, remote.ReportOutcome(ctx, u.id, u.outcome)
	}
	wait := remote.Wait()
	if file == "" {
		wait = min(wait, d.usualWait) // only connect is known to have raised the client's limit
	}
	return ask(ctx, remote, u, time.Now().Add(wait))
}

// retryPause is the time between questions while bylaw restarts.
const retryPause = 500 * time.Millisecond

// ask first asks with no wait, so that a bylaw which hangs costs seconds and not the whole wait.
func ask(ctx context.Context, remote *client.Remote, u *use, deadline time.Time) (verdict, error) {
	var pending error
	for wait := time.Duration(0); ; {
		asking, stop := context.WithTimeout(ctx, wait+patience)
		class, err := remote.AskHook(asking, u.tool, u.id, u.action, wait)
		stop()
		refusal, refused := errors.AsType[*client.Refusal](err)
		switch isFirst := pending == nil; {
		case err == nil:
			return verdict{approved: class >= 2}, nil
		case refused && refusal.Code == "PENDING":
			pending = err
		case isFirst, refused && refusal.Code != "BUSY":
			return verdict{}, err
		}
		if wait > 0 && time.Until(deadline) > time.Second {
			select {
			case <-ctx.Done():
			case <-time.After(retryPause):
			}
		}
		wait = time.Until(deadline).Round(time.Second)
		if wait <= 0 || ctx.Err() != nil {
			return verdict{}, pending
		}
	}
}

// denial tells the model what happened, and what to do next.
func denial(err error) string {
	refusal, refused := errors.AsType[*client.Refusal](err)
	if !refused {
		return fmt.Sprintf("bylaw must permit each action, and this one did not run: %v. Tell the user, and do not try it another way.", err)
	}
	hint := refusal.Hint
	switch refusal.Code {
	case "PENDING":
		hint = "It is proposal " + refusal.ProposalID + ". Go on with other work, then try exactly the same action again. Do not try it another way."
	case "PAUSED":
		hint = "Stop, and tell the user. A member of the board can resume."
	case "BUSY":
		hint = "Try the same action again in a moment."
	}
	return fmt.Sprintf("bylaw did not let this run. %s: %s. %s", refusal.Code, refusal.Reason, cmp.Or(hint, "Do not try it another way."))
}
