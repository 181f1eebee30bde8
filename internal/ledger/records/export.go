package records

import (
	"bytes"
	"crypto/ecdsa"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// MaxLineSize bounds a line of an export, facts included, in bytes.
const MaxLineSize = 8 << 20

// A line of a plain export is a record, which makes the file an Agent Audit
// Trail. A line of an export with facts is a disclosure.
type disclosure struct {
	Facts  jsontext.Value `json:"facts,omitzero"`
	Record jsontext.Value `json:"record"`
	Salt   string         `json:"salt,omitzero"` // hex
	Signed *SignedAction  `json:"signed,omitzero"`
}

// SaltSize is how many bytes a salt has.
const SaltSize = 16

// SignedAction is what members' digest of an action stands for. Both are JSON,
// held as text since a line is made canonical, which would round a large integer.
type SignedAction struct {
	Arguments string `json:"arguments"`
	Refers    string `json:"refers,omitzero"`
}

// Matches reports whether the digest is of this action. The parts are hashed run
// together, so their forms must fix where each one ends.
func (a *SignedAction) Matches(salt []byte, digest string) bool {
	arguments := jsontext.Value(a.Arguments)
	return len(salt) == SaltSize && arguments.Kind() == '{' && arguments.IsValid() && canon.Hash(salt, arguments, []byte(a.Refers)) == digest
}

// AppendLine appends a record to a plain export.
func AppendLine(export, sealed []byte) []byte {
	return append(append(export, sealed...), '\n')
}

// AppendLineWithFacts appends a record with its salt and its canonical facts,
// either of which may be empty.
func AppendLineWithFacts(export, sealed, salt, facts []byte) []byte {
	export = append(export, '{')
	if len(facts) > 0 {
		export = append(append(append(export, `"facts":`...), facts...), ',')
	}
	export = append(append(export, `"record":`...), sealed...)
	if len(salt) > 0 {
		export = append(hex.AppendEncode(append(export, `,"salt":"`...), salt), '"')
	}
	return append(export, "}\n"...)
}

// AddSigned adds the action that members signed to the line that AppendLineWithFacts has just appended.
func AddSigned(export []byte, signed SignedAction) ([]byte, error) {
	text, err := json.Marshal(signed)
	return fmt.Appendf(bytes.TrimSuffix(export, []byte("}\n")), ",\"signed\":%s}\n", text), err
}

// Text reads a file as an editor or a shell may have saved it: after a byte
// order mark it is decoded as that mark says.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Entry is one line of an export, decoded.
type Entry struct {
	Record
	// Sealed is the record's canonical bytes, and Hash their SHA-256 in hex.
	Sealed []byte
	Hash   string
	// Salt and Facts are empty unless the export was made with facts. Facts have
	// been checked against the record's facts_hash.
	Salt  []byte
	Facts jsontext.Value
	// Signed, which such an export has for an approved payment, has been checked against parameters_hash.
	Signed *SignedAction
	// HasUnknownMembers is set if the record holds more than Record does.
	HasUnknownMembers bool
}

// plainError words a value of the wrong type without Go's names for types.
func plainError(err error) error {
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.Err == nil && wrong.JSONPointer != "" {
		return fmt.Errorf("%.80q has the wrong type", wrong.JSONPointer)
	}
	return err
}

// decode fills the entry from a line, which it may overwrite.
func (e *Entry) decode(line jsontext.Value) error {
	if err := line.Canonicalize(); err != nil {
		return fmt.Errorf("it is not valid JSON, and an export has one whole record on each line: %w", err)
	}
	e.Sealed = line
	if bytes.HasPrefix(line, []byte(`{"facts":`)) || bytes.HasPrefix(line, []byte(`{"record":`)) {
		var disclosed disclosure
		if err := json.Unmarshal(line, &disclosed, json.RejectUnknownMembers(true)); err != nil {
			return fmt.Errorf("it is not a record with its facts: %w", err)
		}
		salt, err := hex.DecodeString(disclosed.Salt)
		if err != nil {
			return errors.New("the salt beside it is not hex")
		}
		e.Sealed, e.Salt, e.Facts, e.Signed = disclosed.Record, salt, disclosed.Facts, disclosed.Signed
	}
	err := json.Unmarshal(e.Sealed, &e.Record, json.RejectUnknownMembers(true))
	if errors.Is(err, json.ErrUnknownName) {
		e.HasUnknownMembers, err = true, json.Unmarshal(e.Sealed, &e.Record)
	}
	if err != nil {
		return fmt.Errorf("it is not a record: %w", plainError(err))
	}
	if e.RecordID == "" {
		return errors.New("it is not a record: it has no record_id")
	}
	e.Hash = canon.Hash(e.Sealed)
	if e.Facts != nil && canon.Hash(e.Salt, e.Facts) != e.ActionDetail.FactsHash {
		return errors.New("the facts beside it are not the ones that it was signed with")
	}
	if e.Signed != nil && !e.Signed.Matches(e.Salt, e.ActionDetail.ParametersHash) {
		return errors.New("the action beside it is not the one that members signed")
	}
	return nil
}

// ReadEntry decodes one line of an export, and checks what stands beside its record, but not its signature.
func ReadEntry(line []byte) (*Entry, error) {
	entry := new(Entry)
	return entry, entry.decode(bytes.Clone(line))
}

// CheckSignature reports why the key did not sign the entry's record.
func (e *Entry) CheckSignature(key *ecdsa.PublicKey) error {
	return checkSeal(key, &e.Record, e.Sealed)
}
