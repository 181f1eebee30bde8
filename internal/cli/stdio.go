package cli

import (
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/bylaw/bylaw/mcp"
)

// restartPatience is how long stdio holds a message while the service is away.
const restartPatience = 30 * time.Second

type stdioCommand struct{}

func (*stdioCommand) Run(sh *shell) error {
	key, token := sh.settings.Get("BYLAW_SEAT_KEY"), sh.settings.Get("BYLAW_SEAT_TOKEN")
	if key == "" && token == "" {
		sh.notef("bylaw: neither BYLAW_SEAT_KEY nor BYLAW_SEAT_TOKEN is set, so each call needs seat_token; see `bylaw connect`.\n")
	}
	url, err := sh.serviceURL()
	if err != nil {
		return err
	}
	remote, err := mcp.NewRemote(url, key, token)
	if err != nil {
		return err
	}
	remote.Patience = restartPatience
	in := sh.pollInput()
	_, err = interruptible(sh.ctx, func() (any, error) { return nil, remote.Relay(sh.ctx, in, sh.out) })
	if sh.ctx.Err() != nil {
		return nil
	}
	return err
}

// pollInput has the runtime poll a piped standard input, which lets a relay run on
// one thread. Handing each message between threads would be most of its work.
func (sh *shell) pollInput() *os.File {
	input, err := sh.in.Stat()
	output, _ := os.Stdout.Stat()
	fd := sh.in.Fd()
	// The mode belongs to the open file, so output must not share it.
	if err != nil || input.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 || os.SameFile(input, output) || syscall.SetNonblock(int(fd), true) != nil {
		return sh.in
	}
	sh.onClose(func() { _ = syscall.SetNonblock(int(fd), false) })
	runtime.GOMAXPROCS(1)
	return os.NewFile(fd, sh.in.Name())
}
