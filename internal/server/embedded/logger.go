package embedded

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"

	"go.temporal.io/server/common"
	"go.temporal.io/server/common/log/tag"
	"go.temporal.io/server/service/history/shard"
)

// serverLogger passes on the Temporal server's errors. Its lesser messages are
// meant for the operators of a fleet; warnings show at debug level.
type serverLogger struct {
	log *slog.Logger
	// quiet is set during shutdown, when every interrupted task reports an error.
	quiet atomic.Bool
}

func newServerLogger(log *slog.Logger) *serverLogger {
	return &serverLogger{log: log.With("part", "temporal")}
}

func (*serverLogger) Debug(string, ...tag.Tag)             {}
func (*serverLogger) Info(string, ...tag.Tag)              {}
func (l *serverLogger) Warn(msg string, tags ...tag.Tag)   { l.write(slog.LevelDebug, msg, tags) }
func (l *serverLogger) DPanic(msg string, tags ...tag.Tag) { l.Error(msg, tags...) }

func (l *serverLogger) Error(msg string, tags ...tag.Tag) {
	level := slog.LevelError
	if l.quiet.Load() || slices.ContainsFunc(tags, isRoutine) {
		level = slog.LevelDebug
	}
	l.write(level, msg, tags)
}

func (l *serverLogger) Panic(msg string, tags ...tag.Tag) {
	l.write(slog.LevelError, msg, tags)
	panic(msg)
}

// Fatal must not return: the server's code goes on as if it never does.
func (l *serverLogger) Fatal(msg string, tags ...tag.Tag) {
	l.write(slog.LevelError, msg, tags)
	os.Exit(1)
}

func (l *serverLogger) write(level slog.Level, msg string, tags []tag.Tag) {
	ctx := context.Background()
	if !l.log.Enabled(ctx, level) {
		return
	}
	attrs := []slog.Attr{slog.String("message", msg)}
	for _, t := range tags {
		attrs = append(attrs, slog.Any(t.Key(), t.Value()))
	}
	l.log.LogAttrs(ctx, level, "the Temporal server reports", attrs...)
}

// isRoutine spots errors that are no fault: a client that hung up, as every
// stopping worker does, and a queue that looked at its shard a moment before it opened.
func isRoutine(t tag.Tag) bool {
	zapTag, _ := t.(tag.ZapTag)
	err, ok := zapTag.Field().Interface.(error) // Value gives only the error's text
	return ok && (common.IsContextCanceledErr(err) || errors.Is(err, shard.ErrShardStatusUnknown))
}
