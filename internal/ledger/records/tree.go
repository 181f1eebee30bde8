package records

import (
	"crypto/sha256"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// Frontier computes the root of a growing RFC 6962 tree in O(log n) memory. The
// zero value is the empty tree.
type Frontier struct {
	size     int64
	subtrees []tlog.Hash // the roots of its full subtrees, largest first
}

// Append adds a leaf, given as tlog.RecordHash of its bytes.
func (f *Frontier) Append(leaf tlog.Hash) {
	for bits := f.size; bits&1 == 1; bits >>= 1 {
		last := len(f.subtrees) - 1
		leaf, f.subtrees = tlog.NodeHash(f.subtrees[last], leaf), f.subtrees[:last]
	}
	f.subtrees = append(f.subtrees, leaf)
	f.size++
}

// Tree returns the tree's size and root.
func (f *Frontier) Tree() tlog.Tree {
	if f.size == 0 {
		return tlog.Tree{Hash: sha256.Sum256(nil)}
	}
	last := len(f.subtrees) - 1
	root := f.subtrees[last]
	for _, left := range slices.Backward(f.subtrees[:last]) {
		root = tlog.NodeHash(left, root)
	}
	return tlog.Tree{N: f.size, Hash: root}
}
