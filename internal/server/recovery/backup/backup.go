// Package backup copies a company into one file and back: its tables as of one
// moment, and its keys. Temporal's data is left out, as every workflow can start
// afresh from its item. The file does not depend on the version of Postgres.
package backup

import (
	"archive/zip"
	"compress/flate"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/bylaw/bylaw/internal/ledger"
)

const (
	manifestName = "bylaw-backup.json"
	tablesDir    = "tables"
	filesDir     = "files"
)

// folders are the parts of a data folder that a backup holds.
var folders = []string{"keys", "sandbox"}

// Manifest says what a backup holds.
type Manifest struct {
	LedgerID string    `json:"ledger_id"`
	Records  int64     `json:"records"`
	At       time.Time `json:"at"`
	Schema   int64     `json:"schema"`
}

// Write writes a backup, as a zip archive. The company may be running.
func Write(ctx context.Context, pool *pgxpool.Pool, dataDir string, to io.Writer) (m Manifest, err error) {
	archive := zip.NewWriter(to)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	err = pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `select ledger_id, size, ledger_now(), (select max(version_id) from goose_db_version) from head where singleton`).
			Scan(&m.LedgerID, &m.Records, &m.At, &m.Schema)
		m.At = m.At.UTC().Truncate(time.Millisecond)
		if err != nil {
			return err
		}
		return writeTables(ctx, tx, archive)
	})
	if err != nil {
		return m, fmt.Errorf("copy the database: %w", err)
	}
	// Keys are read last, so they include any that the copied records were signed with.
	if err := writeFiles(dataDir, archive); err != nil {
		return m, err
	}
	entry, err := archive.Create(manifestName)
	if err != nil {
		return m, err
	}
	return m, errors.Join(json.MarshalWrite(entry, m), archive.Close())
}

func writeTables(ctx context.Context, tx pgx.Tx, archive *zip.Writer) error {
	tables, err := ledger.Tables(ctx, tx)
	for i := 0; err == nil && i < len(tables); i++ {
		var entry io.Writer
		if entry, err = archive.Create(path.Join(tablesDir, tables[i])); err == nil {
			_, err = tx.Conn().PgConn().CopyTo(ctx, entry, "copy "+pgx.Identifier{tables[i]}.Sanitize()+" to stdout")
		}
	}
	return err
}

func writeFiles(dataDir string, archive *zip.Writer) error {
	data := os.DirFS(dataDir)
	for _, folder := range folders {
		err := fs.WalkDir(data, folder, func(name string, found fs.DirEntry, err error) error {
			switch {
			case name == folder && errors.Is(err, fs.ErrNotExist):
				return nil // keys may all come from the environment
			case err != nil:
				return err
			case strings.HasPrefix(found.Name(), ".") && found.IsDir():
				return fs.SkipDir
			case strings.HasPrefix(found.Name(), ".") || found.IsDir():
				return nil
			}
			content, err := fs.ReadFile(data, name)
			if err != nil {
				return err
			}
			entry, err := archive.Create(path.Join(filesDir, name))
			if err == nil {
				_, err = entry.Write(content)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
