package backup

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/server/atomicfile"
	"github.com/bylaw/bylaw/internal/server/recovery"
)

// ErrOccupied means that a restore would overwrite a company.
var ErrOccupied = errors.New("a company is there already, and a restore overwrites nothing: give a new --data folder, or an empty database")

// Archive is a backup, open for reading.
type Archive struct {
	Manifest
	*zip.ReadCloser
}

// Open reads a backup's manifest.
func Open(file string) (*Archive, error) {
	reader, err := zip.OpenReader(file)
	if errors.Is(err, zip.ErrFormat) {
		return nil, fmt.Errorf("%s is not a bylaw backup, or is cut short", file)
	} else if err != nil {
		return nil, err
	}
	a := &Archive{ReadCloser: reader}
	text, err := fs.ReadFile(reader, manifestName)
	if err != nil || json.Unmarshal(text, &a.Manifest) != nil || a.Records < 1 || a.Schema < 1 {
		return nil, errors.Join(fmt.Errorf("%s is not a bylaw backup: it has no usable %s", file, manifestName), reader.Close())
	}
	return a, nil
}

// Restore fills an empty database and a data folder, and migrates to this
// binary's schema. One that fails leaves no records, and can be run again.
func (a *Archive) Restore(ctx context.Context, pool *pgxpool.Pool, dataDir string) error {
	if head, err := ledger.ReadHead(ctx, pool); err == nil && head.Size > 0 {
		return ErrOccupied
	}
	if err := ledger.MigrateTo(ctx, pool, a.Schema); err != nil {
		return fmt.Errorf("the backup needs schema %d: %w", a.Schema, err)
	}
	if err := a.restoreFiles(dataDir); err != nil {
		return err
	}
	err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if err := a.restoreTables(ctx, tx); err != nil {
			return err
		}
		return recovery.MarkRestored(ctx, tx, a.At)
	})
	if err != nil {
		return err
	}
	return ledger.Migrate(ctx, pool)
}

func (a *Archive) restoreFiles(dataDir string) error {
	for _, entry := range a.File {
		name, isFile := strings.CutPrefix(entry.Name, filesDir+"/")
		if !isFile || entry.FileInfo().IsDir() {
			continue
		}
		if folder, _, _ := strings.Cut(name, "/"); !fs.ValidPath(name) || !slices.Contains(folders, folder) {
			return fmt.Errorf("the backup holds a file that no backup should: %.100q", entry.Name)
		}
		content, err := fs.ReadFile(a.ReadCloser, entry.Name)
		if err != nil {
			return fmt.Errorf("the backup is damaged: %s: %w", name, err)
		}
		target := filepath.Join(dataDir, filepath.FromSlash(name))
		if err := atomicfile.WriteNew(target, content); errors.Is(err, fs.ErrExist) {
			if there, _ := os.ReadFile(target); !bytes.Equal(there, content) {
				return fmt.Errorf("%s is not the backup's: %w", target, ErrOccupied)
			}
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (a *Archive) restoreTables(ctx context.Context, tx pgx.Tx) error {
	var records int64
	if err := tx.QueryRow(ctx, `select size from head where singleton for update`).Scan(&records); err != nil {
		return err
	} else if records > 0 {
		return ErrOccupied
	}
	tables, err := ledger.Tables(ctx, tx)
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := a.restoreTable(ctx, tx, table); err != nil {
			return fmt.Errorf("restore the table %s (is the backup damaged?): %w", table, err)
		}
	}
	return nil
}

func (a *Archive) restoreTable(ctx context.Context, tx pgx.Tx, table string) error {
	rows, err := a.Open(path.Join(tablesDir, table))
	if err != nil {
		return err
	}
	defer rows.Close()
	name := pgx.Identifier{table}.Sanitize()
	if _, err := tx.Exec(ctx, "alter table "+name+" disable trigger user; truncate "+name); err != nil {
		return err
	}
	if _, err := tx.Conn().PgConn().CopyFrom(ctx, rows, "copy "+name+" from stdin"); err != nil {
		return err
	}
	numbered, _ := tx.Query(ctx, `select attname::text from pg_attribute where attrelid = $1::text::regclass and attidentity <> ''`, name)
	columns, err := pgx.CollectRows(numbered, pgx.RowTo[string])
	for i := 0; err == nil && i < len(columns); i++ {
		_, err = tx.Exec(ctx, "select setval(pg_get_serial_sequence($1, $2), max("+pgx.Identifier{columns[i]}.Sanitize()+")) from "+name, name, columns[i])
	}
	if err == nil {
		_, err = tx.Exec(ctx, "alter table "+name+" enable trigger user; analyze "+name)
	}
	return err
}
