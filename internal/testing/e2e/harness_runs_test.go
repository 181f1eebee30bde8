package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/runs"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// runner is a `bylaw run`.
type runner struct {
	t    *testing.T
	cmd  *exec.Cmd
	wait func() error
}

func (c *company) startRunner(p program, arguments ...string) runner {
	cmd := p.Command(c.t.Context(), append([]string{"run"}, arguments...)...)
	cmd.Stdout, cmd.Stderr = c.t.Output(), c.t.Output()
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	require.NoError(c.t, cmd.Start())
	r := runner{c.t, cmd, sync.OnceValue(cmd.Wait)}
	c.t.Cleanup(func() { _ = r.wait() })
	return r
}

// stop is Ctrl-C.
func (r runner) stop() {
	require.NoError(r.t, r.cmd.Process.Signal(os.Interrupt))
	require.NoError(r.t, r.wait())
}

func (c *company) runs() runs.Overview {
	overview, err := member.Get[runs.Overview](c.t.Context(), &member.Client{URL: c.BridgeURL, Key: c.board[0].Key()}, "/runs")
	require.NoError(c.t, err)
	return overview
}

func (c *company) awaitRunners(seats int) {
	c.t.Helper()
	eventually(c.t, func() error { return unless(len(c.runs().Seats) == seats, "a seat has no runner") })
}

// awaitRun waits until a seat has completed a run for a routine, or for "news".
func (c *company) awaitRun(seat, cause string) (found *runs.Run) {
	c.t.Helper()
	eventually(c.t, func() error {
		for _, run := range c.runs().Items {
			if run.Seat == seat && run.Cause() == cause && run.State == lifecycle.RunCompleted {
				found = run
				return nil
			}
		}
		return fmt.Errorf("%s has completed no run for %s", seat, cause)
	})
	return found
}
