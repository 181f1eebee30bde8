package clientconfig

import (
	"fmt"
	"os"
	"path/filepath"
)

// Undone is what Undo did.
type Undone struct {
	Restored []string `json:"restored"`
	// Kept names the servers that stay in bylaw's file too, as they were edited there.
	Kept []string `json:"kept,omitempty"`
}

// Undo gives the client its servers back, and takes out all that was added.
func (s *Setup) Undo() (done Undone, err error) {
	if len(s.journal.Files) == 0 {
		return done, nil
	}
	for _, record := range s.journal.Files {
		file, err := s.open(record.Path)
		if err == nil {
			err = record.restore(file)
		}
		if err != nil {
			return done, err
		}
		done.Restored = append(done.Restored, record.Path)
	}
	if done.Kept, err = s.withdrawMoved(); err != nil {
		return done, err
	}
	return done, os.Remove(s.journalPath())
}

// withdrawMoved takes this client's servers out of bylaw's file, unless they were edited there or another client moved them too.
func (s *Setup) withdrawMoved() (edited []string, _ error) {
	shared, err := s.movedByOthers()
	if err != nil {
		return nil, err
	}
	upstreams, err := s.open(s.upstreamsPath())
	if err != nil {
		return nil, err
	}
	for _, name := range sortedKeys(s.journal.Moved) {
		switch present := upstreams.get(Generic.pathTo(name)...); {
		case present == nil || shared[name]:
		case !sameJSON(present, s.journal.Moved[name]):
			edited = append(edited, name)
		default:
			if _, err := upstreams.remove(Generic.pathTo(name)); err != nil {
				return nil, fmt.Errorf("%s: %w", upstreams.path, err)
			}
		}
	}
	if !upstreams.isChanged() {
		return edited, nil
	}
	return edited, replace(upstreams.path, upstreams.text, upstreams.mode)
}

func (s *Setup) movedByOthers() (map[string]bool, error) {
	dir, own := filepath.Split(s.journalPath())
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	moved := map[string]bool{}
	for _, file := range files {
		if file.Name() == own || filepath.Ext(own) != filepath.Ext(file.Name()) {
			continue
		}
		other, err := readJournal(filepath.Join(dir, file.Name()))
		if err != nil {
			return nil, err
		}
		for name := range other.Moved {
			moved[name] = true
		}
	}
	return moved, nil
}
