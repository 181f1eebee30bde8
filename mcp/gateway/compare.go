package gateway

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/outbox/notice"
)

// listedServer marks a server whose first tools are pinned.
type listedServer struct {
	ID string `json:"id"`
}

var listedServers = store.Table[listedServer]{
	Kind: "upstream_server", Unlisted: true,
	Index: func(l *listedServer) store.Meta { return store.Meta{ID: l.ID} },
}

// comparison is one attempt to compare a server's tool list with the pins.
type comparison struct {
	*govern.Call
	server *server
	// first is set if the server was never listed before, so that its tools are taken as they are.
	first bool
	// withheld are the tools that the board is to be told of.
	withheld []*Pin
	// flapping is set while the server has had all the changes that it may have recorded.
	flapping bool
	comparisonResult
}

type comparisonResult struct {
	// outdated is set if the pins have moved on from what a session that is not new still offers.
	outdated bool
	recorded bool
	// deferred is set if a change is left for a later listing. Its tool is withheld meanwhile.
	deferred bool
}

// newChangeLimit bounds the records that a list which keeps changing can cause.
func newChangeLimit() *rate.Limiter { return rate.NewLimiter(rate.Every(time.Minute), 6) }

// comparePins records the tools that are new or have changed. before is what the
// connection saw last: only news alters a recorded change, so sessions that see
// different versions do not keep undoing each other.
func (s *server) comparePins(ctx context.Context, listed []*tool, before map[string]string, isNew bool) (comparisonResult, error) {
	ids := []string{listedServers.NamedID(s.Name)}
	for _, t := range listed {
		ids = append(ids, t.pinID)
	}
	var c *comparison
	err := s.gateway.engine.Do(ctx, gatewayAgent, "upstream_tools_listed", func(call *govern.Call) error {
		c = &comparison{Call: call, server: s, flapping: s.changes.Tokens() < 1}
		if err := c.Prefetch(ids...); err != nil {
			return err
		}
		known, err := listedServers.Find(c.Tx, ids[0])
		if err == nil && known == nil {
			err = c.bindPins()
		}
		for i := 0; err == nil && i < len(listed); i++ {
			err = c.compare(listed[i], before[listed[i].Name] != listed[i].digest, isNew)
		}
		if err == nil && known == nil {
			err = c.markListed(ids[0])
		}
		if err != nil {
			return err
		}
		return c.notifyBoard()
	}).Err()
	if err != nil {
		return comparisonResult{}, err
	}
	if c.recorded {
		s.changes.Allow()
	}
	return c.comparisonResult, nil
}

// bindPins gives the server's identity to those of its pins that were stored without one.
func (c *comparison) bindPins() error {
	all, err := Pins.All(c.Tx, store.Query{OldestFirst: true})
	if err != nil {
		return err
	}
	c.first = true
	for _, pin := range all {
		if !strings.HasPrefix(pin.Tool, c.server.Name+separator) {
			continue
		}
		c.first = false
		if pin, err = Pins.Get(c.Tx, pin.ID); err != nil {
			return err
		}
		pin.Inherited = c.server.identity.Digest
		for _, version := range []*Version{&pin.Pinned, pin.Changed} {
			if version != nil {
				version.Server = c.server.identity
				version.Digest = authority.ToolVersion{Definition: version.Digest, Server: pin.Inherited}.Sum()
			}
		}
		if err := c.record(pin, &pin.Pinned, "upstream_tool_bound", authority.ToolBound); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) markListed(id string) error {
	if _, err := c.Append(gatewayAgent, "upstream_server_listed", authority.ServerListed{Server: c.server.Name}); err != nil {
		return err
	}
	return listedServers.Put(c.Tx, &listedServer{ID: id})
}

func (c *comparison) compare(t *tool, news, isNewSession bool) error {
	pin, err := Pins.Find(c.Tx, t.pinID)
	if err != nil {
		return err
	}
	seen := &Version{Digest: t.digest, Definition: t.definition, Server: c.server.identity, SeenAt: c.Now}
	switch {
	case pin == nil && c.first:
		return c.record(&Pin{ID: t.pinID, Tool: t.Name, Pinned: *seen}, seen, "upstream_tool_pinned", authority.ToolPinned)
	case pin == nil && c.flapping:
		c.deferred = true
		return nil
	case pin == nil:
		pin = &Pin{ID: t.pinID, Tool: t.Name, Changed: seen}
		c.withheld = append(c.withheld, pin)
		return c.record(pin, seen, "upstream_tool_appeared", authority.ToolAppeared)
	case pin.Changed != nil && (!news || pin.Changed.Digest == t.digest), pin.Changed == nil && pin.Pinned.Digest == t.digest:
		return nil
	case pin.Changed != nil && c.flapping:
		c.deferred = true
		return nil
	case pin.Pinned.Digest == t.digest:
		pin.Changed = nil
		return c.record(pin, seen, "upstream_tool_restored", authority.ToolRestored)
	case !news && !isNewSession:
		c.outdated = true
		return nil
	case pin.Changed == nil:
		c.withheld = append(c.withheld, pin)
	}
	if err := board.EndStandingsOf(c.Call, pin.Tool); err != nil {
		return err
	}
	pin.Changed = seen
	return c.record(pin, seen, "upstream_tool_drift", authority.ToolChanged)
}

func (c *comparison) record(pin *Pin, version *Version, name, event string) error {
	evidence, err := version.evidence(pin.Tool, event)
	if err != nil {
		return err
	}
	record, err := c.Append(gatewayAgent, name, evidence)
	if err != nil {
		return err
	}
	record.ActionDetail.ItemID, c.recorded = pin.ID, true
	return Pins.Put(c.Tx, pin)
}

// notifyBoard posts one notice for a listing, as a server that has moved withholds all its tools.
func (c *comparison) notifyBoard() error {
	if len(c.withheld) == 0 {
		return nil
	}
	pin := c.withheld[0]
	text := fmt.Sprintf("The upstream tool %s %s, and is withheld until a member accepts the change.", pin.Tool, pin.News())
	if others := len(c.withheld) - 1; others > 0 {
		text += fmt.Sprintf(" Other tools of that server that wait with it: %d.", others)
	}
	return notice.Post(c.Call, notice.Notice{Kind: notice.ToolChanged, Text: text, ItemID: pin.ID})
}
