package cli

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/bylaw/bylaw/internal/server/atomicfile"
)

const (
	loopback  = "127.0.0.1"
	portsFile = "ports.json"
)

// listen opens a port until the command ends. setting is what would move it.
func (sh *shell) listen(part, addr, setting string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(sh.ctx, "tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s cannot listen on %s: the port is taken; stop what uses it, set %s, or pass --any-ports to `up`", part, addr, setting)
	} else if err != nil {
		return nil, fmt.Errorf("%s cannot listen (see %s): %w", part, setting, err)
	}
	sh.onClose(func() { _ = listener.Close() })
	return listener, nil
}

// listenForMetrics returns nil unless the operator has asked for them: any agent
// on this machine could read a port on loopback.
func (sh *shell) listenForMetrics() (net.Listener, error) {
	if addr := sh.settings.MetricsAddr; addr != "" {
		return sh.listen("metrics", addr, "METRICS_ADDR")
	}
	return nil, nil
}

// rememberedPorts lets parts that may have any port keep the one they had, so
// that what was configured with it outlives a restart.
type rememberedPorts struct {
	path  string
	ports map[string]int
}

func loadPorts(dir string) *rememberedPorts {
	r := &rememberedPorts{path: filepath.Join(dir, portsFile), ports: map[string]int{}}
	if text, err := os.ReadFile(r.path); err == nil {
		_ = json.Unmarshal(text, &r.ports)
	}
	return r
}

// onAnyPort starts a part on its last port or, failing that, on a free one. start returns the address that it got.
func (r *rememberedPorts) onAnyPort(part string, start func(addr string) (string, error)) error {
	bound, err := start(net.JoinHostPort(loopback, strconv.Itoa(r.ports[part])))
	if err != nil && r.ports[part] != 0 {
		bound, err = start(net.JoinHostPort(loopback, "0"))
	}
	if err != nil {
		return err
	}
	return r.remember(part, bound)
}

// servedMCP names the port that MCP last had, whether or not it could have any.
const servedMCP = "mcp_served"

// lastMCP returns that port, or 0. Earlier versions noted only a port that could be any.
func (r *rememberedPorts) lastMCP() int { return cmp.Or(r.ports[servedMCP], r.ports["mcp"]) }

func (r *rememberedPorts) remember(part, bound string) error {
	_, port, _ := net.SplitHostPort(bound)
	r.ports[part], _ = strconv.Atoi(port)
	text, err := json.Marshal(r.ports)
	if err != nil {
		return err
	}
	return atomicfile.Replace(r.path, text)
}
