package postgres

import (
	"context"
	"log/slog"
)

// FindPrograms looks for programs as Start does, on a machine with none installed unless keepInstalled.
func FindPrograms(ctx context.Context, major int, keepInstalled bool) (string, error) {
	s := defaultSource()
	if !keepInstalled {
		s.installed = nil
	}
	found, err := s.find(ctx, major, slog.New(slog.DiscardHandler))
	return found.dir, err
}
