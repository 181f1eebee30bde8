// Package login signs bylaw in to remote MCP servers by OAuth, and keeps the
// tokens, encrypted, where every replica finds them.
package login

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// Keeper holds the logins of all servers.
type Keeper struct {
	Engine *govern.Engine
	// Key returns the 32 bytes that logins are encrypted with. Only a company that has a login needs it.
	Key func() ([]byte, error)
	Log *slog.Logger

	mu      sync.Mutex
	sources map[string]*Source // by server name
}

// sealed is a value that only the holder of the key can read.
type sealed struct {
	ID     string `json:"id"`
	Server string `json:"server"`
	// Data is empty once a login has ended.
	Data []byte `json:"data,omitempty"`
}

func indexSealed(s *sealed) store.Meta { return store.Meta{ID: s.ID} }

var (
	// grants are governing, so that a call needs no query and a logout binds every replica at once.
	grants = store.Table[sealed]{Kind: "upstream_login", Unlisted: true, Governing: true, Index: indexSealed}
	// targets tell `upstreams login`, which is another process, what the config says of a server.
	targets = store.Table[sealed]{Kind: "upstream_login_target", Unlisted: true, Index: indexSealed}
)

var gatewayAgent = authority.System("gateway")

func (k *Keeper) cipher() (cipher.AEAD, error) {
	key, err := k.Key()
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// seal binds a value to its item's id, so that one server's cannot stand in for another's.
func (k *Keeper) seal(table *store.Table[sealed], server string, value any) (*sealed, error) {
	aead, err := k.cipher()
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(value)
	id := table.NamedID(server)
	return &sealed{ID: id, Server: server, Data: aead.Seal(nil, nil, text, []byte(id))}, err
}

var errOtherKey = errors.New("it was encrypted with another logins key")

func (k *Keeper) unseal(item *sealed, into any) error {
	aead, err := k.cipher()
	if err != nil {
		return err
	}
	text, err := aead.Open(nil, nil, item.Data, []byte(item.ID))
	if err != nil {
		return errOtherKey
	}
	return json.Unmarshal(text, into)
}

func (k *Keeper) put(ctx context.Context, by authority.Agent, action string, table *store.Table[sealed], item *sealed) error {
	return k.Engine.Do(ctx, by, action, func(c *govern.Call) error {
		c.About(item.ID)
		return table.Put(c.Tx, item)
	}).Err()
}

// locked runs change while no other process changes the server's login.
func (k *Keeper) locked(ctx context.Context, server string, change func() error) error {
	var locks ledger.AdvisoryLocks
	defer locks.ReleaseAll(ctx)
	if err := locks.Change(ctx, k.Engine.Writer().Pool(), []string{grants.NamedID(server)}, nil); err != nil {
		return err
	}
	return change()
}

// Target returns what a running bylaw has noted of a server that asked for a login.
func (k *Keeper) Target(ctx context.Context, server string) (target Target, err error) {
	item, err := targets.Find(k.Engine.Store().Begin(ctx), targets.NamedID(server))
	if err != nil {
		return target, err
	}
	if item == nil {
		return target, fmt.Errorf("no server named %.64q has asked for a login: `bylaw status` lists the servers, and --upstreams FILE reads one from a config", server)
	}
	if err := k.unseal(item, &target); err != nil {
		return target, fmt.Errorf("what is known of %s cannot be read, so pass --upstreams FILE: %w", server, err)
	}
	return target, nil
}

func (k *Keeper) noteTarget(ctx context.Context, by authority.Agent, target Target) error {
	if known, err := k.Target(ctx, target.Server); err == nil && known == target {
		return nil
	}
	item, err := k.seal(&targets, target.Server, target)
	if err != nil {
		return err
	}
	return k.put(ctx, by, "upstream_login_needed", &targets, item)
}

// Logout forgets a server's tokens.
func (k *Keeper) Logout(ctx context.Context, server string) error {
	return k.locked(ctx, server, func() error {
		item, err := grants.Find(k.Engine.Store().Begin(ctx), grants.NamedID(server))
		if err != nil {
			return err
		}
		if item == nil || len(item.Data) == 0 {
			return fmt.Errorf("bylaw is not logged in to %.64q", server)
		}
		item.Data = nil
		return k.put(ctx, authority.Operator, "upstream_logout", &grants, item)
	})
}

// watchInterval is how soon a server that waits for a login is tried again once it has one.
const watchInterval = 500 * time.Millisecond

// Run tells those who wait for a login that it has come, until ctx ends.
func (k *Keeper) Run(ctx context.Context) error {
	for ticks := time.Tick(watchInterval); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		k.mu.Lock()
		sources := slices.Collect(maps.Values(k.sources))
		k.mu.Unlock()
		for _, source := range sources {
			source.wakeIfLoggedIn(ctx)
		}
	}
}
