// Package runner starts a command for each run that bylaw gives a seat. It is on
// the agent's machine, so that the server never starts an agent.
package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/bylaw/bylaw/mcp/client"
	"github.com/bylaw/bylaw/mcp/wire"
)

const (
	// retryPause is the time between requests while bylaw is away.
	retryPause = 500 * time.Millisecond
	// allSeats stands for every seat that the runner can act for.
	allSeats = "all"
	// integrator is a seat that every company has.
	integrator = "integrator"
)

// Config says what to run, and for whom.
type Config struct {
	URL string
	// Credentials are keys or tokens, one for each seat, apart by commas or spaces.
	Credentials string
	// Sign, if set, takes their place: it makes a token for any seat.
	Sign func(seat string) (string, error)
	// Seats, if empty, are all that the runner can act for.
	Seats   []string
	Command []string
	// Self is this program, which has the commands stdio and GuardCommand.
	Self string
	// Env is the runner's environment. The command gets it without the variables
	// whose names begin with one of Hidden, and without bylaw's own.
	Env, Hidden []string
	// Out gets what commands print, or with JSON a line for each attempt. ErrOut gets the rest.
	Out, ErrOut io.Writer
	JSON        bool
}

type runner struct {
	Config
	remote *client.Remote
	// printing keeps the lines of several seats apart.
	printing sync.Mutex
}

// seat is one that the runner acts for.
type seat struct {
	name   string
	bearer func() (string, error)
}

// Run serves its seats until ctx ends, or bylaw has refused each of them for good.
func Run(ctx context.Context, config Config) (err error) {
	r := &runner{Config: config}
	if len(r.Command) == 0 {
		return errors.New("give the command to start after --, as in: run --seat all -- claude")
	}
	if _, err := exec.LookPath(r.Command[0]); err != nil {
		return fmt.Errorf("the command cannot be started: %w", err)
	}
	if r.remote, err = client.NewRemote(r.URL, "", ""); err != nil {
		return err
	}
	if err := hideFromChildren(); err != nil {
		return fmt.Errorf("hide the runner's credentials from its commands: %w", err)
	}
	seats, err := r.findSeats(ctx)
	if err != nil {
		return err
	}
	var serving sync.WaitGroup
	failures := make([]error, len(seats))
	for i, seat := range seats {
		serving.Go(func() {
			if err := r.serve(ctx, seat); err != nil {
				r.say(seat.name, "no longer run: %v", err)
				failures[i] = fmt.Errorf("%s: %w", seat.name, err)
			}
		})
	}
	serving.Wait()
	return errors.Join(failures...)
}

func (r *runner) findSeats(ctx context.Context) ([]seat, error) {
	held, err := r.heldSeats(ctx)
	if err != nil || len(r.Seats) == 0 || slices.Contains(r.Seats, allSeats) {
		return held, err
	}
	var names []string
	for _, seat := range held {
		names = append(names, seat.name)
	}
	for _, name := range r.Seats {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("--seat %q is not among the seats that this runner can act for: %s", name, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(held, func(s seat) bool { return !slices.Contains(r.Seats, s.name) }), nil
}

func (r *runner) heldSeats(ctx context.Context) (held []seat, err error) {
	if r.Sign != nil {
		token, err := r.Sign(integrator)
		if err != nil {
			return nil, err
		}
		company, err := r.remote.IdentifyRunner(ctx, token)
		for _, name := range company.Seats {
			held = append(held, seat{name, func() (string, error) { return r.Sign(name) }})
		}
		return held, err
	}
	credentials := strings.FieldsFunc(r.Credentials, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
	if len(credentials) == 0 {
		return nil, errors.New("set BYLAW_SEAT_KEY or BYLAW_SEAT_TOKEN: `bylaw connect --runner` prints the keys")
	}
	var refusals []error
	for i, credential := range credentials {
		holder, err := r.remote.IdentifyRunner(ctx, credential)
		switch {
		case isFinal(err):
			// One seat's revocation must not keep the others from starting.
			refusals = append(refusals, fmt.Errorf("key or token %d of %d: %w", i+1, len(credentials), err))
		case err != nil:
			return nil, err
		case !slices.ContainsFunc(held, func(s seat) bool { return s.name == holder.Seat }):
			held = append(held, seat{holder.Seat, func() (string, error) { return credential, nil }})
		}
	}
	if len(held) == 0 {
		return nil, errors.Join(refusals...)
	}
	for _, refusal := range refusals {
		r.say("runner", "%v", refusal)
	}
	return held, nil
}

// serve makes one seat's attempts, one after the other.
func (r *runner) serve(ctx context.Context, seat seat) error {
	r.say(seat.name, "waiting for news or a routine")
	claim := wire.RunClaim{Secret: rand.Text()}
	for ctx.Err() == nil {
		offer, err := persist(ctx, func(cause error) { r.say(seat.name, "trying again: %v", cause) }, func() (wire.RunOffer, error) {
			bearer, err := seat.bearer()
			if err != nil {
				return wire.RunOffer{}, err
			}
			return r.remote.ClaimRun(ctx, bearer, claim)
		})
		switch {
		case err != nil && ctx.Err() == nil:
			return err
		case offer.ID != "":
			r.attempt(ctx, seat.name, offer, claim.Secret)
			claim.Secret = rand.Text()
		case offer.Blocked != "" && offer.Blocked != claim.Blocked:
			r.say(seat.name, "not started: %s", offer.Blocked)
		case offer.Blocked == claim.Blocked:
			pause(ctx) // a bylaw that is stopping answers at once
		}
		claim.Blocked = offer.Blocked
	}
	return nil
}

// persist repeats a request until bylaw answers or refuses it, or ctx ends. It tells of the first failure.
func persist[T any](ctx context.Context, tell func(error), request func() (T, error)) (T, error) {
	for first := true; ; first = false {
		result, err := request()
		if err == nil || isFinal(err) || ctx.Err() != nil {
			return result, err
		}
		if first {
			tell(err)
		}
		pause(ctx)
	}
}

func pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(retryPause):
	}
}

// isFinal reports whether asking again would get the same refusal.
func isFinal(err error) bool {
	refusal, refused := errors.AsType[*client.Refusal](err)
	return refused && slices.Contains([]string{"UNAUTHENTICATED", "FORBIDDEN", "INVALID"}, refusal.Code)
}

// say prints one of the runner's own lines.
func (r *runner) say(seat, format string, values ...any) {
	r.print(r.ErrOut, fmt.Appendf(nil, "%s %s: %s\n", time.Now().Format(time.TimeOnly), seat, fmt.Sprintf(format, values...)))
}

func (r *runner) print(to io.Writer, text []byte) {
	r.printing.Lock()
	defer r.printing.Unlock()
	_, _ = to.Write(text) // a closed log must not end a run
}
