package gateway

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
)

const (
	// rootsTimeout is how long a client has to name its roots, and a server to fetch new ones.
	rootsTimeout = 5 * time.Second
	// rootsSettle is how long a server has to apply them. MCP has no way to say that it has.
	rootsSettle = 100 * time.Millisecond
)

var (
	errNoRoots     = &linkError{reason: "it works within the client's roots, which the client did not name when asked", unprocessed: true}
	errPrivatePath = &linkError{reason: "within the client's roots, an argument names a file of bylaw's own", unprocessed: true}
)

type root struct {
	URI  string `json:"uri"`
	Name string `json:"name,omitzero"`
}

type rootList []root

type namedRoots struct {
	Roots rootList `json:"roots"`
}

func folderRoot(path string) root { return root{URI: (&url.URL{Scheme: "file", Path: path}).String()} }

// result returns the answer to roots/list.
func (roots rootList) result() jsontext.Value {
	text, _ := json.Marshal(namedRoots{roots}) // they were read from JSON, or are URLs
	return text
}

// folders returns the paths of those that exist on this machine, with links resolved.
func (roots rootList) folders() (paths []string) {
	for _, r := range roots {
		if address, err := url.Parse(r.URI); err == nil && address.Scheme == "file" {
			if path, err := filepath.EvalSymlinks(address.Path); err == nil && filepath.IsAbs(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// ownRoots are what a server is told for a client that has none: the folders that are arguments of its own, and no flag's.
func (c Config) ownRoots() (roots rootList) {
	for i, arg := range c.Args {
		if i == 0 || !strings.HasPrefix(c.Args[i-1], "-") {
			if folder, isFolder := c.folder(arg); isFolder {
				roots = append(roots, folderRoot(folder))
			}
		}
	}
	return roots
}

// narrow returns what a client's roots and the folders in the server's entry have in common,
// as a server takes its roots in place of those folders.
func (s *server) narrow(roots rootList) (common rootList) {
	var bounds rootList
	for _, folder := range s.folders[min(1, len(s.folders)):] { // the first is its working folder
		bounds = append(bounds, folderRoot(folder))
	}
	if len(bounds) == 0 {
		return roots
	}
	contains := func(outer, inner string) bool {
		return strings.HasPrefix(inner+"/", strings.TrimSuffix(outer, "/")+"/")
	}
	for _, asked := range roots.folders() {
		for _, bound := range bounds.folders() {
			if contains(bound, asked) {
				common = append(common, folderRoot(asked))
			} else if contains(asked, bound) {
				common = append(common, folderRoot(bound))
			}
		}
	}
	if len(common) == 0 {
		return s.ownRoots()
	}
	return common
}

// sessionRoots are the roots that a session's server has been given.
type sessionRoots struct {
	// wanted is set once the server has asked for roots.
	wanted  atomic.Bool
	current atomic.Pointer[rootList]
	// fetched receives when the server asks for them.
	fetched chan struct{}
	// inUse is read-locked by each call that relies on current.
	inUse sync.RWMutex
}

// wantsRoots reports whether any session of the server has asked for roots. A new one may not have yet.
func (s *server) wantsRoots() bool {
	if lead := s.lead.Load().state.Load().open; lead != nil && lead.roots.wanted.Load() {
		s.hasAskedRoots.Store(true)
	}
	return s.hasAskedRoots.Load()
}

// askRoots returns the roots that a client names, or nil if it has none.
func askRoots(ctx context.Context, ask func(context.Context, Question) (jsontext.Value, error), key string) (rootList, error) {
	ctx, cancel := context.WithTimeout(ctx, rootsTimeout)
	defer cancel()
	var named namedRoots
	result, err := ask(ctx, Question{Key: key, Method: protocol.MethodListRoots})
	if refusal, ok := errors.AsType[*ClientError](err); ok && refusal.Code == protocol.METHOD_NOT_FOUND {
		return nil, nil
	}
	if err != nil || json.Unmarshal(result, &named) != nil {
		return nil, errNoRoots
	}
	return named.Roots, nil
}

// signRoots has members sign the client's roots with a held call, which may then run without that client.
func (s *server) signRoots(c *govern.Call) (err error) {
	var roots rootList
	if c.Approval != nil {
		roots = signedRoots(c)
	} else if client := clientOf(c.Context()); c.DryRun && client.Roots && s.wantsRoots() {
		roots, err = govern.Once(c, "roots", func(ctx context.Context) (rootList, error) { return askRoots(ctx, client.Ask, "") })
		if err != nil {
			return govern.Refuse(govern.Busy, "the upstream server %s cannot be given this call: %v", s.Name, err)
		}
	}
	if len(roots) == 0 {
		return nil
	}
	return c.SetSignedContext(namedRoots{roots})
}

func signedRoots(c *govern.Call) rootList {
	var signed namedRoots
	if c.Approval != nil {
		_ = json.Unmarshal(c.Approval.SignedContext, &signed) // it may refer to nothing
	}
	return signed.Roots
}

// clientRoots returns the roots for a call. key is the server's name for its question, if it has one.
func (e *exchange) clientRoots(key string) (_ rootList, err error) {
	roots := e.signedRoots
	if roots == nil && e.client.Roots {
		if roots, err = askRoots(e.ctx, e.ask, key); err != nil {
			return nil, err
		}
	}
	if roots == nil {
		return e.server.ownRoots(), nil
	}
	roots = e.server.narrow(roots)
	if e.Local && e.server.checkPrivate(e.arguments, roots.folders()) != nil {
		return nil, errPrivatePath
	}
	return roots, nil
}

// giveRoots has a server that uses roots work within the client's, until release is called.
func (e *exchange) giveRoots() (release func(), _ *linkError) {
	s, method := e.session, e.definition.Method
	takesNoInput := method == protocol.MethodCompletionComplete || method == protocol.MethodResourcesSubscribe
	if s.stateless || s.version != "" || !s.roots.wanted.Load() && !e.server.wantsRoots() || takesNoInput && !e.client.Roots {
		return func() {}, nil
	}
	roots, err := e.clientRoots("")
	if failure, failed := errors.AsType[*linkError](err); failed {
		return nil, failure
	}
	e.rooted, e.folders = true, slices.Concat(e.folders, roots.folders())
	for s.roots.inUse.RLock(); !slices.Equal(*s.roots.current.Load(), roots); s.roots.inUse.RLock() {
		s.roots.inUse.RUnlock()
		s.changeRoots(context.WithoutCancel(e.ctx), roots)
	}
	e.restartClock(0)
	return s.roots.inUse.RUnlock, nil
}

// changeRoots waits for the calls that rely on other roots, and then for the server to take these.
func (s *session) changeRoots(ctx context.Context, roots rootList) {
	s.roots.inUse.Lock()
	defer s.roots.inUse.Unlock()
	if slices.Equal(*s.roots.current.Swap(&roots), roots) {
		return
	}
	select {
	case <-s.roots.fetched:
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, rootsTimeout)
	defer cancel()
	_ = s.link.SendNotification(ctx, protocol.JSONRPCNotification{ // the call finds out if the server is gone
		JSONRPC: protocol.JSONRPC_VERSION, Notification: protocol.Notification{Method: protocol.MethodNotificationRootsListChanged},
	})
	// A server that asks afresh in each call fetches nothing now. The pings give one that is short of CPU its turns.
	s.tell(ctx, protocol.MethodPing, params{})
	select {
	case <-s.roots.fetched:
	case <-time.After(5 * rootsSettle):
		return
	}
	for range 4 {
		s.tell(ctx, protocol.MethodPing, params{})
		sleep(ctx, rootsSettle/4)
	}
}

// answerRoots answers a server's roots/list. call is the one that it belongs to, or nil.
func (s *session) answerRoots(call *exchange) jsontext.Value {
	s.roots.wanted.Store(true)
	if call != nil && !call.rooted {
		roots, _ := call.clientRoots("") // without an answer, there are none
		if !s.stateless {
			s.roots.current.Store(&roots)
		}
		return roots.result()
	}
	result := s.roots.current.Load().result()
	select {
	case s.roots.fetched <- struct{}{}:
	default:
	}
	return result
}
