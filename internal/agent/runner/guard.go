package runner

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/bylaw/bylaw/mcp/client"
	"github.com/bylaw/bylaw/mcp/wire"
)

// GuardCommand is the argument with which a runner starts its own program as a guard.
const GuardCommand = "run-guard"

const (
	// killGrace is a command's time to end its own children, and to print its cost.
	killGrace = 3 * time.Second
	// guardPatience is how long a guard tries to reach bylaw. After that, the run times out.
	guardPatience = 2 * time.Minute
)

// guard is a process that outlives a runner which is killed, to end its command and
// its run. It learns of that death by the end of its standard input.
type guard struct {
	process *exec.Cmd
	input   io.Writer
	orders  guardOrders
}

type guardOrders struct {
	URL    string `json:"url"`
	Run    string `json:"run"`
	Secret string `json:"secret"`
	// Group is the command's process group, or 0 while it has none.
	Group int `json:"group"`
}

func startGuard(self string, env []string, orders guardOrders) (g *guard, err error) {
	g = &guard{process: exec.Command(self, GuardCommand), orders: orders} //nolint:noctx // it must outlive this process
	g.process.Env, g.process.SysProcAttr = env, &syscall.SysProcAttr{Setsid: true}
	if g.input, err = g.process.StdinPipe(); err != nil {
		return nil, err
	}
	if err := g.process.Start(); err != nil {
		return nil, err
	}
	g.watch(0)
	return g, nil
}

func (g *guard) watch(group int) {
	g.orders.Group = group
	_ = json.MarshalWrite(g.input, g.orders) // without its guard, a run still has the runner and its timeout
}

func (g *guard) dismiss() {
	_ = g.process.Process.Kill()
	_ = g.process.Wait() // it says that it was killed
}

// Guard is the guard's program. It returns once its runner has died and it has cleaned up.
func Guard(in io.Reader) error {
	_ = hideFromChildren() // the runner has managed the same
	var orders guardOrders
	for decoder := jsontext.NewDecoder(in); ; {
		var next guardOrders
		if json.UnmarshalDecode(decoder, &next) != nil {
			break
		}
		orders = next
	}
	if orders.Group > 1 {
		endGroup(orders.Group)
	}
	remote, err := client.NewRemote(orders.URL, "", "")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), guardPatience)
	defer cancel()
	_, err = persist(ctx, func(error) {}, func() (wire.RunStatus, error) {
		return remote.ReportRun(ctx, orders.Run, orders.Secret, wire.RunReport{Outcome: wire.RunLost})
	})
	return err
}

// endGroup asks a process group to end, and kills what is left of it after killGrace.
func endGroup(group int) {
	alive := syscall.Kill(-group, syscall.SIGTERM) == nil
	for deadline := time.Now().Add(killGrace); alive && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
		alive = syscall.Kill(-group, 0) == nil
	}
	if alive {
		_ = syscall.Kill(-group, syscall.SIGKILL) // it fails only if they have just ended
	}
}
