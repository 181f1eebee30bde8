package records

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// MaxCheckpointSize bounds a signed checkpoint, cosignatures included, in bytes.
const MaxCheckpointSize = 16 << 10

// Checkpoint commits to the first Size records of a ledger.
type Checkpoint struct {
	Size int64     `json:"size"`
	Root tlog.Hash `json:"root"`
	// Note is the signed text, a C2SP tlog-checkpoint.
	Note string `json:"note"`
}

// Origin returns the first line of a ledger's checkpoints, which is also the
// name of the key that signs them.
func Origin(ledgerID string) string { return "bylaw/" + ledgerID }

// SignCheckpoint signs a tree of the ledger's records. The same tree always
// gives the same note.
func SignCheckpoint(key ed25519.PrivateKey, ledgerID string, tree tlog.Tree) (Checkpoint, error) {
	verifier, err := noteVerifier(ledgerID, key.Public().(ed25519.PublicKey))
	if err != nil {
		return Checkpoint{}, err
	}
	text := fmt.Sprintf("%s\n%d\n%s\n", Origin(ledgerID), tree.N, tree.Hash)
	signed, err := note.Sign(&note.Note{Text: text}, noteSigner{verifier, key})
	return Checkpoint{Size: tree.N, Root: tree.Hash, Note: string(signed)}, err
}

// OpenCheckpoint reads a checkpoint of the ledger that one of keys has signed.
func OpenCheckpoint(signed, ledgerID string, keys ...ed25519.PublicKey) (Checkpoint, error) {
	if len(signed) > MaxCheckpointSize {
		return Checkpoint{}, fmt.Errorf("it is over %d bytes, too long for a checkpoint", MaxCheckpointSize)
	}
	var verifiers []note.Verifier
	for _, key := range keys {
		verifier, err := noteVerifier(ledgerID, key)
		if err != nil {
			return Checkpoint{}, err
		}
		verifiers = append(verifiers, verifier)
	}
	// Mail and editors change line endings and the blank space around a text.
	signed = strings.TrimSpace(strings.ReplaceAll(signed, "\r\n", "\n")) + "\n"
	opened, err := note.Open([]byte(signed), note.VerifierList(verifiers...))
	if _, unknown := errors.AsType[*note.UnverifiedNoteError](err); unknown {
		return Checkpoint{}, fmt.Errorf("it is not signed by the checkpoint key of ledger %s", ledgerID)
	} else if err != nil {
		return Checkpoint{}, fmt.Errorf("it is not a signed checkpoint: %w", err)
	}
	lines := strings.Split(opened.Text, "\n")
	if len(lines) < 4 || lines[0] != Origin(ledgerID) {
		return Checkpoint{}, fmt.Errorf("it is not a checkpoint of ledger %s", ledgerID)
	}
	size := ClaimedSize(opened.Text)
	if size < 1 || lines[1] != strconv.FormatInt(size, 10) {
		return Checkpoint{}, fmt.Errorf("its size %q is not a count of records", lines[1])
	}
	root, err := base64.StdEncoding.Strict().DecodeString(lines[2])
	if err != nil || len(root) != tlog.HashSize {
		return Checkpoint{}, fmt.Errorf("its root %q is not a hash in base64", lines[2])
	}
	return Checkpoint{Size: size, Root: tlog.Hash(root), Note: signed}, nil
}

// ClaimedSize returns the size that a note states, unchecked, or 0.
func ClaimedSize(note string) int64 {
	_, rest, _ := strings.Cut(note, "\n")
	line, _, _ := strings.Cut(rest, "\n")
	size, _ := strconv.ParseInt(line, 10, 64)
	return size
}

// OpenCheckpoint reads a checkpoint of the pinned ledger.
func (p *Pins) OpenCheckpoint(signed string) (Checkpoint, error) {
	return OpenCheckpoint(signed, p.LedgerID, p.Ed25519Keys(PurposeCheckpoint)...)
}

// CheckInclusion checks the proof that sealed is the record with that sequence number.
func (c Checkpoint) CheckInclusion(sequence int64, sealed []byte, proof tlog.RecordProof) error {
	if tlog.CheckRecord(proof, c.Size, c.Root, sequence, tlog.RecordHash(sealed)) != nil {
		return fmt.Errorf("record %d is not in the checkpoint of %d records", sequence, c.Size)
	}
	return nil
}

// CheckExtends checks the proof that c holds every record of an older checkpoint.
func (c Checkpoint) CheckExtends(older Checkpoint, proof tlog.TreeProof) error {
	if tlog.CheckTree(proof, c.Size, c.Root, older.Size, older.Root) != nil {
		return fmt.Errorf("the checkpoint of %d records does not extend the one of %d", c.Size, older.Size)
	}
	return nil
}

func noteVerifier(ledgerID string, key ed25519.PublicKey) (note.Verifier, error) {
	encoded, err := note.NewEd25519VerifierKey(Origin(ledgerID), key)
	if err != nil {
		return nil, err
	}
	return note.NewVerifier(encoded)
}

type noteSigner struct {
	note.Verifier
	key ed25519.PrivateKey
}

func (s noteSigner) Sign(message []byte) ([]byte, error) { return ed25519.Sign(s.key, message), nil }
