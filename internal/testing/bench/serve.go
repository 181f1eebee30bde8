package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"

	"github.com/mark3labs/mcp-go/server"
)

// serve runs one of this program's own servers until the scenario ends, and returns its URL.
func (b *bench) serve(ctx context.Context, command string, env ...string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, self, command)
	cmd.Env, cmd.Stderr = env, os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return "", err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	b.onClose(func() error { return errors.Join(stdin.Close(), cmd.Wait()) })
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("start the %s server: %w", command, err)
	}
	return strings.TrimSpace(url), nil
}

func serveUntilHangUp(tools *server.MCPServer, port int) error {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	go func() { _ = http.Serve(listener, server.NewStreamableHTTPServer(tools, server.WithStateLess(true))) }()
	fmt.Printf("http://%s/mcp\n", listener.Addr())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// listen serves a handler from this process until the scenario ends, and returns its URL.
func (b *bench) listen(handler http.Handler) string {
	server := httptest.NewServer(handler)
	b.onClose(func() error { server.Close(); return nil })
	return server.URL
}
