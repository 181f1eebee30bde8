// Package postgres runs a real PostgreSQL server as a child process: on
// loopback, durable, behind a generated password, and gone when its parent is.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	superuser = "bylaw"
	// stopTimeout bounds the shutdown checkpoint. Past it the server quits at
	// once, and the next start replays the log.
	stopTimeout = 20 * time.Second
)

// settings are passed on the command line, where they outrank any file in the data folder.
var settings = []string{
	"listen_addresses=127.0.0.1",
	"unix_socket_directories=",
	"fsync=on",
	"synchronous_commit=on",
	"full_page_writes=on",
	"max_connections=300",
	"max_wal_size=2GB",
	"shared_buffers=256MB",
	// Filling each new log file with zeros would stall every caller, about once a second under load.
	"wal_init_zero=off",
	"jit=off",
	"timezone=UTC",
	"log_checkpoints=off",
	// The details of an error quote the row, and its statement may quote anything.
	"log_error_verbosity=terse",
	"log_min_error_statement=panic",
}

// ErrStopped means that the server ended by itself.
var ErrStopped = errors.New("the server stopped")

// Config says where a server keeps its files.
type Config struct {
	// Dir is the server's own folder, created if need be. It holds the data,
	// the password and postgres.log.
	Dir string
	// Log receives notes on slow steps. Nil discards them.
	Log *slog.Logger

	// newMajor is the version of a cluster that Start creates. Zero means the newest that is installed.
	newMajor int
}

// Server is a running PostgreSQL server.
type Server struct {
	child    *child
	folder   *folder
	password string
	port     int
	programs string
	release  func() error
}

// Start creates the cluster in cfg.Dir on first use, starts the server and
// waits until it accepts connections. ctx bounds only the start.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	f, err := openFolder(ctx, cfg.Dir)
	if err != nil {
		return nil, fmt.Errorf("embedded Postgres: %w", err)
	}
	// The child inherits the folder's lock, and holds it for as long as it lives.
	defer f.close()

	s := &Server{folder: f, release: func() error { return nil }}
	if err := s.start(ctx, cfg.newMajor, cfg.Log); err != nil {
		return nil, errors.Join(fmt.Errorf("embedded Postgres: %w", err), s.release())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, newMajor int, log *slog.Logger) error {
	major, err := s.folder.majorVersion()
	if err != nil {
		return err
	}
	source := defaultSource()
	programs, err := source.find(ctx, cmp.Or(major, newMajor), log)
	if err != nil {
		return source.explainMismatch(ctx, major, err)
	}
	s.programs, s.release = programs.dir, programs.release
	run, err := newLauncher(s.folder, programs.dir)
	if err != nil {
		return err
	}
	if major == 0 {
		log.DebugContext(ctx, "creating the embedded database", "dir", s.folder.dir)
		if err := s.folder.initialize(ctx, run); err != nil {
			return err
		}
	}
	if s.password, err = s.folder.password(); err != nil {
		return err
	}
	// Another process can take the chosen port before Postgres binds it.
	for attempt := 1; ; attempt++ {
		err := s.launch(ctx, run)
		if err == nil || attempt == 3 || !strings.Contains(err.Error(), "could not bind") {
			return err
		}
	}
}

func (s *Server) launch(ctx context.Context, run *launcher) (err error) {
	if s.port, err = freePort(); err != nil {
		return err
	}
	// The lock proves that the last server is gone. Postgres would judge by the
	// process id in this file, which a zombie or a stranger may hold by now.
	if err := os.RemoveAll(filepath.Join(s.folder.cluster(), dataName, "postmaster.pid")); err != nil {
		return err
	}
	args := []string{"-D", run.path(dataName), "-p", strconv.Itoa(s.port)}
	for _, setting := range append(settings, platformSettings...) {
		args = append(args, "-c", setting)
	}
	if s.child, err = run.start("postgres", args...); err != nil {
		return err
	}
	if err := s.awaitReady(ctx); err != nil {
		s.child.stop()
		return err
	}
	return nil
}

// awaitReady has no deadline of its own, because crash recovery takes as long as it takes.
func (s *Server) awaitReady(ctx context.Context) error {
	for {
		conn, err := pgconn.Connect(ctx, s.URL("postgres"))
		if err == nil {
			return conn.Close(ctx)
		}
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == invalidPassword {
			return fmt.Errorf("the server refuses the password in %s", s.folder.passwordFile())
		}
		select {
		case <-s.child.done:
			return fmt.Errorf("%w while starting: %s", ErrStopped, s.folder.logTail())
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(15 * time.Millisecond):
		}
	}
}

// URL is the connection string of a database on this server. It holds the password.
func (s *Server) URL(database string) string {
	u := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(superuser, s.password),
		Host:     net.JoinHostPort("127.0.0.1", strconv.Itoa(s.port)),
		Path:     "/" + database,
		RawQuery: "sslmode=disable",
	}
	return u.String()
}

// EnsureDatabase creates the named database unless it exists.
func (s *Server) EnsureDatabase(ctx context.Context, name string) error {
	return ensureDatabase(ctx, s.URL("postgres"), name)
}

// Done is closed when the server has exited, whether stopped or crashed.
func (s *Server) Done() <-chan struct{} { return s.child.done }

// Stop ends open sessions, writes a checkpoint and waits for the server to
// exit. It reports a server that had crashed. It may be called again.
func (s *Server) Stop() error {
	s.child.stop()
	if s.child.err != nil {
		return errors.Join(fmt.Errorf("embedded Postgres ended with %w: %s", s.child.err, s.folder.logTail()), s.release())
	}
	return s.release()
}

// child is a process whose exit is being watched.
type child struct {
	process *os.Process
	done    chan struct{}
	err     error // set before done is closed
}

func (c *child) stop() {
	_ = c.process.Signal(syscall.SIGINT) // fails only if it has exited
	select {
	case <-c.done:
	case <-time.After(stopTimeout):
		_ = c.process.Signal(syscall.SIGQUIT)
		<-c.done
	}
}

func freePort() (int, error) {
	l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, fmt.Errorf("find a free port: %w", err)
	}
	port := l.Addr().(*net.TCPAddr).Port
	return port, l.Close()
}
