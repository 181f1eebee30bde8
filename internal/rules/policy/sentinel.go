package policy

import "slices"

// SentinelSeat is the optional seat that reads the public forum. Anyone can put
// text before it, so no rule can give it power, or let another seat read what it reads.
const SentinelSeat = "sentinel"

// The tools that only the sentinel has.
const (
	ForumReadTool  = "forum_read"
	MemoCreateTool = "memo_create"
	// MemoListTool is for the seats that its rule names, where there is a sentinel.
	MemoListTool = "memo_list"
)

// HasSentinel reports whether the company reads the forum. A seat of that name
// in a policy of the first release is an ordinary one, until the policy is upgraded.
func (p *Policy) HasSentinel() bool { return p.hasSentinel }

func (p *Policy) findSentinel() bool {
	_, seated := p.Seats[SentinelSeat]
	return seated && !slices.ContainsFunc(p.later, func(path place) bool { return slices.Equal(path, forumReadRule) })
}

var forumReadRule = at("tools", ForumReadTool)

// confines reports whether the sentinel's bounds keep a seat from a tool, whatever the tool's rule says.
func (p *Policy) confines(seat, tool string) bool {
	isSentinel := p.hasSentinel && seat == SentinelSeat
	switch tool {
	case ForumReadTool, MemoCreateTool:
		return !isSentinel
	case MemoListTool:
		return !p.hasSentinel
	case "get_context":
		return false
	case "attest_subject", "measure_integrity", "get_portal_state":
		return isSentinel && !p.Attestation.RequireAttestation
	}
	return isSentinel
}

// IsOrdinarySeat reports whether a seat exists and can take on work.
func (p *Policy) IsOrdinarySeat(name string) bool {
	_, found := p.Seats[name]
	return found && (name != SentinelSeat || !p.hasSentinel)
}

func (c *checker) sentinel() {
	for _, name := range sortedKeys(c.Tools) {
		for i, seat := range c.Tools[name].Seats {
			if c.hasSentinel && seat != AllSeats {
				c.require(!c.confines(seat, name), at("tools", name, "seats", i),
					"the sentinel only reads the forum and writes memos, and no other seat does either")
			}
		}
	}
}
