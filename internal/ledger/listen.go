package ledger

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// itemChannel carries the id of each written Row that has Notify, and each Topic.
	itemChannel      = "bylaw_item"
	broadcastChannel = "bylaw_broadcast"

	listenTimeout = 5 * time.Second
	listenRetry   = 500 * time.Millisecond
)

// listener hears what any process commits. It has a connection of its own from its first use on.
type listener struct {
	start sync.Once
	stop  context.CancelFunc
	ended sync.WaitGroup

	mu       sync.Mutex
	handlers []func(message string)
}

// Broadcast returns the statement that sends a short message to every process once it commits.
func Broadcast(message string) Statement {
	return Statement{SQL: `select pg_notify($1, $2)`, Args: []any{broadcastChannel, message}}
}

// OnBroadcast has handle, which must not block, take each message. One that is
// sent while this process has lost Postgres is missed.
func (w *Writer) OnBroadcast(handle func(message string)) {
	w.listener.mu.Lock()
	w.listener.handlers = append(w.listener.handlers, handle)
	w.listener.mu.Unlock()
	w.Listen()
}

// Listen has Watch hear of other processes' writes too, to rows that have Notify.
func (w *Writer) Listen() {
	w.listener.start.Do(func() {
		var ctx context.Context
		ctx, w.listener.stop = context.WithCancel(context.Background())
		tried := make(chan struct{})
		markTried := sync.OnceFunc(func() { close(tried) })
		w.listener.ended.Go(func() {
			for ctx.Err() == nil {
				err := w.receive(ctx, markTried)
				markTried()
				w.log.Debug("stopped listening to Postgres", "error", err)
				select {
				case <-ctx.Done():
				case <-time.After(listenRetry):
				}
			}
		})
		<-tried
	})
}

// receive passes notifications on until its connection is lost.
func (w *Writer) receive(ctx context.Context, listening func()) error {
	setup, cancel := context.WithTimeout(ctx, listenTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(setup, w.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(setup, `listen `+itemChannel+`; listen `+broadcastChannel); err != nil {
		return err
	}
	w.watchers.notifyAll() // of what they may have missed
	listening()
	for {
		heard, err := conn.WaitForNotification(ctx)
		switch {
		case err != nil:
			return err
		case heard.Channel == itemChannel:
			w.watchers.notifyOne(heard.Payload)
		default:
			w.listener.dispatch(heard.Payload)
		}
	}
}

func (l *listener) dispatch(message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, handle := range l.handlers {
		handle(message)
	}
}

func (l *listener) close() {
	l.start.Do(func() { l.stop = func() {} })
	l.stop()
	l.ended.Wait()
}

func (p *plan) queueNotifications(batch *pgx.Batch) {
	var ids []string
	for _, row := range p.rowOrder {
		if row.Notify && !row.New {
			ids = append(ids, row.ID)
		}
		if row.Topic != "" {
			ids = append(ids, row.Topic)
		}
	}
	if len(ids) > 0 {
		batch.Queue(`select pg_notify($1, id) from unnest($2::text[]) as id`, itemChannel, ids)
	}
}
