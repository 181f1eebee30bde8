package drive

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"time"
)

// Replica is one `serve` or `worker` of a cluster. It keeps its ports across restarts.
type Replica struct {
	Endpoints
	Name, MetricsURL string
	// Service is the process that Start last started.
	Service *Service

	program Program
	args    []string
}

// NewReplica picks ports for a process that runs with args, and does not start it.
func (p Program) NewReplica(name string, args ...string) (*Replica, error) {
	r := &Replica{Name: name, program: p, args: args}
	r.program.Env = slices.Clone(p.Env)
	for setting, url := range map[string]*string{"MCP_ADDR": &r.MCPURL, "BRIDGE_ADDR": &r.BridgeURL, "METRICS_ADDR": &r.MetricsURL} {
		addr, err := FreeAddr()
		if err != nil {
			return nil, err
		}
		*url, r.program.Env = "http://"+addr, append(r.program.Env, setting+"="+addr)
	}
	r.MCPURL += "/mcp"
	return r, nil
}

// Start runs the process, and waits until it is ready. ctx bounds only that.
func (r *Replica) Start(ctx context.Context) (err error) {
	if r.Service, err = r.program.launch(ctx, r.Name, r.args...); err != nil {
		return err
	}
	r.Service.Endpoints = r.Endpoints
	return r.Service.await(ctx, func() (bool, error) {
		response, err := (&http.Client{Timeout: 5 * time.Second}).Get(r.MetricsURL + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK, nil
	})
}

// FreeAddr returns a loopback address that nothing listens on. Its port is below
// those that the system gives to outgoing connections, so it stays free while its
// server is down.
func FreeAddr() (addr string, err error) {
	for range 100 {
		var listener net.Listener
		addr = fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(20000))
		if listener, err = net.Listen("tcp", addr); err == nil {
			return addr, listener.Close()
		}
	}
	return "", err
}
