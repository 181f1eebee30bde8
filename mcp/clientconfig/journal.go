package clientconfig

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/server/atomicfile"
)

// JournalFolder is the folder in bylaw's data folder with what it takes to undo each setup. It holds secrets.
const JournalFolder = "clients"

// openFile is a file that a setup has read, and perhaps changed in memory.
type openFile struct {
	*document
	path string
	// content is the file as it was read, and opened is its text. mode is zero if there was no file.
	content, opened []byte
	mode            fs.FileMode
	edits           []edit
}

// openPath reads a file, which need not exist.
func openPath(path string) (*openFile, error) {
	file := &openFile{path: path}
	info, err := os.Stat(path)
	if err == nil {
		file.mode = info.Mode().Perm()
		file.content, err = readFile(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if file.document, err = newDocument(path, file.content); err != nil {
		return nil, err
	}
	file.opened = file.text
	return file, nil
}

func (f *openFile) isChanged() bool { return !bytes.Equal(f.text, f.opened) }

// checkUntouched fails if the file has changed on disk, as a running client may rewrite its own.
func (f *openFile) checkUntouched() error {
	content, err := readFile(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !bytes.Equal(content, f.content) {
		return fmt.Errorf("%s changed meanwhile, so nothing was written: close the client and try again", f.path)
	}
	return nil
}

// replace writes a file, through a link such as those to a dotfiles repository. With no mode it is for its owner alone.
func replace(path string, content []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := atomicfile.Replace(path, content); err != nil || mode == 0 {
		return err
	}
	return os.Chmod(path, mode)
}

// journal is all that was done for one client.
type journal struct {
	Credential string        `json:"credential,omitzero"`
	Files      []*fileRecord `json:"files"`
	// Moved has the client's servers as they were put in bylaw's file, by name.
	Moved map[string]jsontext.Value `json:"moved"`
}

type fileRecord struct {
	Path string `json:"path"`
	// Before and Mode are the file before the first edit. Mode is zero if there was none.
	Before []byte      `json:"before"`
	Mode   fs.FileMode `json:"mode"`
	// Digest is that of the file after the last edit. It is empty if others have changed the file between edits.
	Digest string `json:"digest"`
	Edits  []edit `json:"edits"`
}

// journalPath depends on the client's file, as one client can have several homes.
func (s *Setup) journalPath() string {
	place := canon.Hash([]byte(filepath.Dir(s.Client.UserFile(s.home))))[:8]
	return filepath.Join(s.dir, JournalFolder, s.Client.Name+"-"+place+".json")
}

func readJournal(path string) (*journal, error) {
	j := &journal{Moved: map[string]jsontext.Value{}}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return j, nil
	} else if err != nil {
		return nil, err
	}
	if json.Unmarshal(text, j) != nil {
		return nil, fmt.Errorf("%s is damaged", path)
	}
	return j, nil
}

func (j *journal) write(path string) error {
	text, err := json.Marshal(j, anyText)
	if err != nil {
		return err
	}
	return atomicfile.Replace(path, text)
}

func (j *journal) add(file *openFile) {
	i := slices.IndexFunc(j.Files, func(r *fileRecord) bool { return r.Path == file.path })
	if i < 0 {
		i = len(j.Files)
		j.Files = append(j.Files, &fileRecord{Path: file.path, Before: file.content, Mode: file.mode, Digest: canon.Hash(file.content)})
	}
	record := j.Files[i]
	record.Edits = append(record.Edits, file.edits...)
	if record.Digest == canon.Hash(file.content) {
		record.Digest = canon.Hash(file.text)
	} else {
		record.Digest = ""
	}
}

// restore brings back the very bytes of a file that nobody else has changed, and otherwise reverses each edit.
func (r *fileRecord) restore(file *openFile) error {
	content := r.Before
	if r.Digest != canon.Hash(file.content) {
		for _, e := range slices.Backward(r.Edits) {
			if err := file.undo(e); err != nil {
				return fmt.Errorf("%s: %w", r.Path, err)
			}
		}
		if !file.isChanged() {
			return nil
		}
		content = file.text
	} else if r.Mode == 0 {
		return os.Remove(r.Path)
	}
	return replace(r.Path, content, r.Mode)
}
