package records

import (
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

// MaxLostCheckpoints is how many roots one record of a Loss has room for.
const MaxLostCheckpoints = 1000

// Loss is what witnesses hold of records that the ledger no longer has.
type Loss struct {
	// Nonces is how many transactions the account had sent on its chain. Those
	// that the ledger has no receipt of are lost.
	ChainID uint64 `json:"chain_id,omitzero"`
	Address string `json:"address,omitzero"`
	Nonces  uint64 `json:"nonces,omitzero"`
	// Roots are those of the lost checkpoints in a folder, in base64.
	Roots []string `json:"roots,omitempty"`
}

// With returns the loss with what another adds to it.
func (l Loss) With(more Loss) Loss {
	if more.Nonces > 0 {
		l.ChainID, l.Address, l.Nonces = more.ChainID, more.Address, more.Nonces
	}
	l.Roots = slices.Clone(l.Roots)
	for _, root := range more.Roots {
		if len(l.Roots) < MaxLostCheckpoints && !slices.Contains(l.Roots, root) {
			l.Roots = append(l.Roots, root)
		}
	}
	return l
}

// ClaimedRoot returns the root that a checkpoint's note states, unchecked.
func ClaimedRoot(note string) string {
	if words := strings.Fields(note); len(words) > 2 {
		return words[2]
	}
	return ""
}

// Losses are those that the board has acknowledged.
type Losses []Loss

// Nonces returns how many of an account's first transactions may be lost.
func (all Losses) Nonces(chainID uint64, address string) (count uint64) {
	for _, l := range all {
		if l.ChainID == chainID && l.Address == address {
			count = max(count, l.Nonces)
		}
	}
	return count
}

// HasRoot reports whether a checkpoint is among the lost.
func (all Losses) HasRoot(root tlog.Hash) bool {
	spelled := root.String()
	return slices.ContainsFunc(all, func(l Loss) bool { return slices.Contains(l.Roots, spelled) })
}
