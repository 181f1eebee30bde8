package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/bylaw/bylaw/mcp/client"
)

// restartWait is how long a message is held while the service is away.
const restartWait = 30 * time.Second

// Stdio serves MCP on a pair of streams, relayed to the service, until in or ctx ends.
func Stdio(ctx context.Context, config Config, in *os.File, out, errOut io.Writer) error {
	remote, err := client.NewRemote(config.URL, config.SeatKey, config.SeatToken)
	if err != nil {
		return err
	}
	if config.SeatKey == "" && config.SeatToken == "" {
		fmt.Fprintln(errOut, "bylaw: neither BYLAW_SEAT_KEY nor BYLAW_SEAT_TOKEN is set, so each call needs seat_token; see `bylaw connect`.")
	}
	remote.RetryFor = restartWait
	in, restore := pollInput(in)
	defer restore()

	// The relay blocks on its input, which a signal does not interrupt.
	done := make(chan error, 1)
	go func() { done <- remote.Relay(ctx, in, out) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return nil
	}
}

// pollInput has the runtime poll a piped standard input, which lets a relay run on
// one thread. Handing each message between threads would be most of its work.
func pollInput(in *os.File) (polled *os.File, restore func()) {
	input, err := in.Stat()
	output, _ := os.Stdout.Stat()
	fd := in.Fd()
	// The mode belongs to the open file, so output must not share it.
	if err != nil || input.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 || os.SameFile(input, output) {
		return in, func() {}
	}
	if err := syscall.SetNonblock(int(fd), true); err != nil {
		return in, func() {}
	}
	runtime.GOMAXPROCS(1)
	return os.NewFile(fd, in.Name()), func() { _ = syscall.SetNonblock(int(fd), false) }
}
