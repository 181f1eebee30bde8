package bench

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"
	"uuid"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/canon"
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

// baseline is the workload of the baseline, which runs in a process of its own on this company's Postgres.
func (c *company) baseline(ctx context.Context) workload {
	return lazily(func() (workload, error) {
		url, err := c.bench.serve(ctx, "baseline", "DATABASE_URL="+c.DatabaseURL)
		return c.bench.dialer(url, "").each(createIssue), err
	})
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
	signer, err := records.NewSigner(key)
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
	return serveUntilHangUp(tools, 0)
}

func createIssueTx(ctx context.Context, tx pgx.Tx, signer *records.Signer, in issue) (result string, err error) {
	err = tx.QueryRow(ctx, `SELECT result FROM baseline.results WHERE key = $1`, in.IdempotencyKey).Scan(&result)
	if !errors.Is(err, pgx.ErrNoRows) {
		return result, err
	}
	id := uuid.NewV4().String()
	if _, err := tx.Exec(ctx, `INSERT INTO baseline.issues VALUES ($1, $2, $3)`, id, in.Title, in.Description); err != nil {
		return "", err
	}
	arguments, err := json.Marshal(in)
	if err != nil {
		return "", err
	}
	record := records.Record{
		RecordID:     uuid.NewV4().String(),
		Timestamp:    time.Now().UTC().Format(records.TimeFormat),
		ActionType:   records.TypeToolCall,
		ActionDetail: records.Detail{ToolName: "issue_create", ParametersHash: canon.Hash(arguments)},
		Outcome:      records.OutcomeSuccess,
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
