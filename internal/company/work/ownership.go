package work

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// checkSeat refuses a name, if one is given, that is not a seat which can hold work.
func checkSeat(c *govern.Call, argument, name string) error {
	if c.Policy.IsOrdinarySeat(name) || name == "" {
		return nil
	}
	return govern.Refuse(govern.Invalid, "%s: there is no seat %q", argument, name).
		WithHint("The seats are %s.", strings.Join(slices.Sorted(maps.Keys(c.Policy.Seats)), ", "))
}

// requireOwner refuses a caller who is neither the owner's seat nor the integrator.
func requireOwner(c *govern.Call, owner, what string) error {
	if c.Caller().Name == owner || c.Caller().Name == policy.IntegratorSeat {
		return nil
	}
	return govern.Refuse(govern.Forbidden, "only %s or the integrator may %s", owner, what).
		WithHint("Ask them with handoff_create or issue_create.")
}

// reassign moves work to another seat, if one is named. A seat cannot push its work onto another.
func reassign(c *govern.Call, owner *string, to string) error {
	if to == "" || to == *owner {
		return nil
	}
	*owner = to
	return errors.Join(checkSeat(c, "owner", to), requireOwner(c, to, "give that seat work"))
}

// tellOwners gives news of another's change to an item's owner, and to the one who had it before.
func tellOwners(c *govern.Call, n news.News, owner, formerOwner string) error {
	if owner != formerOwner {
		n.State, n.Reason = EventAssigned, "to "+owner
	}
	return tell(c, news.Replace, n, owner, formerOwner)
}
