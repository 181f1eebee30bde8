package drive

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"strconv"
	"time"
)

const callTimeout = 2 * time.Minute

// HTTP returns a client of a stateless MCP server. An empty token sends no Authorization header.
func HTTP(mcpURL, token string) (*Client, error) {
	t, err := newHTTPTransport(mcpURL, token)
	return &Client{exchange: t.exchange, close: t.close}, err
}

// Session returns a client of an MCP server that must be initialized, and may keep a session.
func Session(ctx context.Context, mcpURL string) (*Client, error) {
	t, err := newHTTPTransport(mcpURL, "")
	if err != nil {
		return nil, err
	}
	c := &Client{exchange: t.exchange, close: t.close}
	if err := c.initialize(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if t.session != "" {
		t.head += "Mcp-Session-Id: " + t.session + "\r\n"
	}
	_, err = t.exchange(ctx, []byte(initialized))
	return c, err
}

const initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`

func (c *Client) initialize(ctx context.Context) error {
	return c.Request(ctx, "initialize", Args{
		"protocolVersion": protocolVersion,
		"capabilities":    Args{},
		"clientInfo":      Args{"name": "drive", "version": "1"},
	}, new(Args))
}

func newHTTPTransport(mcpURL, token string) (*httpTransport, error) {
	u, err := url.Parse(mcpURL)
	if err != nil {
		return nil, err
	}
	head := "POST " + u.RequestURI() + " HTTP/1.1\r\nHost: " + u.Host + "\r\nContent-Type: application/json\r\n" +
		"Accept: application/json, text/event-stream\r\nMcp-Protocol-Version: " + protocolVersion + "\r\n"
	if token != "" {
		head += "Authorization: Bearer " + token + "\r\n"
	}
	return &httpTransport{addr: u.Host, head: head}, nil
}

// httpTransport writes to one connection itself. An http.Client would add two
// goroutine switches to each call, on the cores that the server is measured on.
type httpTransport struct {
	addr, head string
	// session is what the last answer named, if anything.
	session string
	conn    net.Conn // nil until the first call, and after a failed one
	reader  *bufio.Reader
	buffer  bytes.Buffer
}

func (t *httpTransport) exchange(ctx context.Context, request []byte) (answer []byte, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if t.conn == nil {
		if t.conn, err = new(net.Dialer).DialContext(ctx, "tcp", t.addr); err != nil {
			return nil, err
		}
		t.reader = bufio.NewReader(t.conn)
	}
	if answer, err = t.post(request); err != nil {
		_ = t.close()
	}
	return answer, err
}

func (t *httpTransport) post(request []byte) ([]byte, error) {
	if err := t.conn.SetDeadline(time.Now().Add(callTimeout)); err != nil {
		return nil, err
	}
	t.buffer.Reset()
	t.buffer.WriteString(t.head)
	t.buffer.WriteString("Content-Length: " + strconv.Itoa(len(request)) + "\r\n\r\n")
	t.buffer.Write(request)
	if _, err := t.buffer.WriteTo(t.conn); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(t.reader, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if _, err := t.buffer.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusAccepted {
		return nil, fmt.Errorf("HTTP %s: %.500s", response.Status, t.buffer.Bytes())
	}
	t.session = response.Header.Get("Mcp-Session-Id")
	if response.Header.Get("Content-Type") == "text/event-stream" {
		_, last, _ := bytes.CutLast(t.buffer.Bytes(), []byte("data: "))
		return last, nil
	}
	return t.buffer.Bytes(), nil
}

func (t *httpTransport) close() error {
	if t.conn == nil {
		return nil
	}
	conn := t.conn
	t.conn = nil
	return conn.Close()
}

// Stdio starts an MCP server, such as `bylaw stdio`, and initializes it. A call
// fails if the server writes anything but its answer, or news of a list, to standard output.
func Stdio(ctx context.Context, server *exec.Cmd) (*Client, error) {
	stdin, err := server.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := server.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := server.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewReader(stdout)
	c := &Client{
		input: stdin, output: lines,
		exchange: func(_ context.Context, request []byte) ([]byte, error) {
			if _, err := stdin.Write(append(request, '\n')); err != nil {
				return nil, err
			}
			for {
				// After a restart of the service, the relay says that lists may have changed.
				if line, err := lines.ReadBytes('\n'); err != nil || !bytes.Contains(line[:min(len(line), 80)], []byte(`/list_changed"`)) {
					return line, err
				}
			}
		},
		close: func() error { return errors.Join(stdin.Close(), server.Wait()) },
	}
	if err = c.initialize(ctx); err == nil {
		_, err = fmt.Fprintln(stdin, initialized)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("initialize: %w", err), c.Close())
	}
	return c, nil
}
