package cli

import (
	"bufio"
	"cmp"
	"encoding/json/v2"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/board/trail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/dates"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

const (
	// usualLast is how many lines a person sees who names no place to start.
	usualLast = 100
	// shownArguments is how many bytes of a call's arguments fit in a line of text.
	shownArguments = 400
	reconnectPause = 2 * time.Second
)

type logCommand struct {
	Seat    string `help:"Only this seat and its sub-agents, or a member as member:NAME."`
	Who     string `placeholder:"NAME" help:"Only the credentials with this name."`
	Tool    string `help:"Only this tool."`
	Outcome string `help:"Only success, denied, failure, escalated, replay, drift, or a refusal's code such as FORBIDDEN."`
	Since   string `placeholder:"TIME" help:"From a time such as 2030-01-02T15:04:05Z or 1h, or the start of a day or period in UTC."`
	Until   string `placeholder:"TIME" help:"Up to a time, or the end of a day or period."`
	Cursor  string `xor:"start" help:"Go on after the JSON line that had this cursor."`
	Last    int    `xor:"start" placeholder:"N" help:"Only the last N lines. Text with no --since or --cursor has the last 100."`
	Follow  bool   `short:"f" help:"Then print each call as it is made."`

	readerFlags `embed:""`
}

func (c *logCommand) query(sh *shell) (q trail.Query, err error) {
	q = trail.Query{Seat: c.Seat, Who: c.Who, Tool: c.Tool, Outcome: c.Outcome, Cursor: c.Cursor, Last: c.Last}
	span, err := dates.Between(c.Since, c.Until, time.Now().UTC())
	if err != nil {
		return q, usageError("--%w", err)
	}
	q.Since, q.Until = span.Start, span.End
	if _, err := q.Filter(); err != nil {
		return q, usageError("%w", err)
	}
	if c.Follow && c.Until != "" {
		return q, usageError("give --follow or --until, not both")
	}
	if !sh.json && c.Since == "" && c.Cursor == "" {
		q.Last = cmp.Or(c.Last, usualLast)
	}
	return q, nil
}

// reader goes to the data folder's database, which works while the service is stopped, unless a member asks the bridge.
func (c *logCommand) reader(sh *shell) (func(trail.Query) (trail.Page, error), error) {
	if _, noFolder := sh.issuer(); c.readerFlags != (readerFlags{}) || noFolder != nil {
		client, err := (&memberFlags{KeyFile: c.KeyFile, Bridge: c.Bridge}).reader(sh)
		return func(q trail.Query) (trail.Page, error) {
			page, err := member.Get[trail.Page](sh.ctx, client, q.Path())
			if refusal := govern.AsRefusal(err); refusal != nil && refusal.Code == govern.Unauthenticated && client.Key != nil {
				client.Session = "" // it has run out
				return member.Get[trail.Page](sh.ctx, client, q.Path())
			}
			return page, err
		}, err
	}
	if c.Follow {
		a, err := sh.openApp()
		return func(q trail.Query) (trail.Page, error) { return trail.Await(sh.ctx, a.Writer, q) }, err
	}
	db, err := sh.openDatabase()
	return func(q trail.Query) (trail.Page, error) { return trail.Read(sh.ctx, db, q) }, err
}

func (c *logCommand) Run(sh *shell) error {
	query, err := c.query(sh)
	if err != nil {
		return err
	}
	read, err := c.reader(sh)
	if err != nil {
		return err
	}
	for printed, lost := 0, false; ; {
		page, err := read(query)
		switch refusal := govern.AsRefusal(err); {
		case query.Wait && sh.ctx.Err() != nil:
			return nil
		case err != nil && query.Wait && (refusal == nil || refusal.Code == govern.Busy):
			if !lost {
				sh.notef("%s\nTrying again. No line will be missed.\n", printable.Line(err.Error()))
			}
			lost = true
			select {
			case <-sh.ctx.Done():
			case <-time.After(reconnectPause):
			}
			continue
		case err != nil:
			return err
		}
		if err := printEntries(sh, page.Entries); err != nil {
			return err
		}
		printed, lost = printed+len(page.Entries), false
		if !page.More && !c.Follow {
			c.noteEnd(sh, query, printed)
			return nil
		}
		query.Cursor, query.Wait = page.Cursor, c.Follow
	}
}

func (c *logCommand) noteEnd(sh *shell, query trail.Query, printed int) {
	switch {
	case sh.json:
	case printed == 0:
		sh.notef("Nothing matches.\n")
	case c.Last == 0 && query.Last > 0 && printed >= query.Last:
		sh.notef("These are the last %d. For more, give --since or --last.\n", printed)
	}
}

func printEntries(sh *shell, entries []trail.Entry) error {
	out := bufio.NewWriter(sh.out)
	for _, entry := range entries {
		if !sh.json {
			fmt.Fprintln(out, printable.Line(describeEntry(entry)))
			continue
		}
		line, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		fmt.Fprintln(out, printable.JSONLine(line))
	}
	return out.Flush()
}

// describeEntry puts all that bylaw vouches for before any text of an agent's.
func describeEntry(e trail.Entry) string {
	outcome := []string{cmp.Or(e.Code, e.Outcome)}
	for _, mark := range []struct {
		isSet bool
		word  string
	}{
		{e.Decision == "approved" || e.Decision == "standing", e.Decision},
		{e.Replay, "replay"}, {e.Drift, "drift"}, {e.Masked, "masked"}, {e.Cut, "cut"},
	} {
		if mark.isSet {
			outcome = append(outcome, mark.word)
		}
	}
	line := fmt.Sprintf("%s  #%-5d %-20s %-24s %s", e.Time.UTC().Format(time.RFC3339), e.AuditID, board.WithWho(e.Agent, e.Who), e.Tool, strings.Join(outcome, ", "))
	if e.Reason != "" {
		line += ": " + e.Reason
	}
	if e.Arguments != nil {
		line += "  " + printable.Clip(string(e.Brief()), shownArguments)
	}
	return line
}
