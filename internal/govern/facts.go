package govern

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"unicode/utf8"

	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Describer is a Source that can say which tools it has ever had, and their arguments.
// Its answer may change only with the epoch.
type Describer interface {
	Describe(tx *store.Tx, into policy.Catalogue) error
}

// Describe returns the arguments that rules can read of bylaw's own tools.
func Describe(tools []*Tool) policy.Catalogue {
	known := policy.Catalogue{}
	for _, tool := range tools {
		known[tool.Name] = policy.ReadShape(tool.Schema)
		for name := range policy.ReadShape(args.Schema(CommonArguments(tool.Spec))).Members {
			delete(known[tool.Name].Members, name)
		}
	}
	return known
}

// KnownTools returns every tool that a rule can be checked against.
func (c *Call) KnownTools() (policy.Catalogue, error) {
	known := Describe(c.engine.own)
	for _, source := range c.engine.sources {
		if describer, ok := source.(Describer); ok {
			if err := describer.Describe(c.Tx, known); err != nil {
				return nil, err
			}
		}
	}
	return known, nil
}

// completeFacts adds what the rules need beyond the arguments, as they can look nothing up.
func (c *Call) completeFacts() error {
	if c.Policy.MaySlip(c.Name) {
		type key struct{}
		slips, err := store.Cached(c.Tx, key{}, func() (map[string][]policy.Slip, error) {
			known, err := c.KnownTools()
			return c.Policy.Slips(known), err
		})
		if err != nil {
			return err
		}
		c.Facts.Slips = slips[c.Name]
	}
	if c.Policy.ReadsCaller(c.Name) {
		c.Facts.Caller = &policy.Caller{Who: c.Who(), Now: c.Now.UTC()}
		if c.caller.Kind == authority.KindSeat {
			c.Facts.Caller.Seat = c.caller.Name
		}
	}
	if !c.Tool.Local {
		c.Facts.Paths = c.Policy.FindPaths(c.Name, c.Facts, nil)
		return nil
	}
	c.Facts.Paths = c.Policy.FindPaths(c.Name, c.Facts, readLink)
	return c.signPathDestinations()
}

// unclassified is the refusal of a call to which the policy gives no class.
func unclassified(err error) *Refusal {
	if _, refused := errors.AsType[*policy.RefusedError](err); refused {
		return Refuse(Forbidden, "%v", err).WithHint("No approval can allow it. Do not try it another way; say that it was refused.")
	}
	return Refuse(Forbidden, "a rule of the policy could not judge this call: %v", err)
}

// longestName is the most bytes in the name of one file.
const longestName = 255

func readLink(path string) (target string, isLink bool) {
	target, err := os.Readlink(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.EINVAL), errors.Is(err, syscall.ENOTDIR),
		errors.Is(err, syscall.ENAMETOOLONG) && len(filepath.Base(path)) > longestName:
		return "", false
	case err != nil || !utf8.ValidString(target):
		return "", true
	}
	return target, true
}

// destinationsMember is where a proposal's SignedContext says where its paths lead.
const destinationsMember = "paths_lead_to"

// signPathDestinations has members sign where the paths lead, so that a link made later cannot send an approved call elsewhere.
func (c *Call) signPathDestinations() error {
	var now map[string]string
	if c.Approval != nil {
		var signed struct {
			Destinations map[string]string `json:"paths_lead_to"`
		}
		_ = json.Unmarshal(c.Approval.SignedContext, &signed) // it may refer to nothing
		now = map[string]string{}
		for _, path := range slices.Sorted(maps.Keys(signed.Destinations)) {
			now[path] = policy.Destinations(path, readLink)[path]
			if now[path] != signed.Destinations[path] {
				return Refuse(ProposalMismatch, "the proposal is stale: a path in it leads elsewhere than when it was filed").
					WithHint("Call without proposal_id to get a new draft.")
			}
		}
	} else if c.DryRun {
		now = policy.Destinations(c.Facts.Arguments, readLink)
	}
	if len(now) == 0 {
		return nil
	}
	members := map[string]jsontext.Value{}
	if c.SignedContext != nil {
		if err := json.Unmarshal(c.SignedContext, &members); err != nil {
			return err
		}
	}
	text, err := json.Marshal(now)
	if err != nil {
		return err
	}
	members[destinationsMember] = text
	return c.SetSignedContext(members)
}
