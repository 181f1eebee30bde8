package aat

import (
	"encoding/hex"
	"maps"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

var batchShape = objectOf(
	required("epoch_id", name), required("merkle_root", hash), required("leaf_index", count),
	optional("inclusion_proof", listOf(objectOf(required("hash", hash), required("side", oneOf("left", "right"))))),
)

// epoch is one Merkle batch of records.
type epoch struct {
	root       string
	leaves     map[uint64]tlog.Hash
	erased     bool // a leaf is a tombstone, so the tree cannot be rebuilt
	lacksProof bool // a leaf has no proof of its own
}

// noteBatch checks a record's own proof, and keeps its leaf.
func (c *checker) noteBatch(r *record) {
	if !r.has("batch") {
		return
	}
	if !batchShape.fits(r.object["batch"]) {
		c.failMerkle("batch must be %s", batchShape.want)
		return
	}
	batch := r.child("batch")
	e := c.epochs[batch.text("epoch_id")]
	if e == nil {
		e = &epoch{root: batch.text("merkle_root"), leaves: map[uint64]tlog.Hash{}}
		c.epochs[batch.text("epoch_id")] = e
	}
	index, leaf := uint64(batch["leaf_index"].(float64)), tlog.RecordHash(r.canonical)
	if _, taken := e.leaves[index]; taken {
		c.failMerkle("leaf_index %d is used twice in one epoch", index)
	}
	e.leaves[index] = leaf
	switch proof, proven := batch["inclusion_proof"].([]any); {
	case batch.text("merkle_root") != e.root:
		c.failMerkle("merkle_root differs within one epoch")
	case r.isTombstone():
		e.erased = true
	case !proven:
		e.lacksProof = true
	case !proves(proof, index, leaf, e.root):
		c.failMerkle("inclusion_proof does not lead from this leaf to merkle_root")
	}
}

func proves(proof []any, index uint64, node tlog.Hash, root string) bool {
	lefts := 0
	for _, item := range proof {
		step := object(item.(map[string]any))
		sibling, _ := hex.DecodeString(step.text("hash")) // batchShape has checked it
		if step.text("side") == "left" {
			node = tlog.NodeHash(tlog.Hash(sibling), node)
			lefts++
		} else {
			node = tlog.NodeHash(node, tlog.Hash(sibling))
		}
	}
	// Whatever the tree's size, a leaf has a left sibling for each set bit of its index.
	return hex.EncodeToString(node[:]) == root && lefts == bits.OnesCount64(index)
}

// finishEpochs rebuilds each whole epoch, and returns the Merkle verdict.
func (c *checker) finishEpochs() string {
	complete := c.Options.EpochsComplete == nil || *c.Options.EpochsComplete
	for _, id := range slices.Sorted(maps.Keys(c.epochs)) {
		switch e := c.epochs[id]; {
		case e.rebuilds():
		case complete && !e.erased:
			c.failMerkle("the records of epoch %q do not give its merkle_root", id)
		case e.lacksProof:
			c.warn("MERKLE_UNCHECKED", "epoch %q is not whole, and some of its records have no inclusion_proof", id)
		}
	}
	switch {
	case c.result.Merkle != "":
		return c.result.Merkle
	case len(c.epochs) == 0:
		return "absent"
	}
	return "pass"
}

func (e *epoch) rebuilds() bool {
	var tree records.Frontier
	for index := range uint64(len(e.leaves)) {
		tree.Append(e.leaves[index])
	}
	root := tree.Tree().Hash
	return hex.EncodeToString(root[:]) == e.root
}

// failMerkle fails the Merkle verdict, which does not reject the trail.
func (c *checker) failMerkle(format string, args ...any) {
	c.result.Merkle = "fail"
	c.warn("MERKLE", format, args...)
}
