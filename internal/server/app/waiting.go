package app

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox"
)

const (
	// namedItems is how many ids a note gives.
	namedItems = 3
	// usualWait is how long an approved call may wait before it needs a look.
	usualWait = time.Minute
)

// reportUnknown says which outside effects wait for a member to find out about them.
func (a *App) reportUnknown(ctx context.Context, s *Status) error {
	for _, kind := range slices.Sorted(maps.Keys(a.Board.Resolvers)) {
		ids, err := ledger.ItemIDs(ctx, a.Pool, kind, "unknown")
		if err != nil {
			return err
		} else if len(ids) == 0 {
			continue
		}
		s.UnknownOutcomes += len(ids)
		advice := "find out whether each took effect, then `bylaw board resolve ID done|failed`"
		switch kind {
		case board.Proposals.Kind:
			advice = "`bylaw board list --state unknown`, " + advice
		case outbox.Posts.Kind:
			advice += ", or `bylaw board requeue ID`"
		}
		s.Say("unknown", true, "%ss with an unknown outcome: %d (%s); %s", kind, len(ids), firstOf(ids), advice)
	}
	return nil
}

// reportApproved says why approved calls have not begun, with a note for each cause.
func reportApproved(view *govern.Call, s *Status) error {
	idsByCause, late := map[string][]string{}, map[string]bool{}
	query := store.Query{States: store.In(lifecycle.ProposalApproved), OldestFirst: true}
	for more := true; more; more = query.Cursor != "" {
		page, err := board.Proposals.List(view.Tx, query)
		if err != nil {
			return err
		}
		for _, p := range page.Items {
			if p.Started != nil || len(p.Votes) == 0 {
				continue
			}
			cause, waited := whyItWaits(view, p), view.Now.Sub(p.Votes[len(p.Votes)-1].At)
			idsByCause[cause] = append(idsByCause[cause], p.ID)
			late[cause] = late[cause] || waited > usualWait
			s.ApprovedWaiting++
			s.longestApprovedWait = max(s.longestApprovedWait, waited)
		}
		query.Cursor = page.NextCursor
	}
	for _, cause := range slices.Sorted(maps.Keys(idsByCause)) {
		s.Say("approved", late[cause], "approved calls that wait: %d (%s); %s", len(idsByCause[cause]), firstOf(idsByCause[cause]), cause)
	}
	return nil
}

func whyItWaits(view *govern.Call, p *board.Proposal) string {
	switch {
	case view.Company.Paused:
		return "they go on after `bylaw board resume`"
	case p.OnlyPermits:
		return "a hook asked, so its agent must try the same action again"
	case p.Manual && !p.Released:
		return "their requester runs them, or `bylaw board execute ID`"
	case !p.UnreachableSince.IsZero():
		return "their upstream server is down: start it, or `bylaw board withdraw ID`"
	case view.Now.Before(p.RetryAt):
		return "their upstream server has asked to have them later, and bylaw will try again"
	}
	return "if they stay, see that a worker runs, and that their agent is not quarantined"
}

func firstOf(ids []string) string {
	if len(ids) > namedItems {
		return fmt.Sprintf("%s and %d more", strings.Join(ids[:namedItems], ", "), len(ids)-namedItems)
	}
	return strings.Join(ids, ", ")
}
