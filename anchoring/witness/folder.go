package witness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/server/atomicfile"
)

const checkpointSuffix = ".checkpoint"

// Folder writes each checkpoint to a file of its own, for the operator to ship
// off the machine. The files sort by size.
type Folder string

// Name implements Witness.
func (Folder) Name() string { return NameFolder }

// Files returns the paths of the folder's checkpoints, oldest first.
func (f Folder) Files() ([]string, error) {
	entries, err := os.ReadDir(string(f))
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, checkpointSuffix) && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(string(f), name))
		}
	}
	return paths, err
}

// Check implements Witness.
func (f Folder) Check(ctx context.Context, ledger Ledger) error {
	paths, err := f.Files()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// The newest checkpoint that the ledger holds stands for all the older ones.
	var behind BehindError
	for _, path := range slices.Backward(paths) {
		var note string
		if note, err = ReadNote(path); err == nil {
			err = ledger.Extends(ctx, note)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", filepath.Base(path), err)
		}
		if errors.Is(err, ErrDiverged) {
			behind.Loss.Roots, behind.error = append(behind.Loss.Roots, records.ClaimedRoot(note)), cmp.Or(behind.error, err)
		} else if !errors.Is(err, ErrAcknowledged) {
			break
		}
		err = nil
	}
	if behind.error != nil {
		return &behind
	}
	return err
}

// Publish implements Witness.
func (f Folder) Publish(ctx context.Context, ledger Ledger, checkpoint records.Checkpoint) (*Receipt, error) {
	if err := f.Check(ctx, ledger); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%012d%s", checkpoint.Size, checkpointSuffix)
	if lost, err := ReadNote(filepath.Join(string(f), name)); err == nil && lost != checkpoint.Note {
		// A checkpoint of lost records has the same size, and is kept.
		name = fmt.Sprintf("%012d-%x%s", checkpoint.Size, checkpoint.Root[:4], checkpointSuffix)
	}
	if err := atomicfile.Publish(filepath.Join(string(f), name), []byte(checkpoint.Note)); err != nil {
		return nil, err
	}
	return &Receipt{Witness: NameFolder, Checkpoint: checkpoint.Note, File: name}, nil
}

// ReadNote returns the text of a checkpoint file, cut just past the longest that can be opened.
func ReadNote(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(records.Text(file), records.MaxCheckpointSize+1))
	return string(text), err
}
