// Package policy says who may call which tool, and how much approval a call
// needs. It does no I/O, so the server and the offline verifier share it.
package policy

import (
	_ "embed"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

const (
	// BoardSeat is how a board member's own agent reads the company. It can never mutate.
	BoardSeat = "board"
	// IntegratorSeat receives escalations, so every policy has it.
	IntegratorSeat = "integrator"
	// AllSeats, in a rule, stands for every seat but BoardSeat.
	AllSeats = "all"
	// UpdateTool changes the policy, and is Class 4 whatever the policy says.
	UpdateTool = "policy_update"
	// MaxClass is the highest class.
	MaxClass = 4
	// MaxSize is the most bytes that a policy or a patch may have.
	MaxSize = 1 << 20
)

var errTooLarge = fmt.Errorf("a policy may have at most %d bytes", MaxSize)

//go:embed default.yaml
var defaultYAML []byte

// Policy is a Document made ready to apply. It is safe for concurrent use, and must not be modified.
type Policy struct {
	Document
	JSON   []byte `json:"-"` // canonical
	Digest string `json:"-"` // of JSON

	// later is what Document has from the built-in default, as it is newer than JSON.
	later []place
	// skips, if set, names the rules whose conditions are not compiled.
	skips func(rule string) bool

	hasSentinel bool

	rules    map[string]*rule
	prefixed []*rule // longest prefix first
	unlisted *rule
	lists    map[string]list
	location *time.Location
}

// builtIn is the default document. Its rules name bylaw's own tools, and those
// that list the board seat are the reads.
var builtIn = sync.OnceValue(func() Document {
	patch, _, err := yamlToJSON(defaultYAML)
	if err != nil {
		panic("the default policy: " + err.Error())
	}
	document, err := decode(patch)
	if err != nil {
		panic("the default policy: " + err.Error())
	}
	return document
})

var defaultPolicy = sync.OnceValue(func() *Policy {
	p, err := fromDocument(builtIn(), nil)
	if err != nil {
		panic("the default policy: " + err.Error())
	}
	return p
})

// Default returns the built-in policy, whose board is unclaimed.
func Default() *Policy { return defaultPolicy() }

// DefaultYAML returns the built-in policy as it is written, with its comments.
func DefaultYAML() []byte { return slices.Clone(defaultYAML) }

// Load lays a YAML document over the default policy.
func Load(yaml []byte) (*Policy, error) { return Default().PatchYAML(yaml) }

// ParsePatch turns a YAML document into a JSON merge patch, refusing unknown keys.
func ParsePatch(yaml []byte) (jsonPatch []byte, err error) {
	jsonPatch, _, err = yamlToJSON(yaml)
	return jsonPatch, err
}

// PatchYAML is CheckYAML where no tool's arguments are known.
func (p *Policy) PatchYAML(yaml []byte) (*Policy, error) { return p.CheckYAML(yaml, nil) }

// CheckYAML is ParsePatch, Patch and CheckNames in one step, so that every error has a line number.
func (p *Policy) CheckYAML(yaml []byte, known Catalogue) (*Policy, error) {
	patch, lines, err := yamlToJSON(yaml)
	if err != nil {
		return nil, err
	}
	next, err := p.Patch(patch)
	if err == nil {
		err = p.CheckNames(next, known)
	}
	if err != nil {
		return nil, lines.locate(err)
	}
	return next, nil
}

// Patch returns the policy that a JSON merge patch (RFC 7386) makes of p.
func (p *Policy) Patch(jsonPatch []byte) (*Policy, error) {
	next, err := p.merge(jsonPatch)
	if err != nil {
		return nil, err
	}
	if err := checkSuccession(p, next); err != nil {
		return nil, err
	}
	return next, nil
}

// merge is Patch without the checks. What came later than p stays out of the result
// unless the patch names it, so that a change has one digest under every release.
func (p *Policy) merge(jsonPatch []byte) (*Policy, error) {
	if len(jsonPatch) > MaxSize {
		return nil, errTooLarge
	}
	patch, err := readTree(jsonPatch)
	if err != nil {
		return nil, errors.New("a policy change must be a JSON object")
	}
	_, wasSeated := p.Seats[SentinelSeat]
	sentinel, _ := patch.get(at("seats", SentinelSeat))
	seatsSentinel := sentinel != nil && !wasSeated
	var named, unnamed []place
	for _, path := range p.later {
		if _, found := patch.get(path); found || seatsSentinel && slices.Equal(path, forumReadRule) {
			named = append(named, path)
		} else {
			unnamed = append(unnamed, path)
		}
	}
	stored, err := readTree(p.JSON)
	if err != nil {
		return nil, err
	}
	base, err := stored.withBuiltIn(named)
	if err != nil {
		return nil, err
	}
	merged, err := jsonpatch.MergePatch(base, jsonPatch)
	if err != nil {
		return nil, fmt.Errorf("merge the policy change: %w", err)
	}
	document, err := decode(merged)
	if err != nil {
		return nil, err
	}
	return fromDocument(document, unnamed)
}

// WithMembers returns p with another board.
func (p *Policy) WithMembers(members []Member) (*Policy, error) {
	document := p.Document
	document.Board.Members = members
	return p.succeededBy(document)
}

// DiffersOnlyByMembers reports whether next is p with these members. Unlike
// WithMembers it applies no check, which a later release may have tightened.
func (p *Policy) DiffersOnlyByMembers(next *Policy, members []Member) bool {
	document := p.Document
	document.Board.Members = members
	want, err := encode(document, p.later)
	return err == nil && canon.Hash(want) == next.Digest
}

func (p *Policy) succeededBy(document Document) (*Policy, error) {
	next, err := fromDocument(document, p.later)
	if err != nil {
		return nil, err
	}
	if err := checkSuccession(p, next); err != nil {
		return nil, err
	}
	return next, nil
}

// fromDocument goes through JSON, so that a policy shares no memory with its
// source and equals what a replica will read back.
func fromDocument(document Document, without []place) (*Policy, error) {
	canonical, err := encode(document, without)
	if err != nil {
		return nil, err
	}
	return FromJSON(canonical)
}

func encode(document Document, without []place) ([]byte, error) {
	whole, err := treeOf(document)
	if err != nil {
		return nil, err
	}
	for _, path := range without {
		whole.remove(path)
	}
	canonical, err := canon.Marshal(whole)
	if err != nil {
		return nil, fmt.Errorf("encode the policy: %w", err)
	}
	return canonical, nil
}

func decode(text []byte) (Document, error) {
	// Zero is a valid window, so one that was removed must not read as zero.
	document := Document{Payments: Payments{ObjectionWindow: -1}}
	err := json.Unmarshal(text, &document, json.RejectUnknownMembers(true))
	return document, explainJSON(nil, err)
}

// HasSeat reports whether a token may name this seat. BoardSeat always exists.
func (p *Policy) HasSeat(name string) bool {
	_, found := p.Seats[name]
	return found || name == BoardSeat
}

// Member returns the board member of that name.
func (p *Policy) Member(name string) (Member, bool) {
	return p.findMember(func(m Member) bool { return m.Name == name })
}

// MemberByAddress returns the board member who holds that address, in any case.
func (p *Policy) MemberByAddress(address string) (Member, bool) {
	return p.findMember(func(m Member) bool { return m.Address != "" && strings.EqualFold(m.Address, address) })
}

func (p *Policy) findMember(matches func(Member) bool) (Member, bool) {
	if i := slices.IndexFunc(p.Board.Members, matches); i >= 0 {
		return p.Board.Members[i], true
	}
	return Member{}, false
}

// Quorum returns how many members must sign at a class. It is at least 1, and
// at least that of every lower class, or asking for a higher class would be a
// way to need fewer signatures.
func (p *Policy) Quorum(class int) int {
	quorum := 1
	for i, threshold := range p.Board.Quorum.byClass() {
		if i < class {
			quorum = max(quorum, threshold.Of(len(p.Board.Members)))
		}
	}
	return quorum
}
