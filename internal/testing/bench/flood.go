package bench

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/drive"
)

func init() { register("flood", benchFloods) }

const (
	// memoryCap is in megabytes. A process that passes it is killed, as in a container.
	memoryCap = 1000
	// The bystander keeps within what a seat may do during a pause.
	bystanderRest = 60 * time.Millisecond
	voteRest      = time.Second
	usualTime     = 2 * time.Second
)

// flooded is a company in which one seat runs away.
type flooded struct {
	*company
	chair  *member.Client
	token  string // the runaway's
	paused bool
}

// benchFloods runs each flood in a company of its own, and times what everyone else does meanwhile.
func benchFloods(ctx context.Context, b *bench) (failures error) {
	for _, flood := range floods {
		for _, size := range b.sizes {
			if !slices.Contains(b.floods, flood.name) || ctx.Err() != nil {
				continue
			}
			name, one := fmt.Sprintf("%s, %d callers", flood.name, size*flood.callers), &bench{scenario: b.scenario, binary: b.binary, duration: b.duration}
			if err := errors.Join(one.flood(ctx, name, flood, size*flood.callers), one.close()); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", name, err))
			}
			b.figures = append(b.figures, one.figures...)
		}
	}
	return failures
}

func (b *bench) flood(ctx context.Context, name string, flood flood, callers int) error {
	webhook := b.listen(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	c, err := b.up(ctx, setup{policy: floodPolicy, env: []string{
		"NOTIFY_WEBHOOK_URL=" + webhook, "NOTIFY_WEBHOOK_SECRET=whsec_" + base64.StdEncoding.EncodeToString([]byte(newKey()+newKey())),
	}})
	if err != nil {
		return err
	}
	f := &flooded{company: c, chair: &member.Client{URL: c.BridgeURL, Key: c.board[0].Key()}}
	if f.token, err = c.Token(ctx, runaway); err != nil {
		return err
	}
	if flood.prepare != nil {
		if err := flood.prepare(ctx, f); err != nil {
			return err
		}
	}
	usual, _, err := f.watch(ctx, usualTime)
	if err != nil {
		return err
	}

	flooding, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	var peak memory
	var answers map[string]int
	running.Go(func() { peak = f.capMemory(flooding) })
	running.Go(func() { answers = flood.run(flooding, c.MCPURL, f.token, callers) })
	calls, votes, err := f.watch(ctx, b.duration)
	var pause, revocation float64
	if err == nil {
		pause, revocation, err = f.stop(ctx)
	}
	stop()
	running.Wait()
	fmt.Fprintf(os.Stderr, "%s: its answers were %v\n", name, answers)
	b.report(name+": peak memory", "MB", peak.resident, atMost(600))
	if err != nil {
		return err
	}
	b.compare(name+": another seat's p50", "ms", calls.percentile(50), usual.percentile(50), atMost(2))
	b.report(name+": vote to effect, p50", "ms", votes.percentile(50), atMost(250))
	b.report(name+": vote to effect, slowest", "ms", votes.percentile(100), atMost(250))
	b.report(name+": pause", "ms", pause, atMost(250))
	b.report(name+": revocation", "ms", revocation, atMost(250))
	return nil
}

// watch times one seat's calls, and votes on another's proposals, for a while.
func (f *flooded) watch(ctx context.Context, duration time.Duration) (calls, votes sample, err error) {
	group, ctx := errgroup.WithContext(ctx)
	repeat := func(seat string, rest time.Duration, into *sample, op func(*drive.Client) (time.Duration, error)) {
		client, err := f.agent(ctx, seat)
		group.Go(func() error {
			for start := time.Now(); err == nil && time.Since(start) < duration; {
				var took time.Duration
				time.Sleep(rest)
				took, err = op(client)
				into.latencies = append(into.latencies, took)
			}
			return err
		})
	}
	repeat("finance", bystanderRest, &calls, func(client *drive.Client) (time.Duration, error) {
		start := time.Now()
		err := client.Do(ctx, "todo_list", args{}, nil)
		return time.Since(start), err
	})
	repeat("integrator", voteRest, &votes, func(client *drive.Client) (time.Duration, error) {
		if !f.paused {
			return f.passProposal(ctx, client, 150*time.Millisecond)
		}
		return f.passInBreak(ctx, client)
	})
	err = group.Wait()
	return calls, votes, err
}

// passInBreak lifts the pause for one proposal, as none takes effect during it.
func (f *flooded) passInBreak(ctx context.Context, client *drive.Client) (time.Duration, error) {
	if err := f.setPaused(ctx, false); err != nil {
		return 0, err
	}
	took, err := f.passProposal(ctx, client, 0)
	return took, errors.Join(err, f.setPaused(ctx, true))
}

func (f *flooded) setPaused(ctx context.Context, paused bool) error {
	_, err := member.Order[govern.Company](ctx, f.chair, new(board.Board).PauseOrder(), "", board.PauseInput{Paused: paused})
	f.paused = paused
	return err
}

// stop times a pause and then a revocation, in milliseconds, each against the flood at its full strength.
func (f *flooded) stop(ctx context.Context) (pause, revocation float64, err error) {
	timed := func(order func() error) float64 {
		if err = errors.Join(err, f.setPaused(ctx, false)); err != nil {
			return 0
		}
		start := time.Now()
		err = order()
		return float64(time.Since(start)) / float64(time.Millisecond)
	}
	pause = timed(func() error { return f.setPaused(ctx, true) })
	revocation = timed(func() error { return f.revoke(ctx) })
	return pause, revocation, err
}

// capMemory returns the service's peak when ctx ends, or when it has been killed for passing the cap.
func (f *flooded) capMemory(ctx context.Context) (peak memory) {
	for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-tick {
		peak.raise(f.Process)
		if peak.resident > memoryCap {
			f.Kill()
			break
		}
	}
	return peak
}

var refusalCode = regexp.MustCompile(`"code\\?":\\?"([A-Z_]+)`)

// dialSmall keeps hundreds of stalled senders from using up the kernel's memory for
// sockets, which would stall every connection on this machine. Agents have machines of their own.
func dialSmall(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if tcp, ok := conn.(*net.TCPConn); ok {
		err = tcp.SetWriteBuffer(128 << 10)
	}
	return conn, err
}

// run floods until ctx ends, and counts the answers by their codes. All callers send one copy of the padding, and keep no answer.
func (f flood) run(ctx context.Context, url, token string, callers int) map[string]int {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callers, DialContext: dialSmall}}
	defer client.CloseIdleConnections()
	padding := bytes.Repeat([]byte("x"), f.padding)
	call := func() string {
		message := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, f.tool, strings.ReplaceAll(f.arguments, "#", newKey()))
		before, after, _ := strings.Cut(message, "~")
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, io.MultiReader(strings.NewReader(before), bytes.NewReader(padding), strings.NewReader(after)))
		if err != nil {
			return err.Error()
		}
		request.ContentLength = int64(len(before) + len(padding) + len(after))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response, err := client.Do(request)
		if err != nil {
			return "no answer"
		}
		defer response.Body.Close()
		head, _ := io.ReadAll(io.LimitReader(response.Body, 200)) // a cut answer counts by what came
		_, _ = io.Copy(io.Discard, response.Body)
		if code := refusalCode.FindSubmatch(head); code != nil {
			return string(code[1])
		}
		return response.Status
	}
	var mu sync.Mutex
	var all sync.WaitGroup
	answers := map[string]int{}
	for range callers {
		all.Go(func() {
			for code := call(); ctx.Err() == nil; code = call() {
				mu.Lock()
				answers[code]++
				mu.Unlock()
			}
		})
	}
	all.Wait()
	return answers
}
