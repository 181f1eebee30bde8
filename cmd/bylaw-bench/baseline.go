package main

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/bylaw/bylaw/internal/audit"
	"github.com/bylaw/bylaw/internal/canon"
	"github.com/bylaw/bylaw/internal/drive"
)

// The baseline is the plain way to keep a signed chain of tool calls: mcp-go, and
// one transaction for each call. It does no authentication, validation or policy.

const baselineSchema = `
	CREATE SCHEMA baseline;
	CREATE TABLE baseline.issues  (id uuid PRIMARY KEY, title text NOT NULL, description text NOT NULL);
	CREATE TABLE baseline.records (seq bigint PRIMARY KEY, record text NOT NULL);
	CREATE TABLE baseline.results (key text PRIMARY KEY, result text NOT NULL);
	CREATE TABLE baseline.head    (seq bigint NOT NULL, hash text NOT NULL);
	INSERT INTO baseline.head VALUES (0, '')`

// baseline starts the baseline in a process of its own, on this company's Postgres, and returns its workload.
func (c *company) baseline(ctx context.Context) (workload, error) {
	url, err := c.bench.serve(ctx, "baseline", "DATABASE_URL="+c.DatabaseURL)
	dial := dialer(func() (*drive.Client, error) { return c.bench.closeLater(drive.HTTP(url, "")) })
	return dial.each(createIssue), err
}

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

// baselineCommand prints its URL, then serves until standard input closes.
type baselineCommand struct {
	DatabaseURL string `env:"DATABASE_URL" required:""`
}

func (c *baselineCommand) Run() error {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, c.DatabaseURL)
	if err != nil {
		return err
	}
	defer pool.Close()
	var durable bool
	err = pool.QueryRow(ctx, `SELECT current_setting('fsync') = 'on' AND current_setting('synchronous_commit') = 'on'`).Scan(&durable)
	if err != nil || !durable {
		return errors.Join(errors.New("could not confirm that fsync and synchronous_commit are on"), err)
	}
	if _, err := pool.Exec(ctx, baselineSchema); err != nil {
		return err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	signer, err := audit.NewSigner(key)
	if err != nil {
		return err
	}

	tools := server.NewMCPServer("baseline", "1")
	tools.AddTool(mcp.NewTool("issue_create"), mcp.NewTypedToolHandler(
		func(ctx context.Context, _ mcp.CallToolRequest, in issue) (result *mcp.CallToolResult, err error) {
			err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
				text, err := createIssueTx(ctx, tx, signer, in)
				result = mcp.NewToolResultText(text)
				return err
			})
			return result, err
		}))
	return serveUntilHangUp(tools)
}

func serveUntilHangUp(tools *server.MCPServer) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { _ = http.Serve(listener, server.NewStreamableHTTPServer(tools, server.WithStateLess(true))) }()
	fmt.Printf("http://%s/mcp\n", listener.Addr())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func createIssueTx(ctx context.Context, tx pgx.Tx, signer *audit.Signer, in issue) (result string, err error) {
	err = tx.QueryRow(ctx, `SELECT result FROM baseline.results WHERE key = $1`, in.IdempotencyKey).Scan(&result)
	if !errors.Is(err, pgx.ErrNoRows) {
		return result, err
	}
	id := uuid.NewString()
	if _, err := tx.Exec(ctx, `INSERT INTO baseline.issues VALUES ($1, $2, $3)`, id, in.Title, in.Description); err != nil {
		return "", err
	}
	arguments, err := json.Marshal(in)
	if err != nil {
		return "", err
	}
	record := audit.Record{
		RecordID:     uuid.NewString(),
		Timestamp:    time.Now().UTC().Format(audit.TimeFormat),
		ActionType:   audit.TypeToolCall,
		ActionDetail: audit.Detail{ToolName: "issue_create", ParametersHash: canon.Hash(arguments)},
		Outcome:      audit.OutcomeSuccess,
	}
	err = tx.QueryRow(ctx, `SELECT seq + 1, hash FROM baseline.head FOR UPDATE`).Scan(&record.SequenceNumber, &record.PrevHash)
	if err != nil {
		return "", err
	}
	sealed, err := signer.Seal(&record)
	if err != nil {
		return "", err
	}
	if _, err := tx.Exec(ctx, `INSERT INTO baseline.records VALUES ($1, $2)`, record.SequenceNumber, sealed); err != nil {
		return "", err
	}
	if _, err := tx.Exec(ctx, `UPDATE baseline.head SET seq = $1, hash = $2`, record.SequenceNumber, canon.Hash(sealed)); err != nil {
		return "", err
	}
	result = fmt.Sprintf(`{"result":{"id":%q},"audit_id":%d}`, id, record.SequenceNumber)
	_, err = tx.Exec(ctx, `INSERT INTO baseline.results VALUES ($1, $2)`, in.IdempotencyKey, result)
	return result, err
}
