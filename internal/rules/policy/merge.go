package policy

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// Merge returns p with the change that made changed of base. It fails if p has
// since changed a key that the change touches, or if the two do not go together.
// A list counts as one key, and so does each board member.
func (p *Policy) Merge(base, changed *Policy) (*Policy, error) {
	if p.Digest == base.Digest {
		return changed, nil
	}
	text, err := merge("", base.JSON, changed.JSON, p.JSON)
	if err != nil {
		return nil, err
	}
	document, err := decode(text)
	if err != nil {
		return nil, err
	}
	merged, err := p.succeededBy(document)
	switch {
	case err != nil:
		return nil, fmt.Errorf("it does not fit the present policy: %w", err)
	case merged.Digest == p.Digest:
		return nil, errors.New("it changes nothing in the present policy")
	case base.DigestAfter(p, merged, changed.MemberNames()) != changed.Digest:
		return nil, errors.New("it would not be the same change in the present policy")
	}
	return merged, checkMergedRules(p, changed, merged)
}

// DigestAfter returns the digest that p has after the change that made changed of
// base, with its members in this order, or nothing if that change does not apply to
// p. It judges no policy, so every release gives the same answer.
func (p *Policy) DigestAfter(base, changed *Policy, order []string) string {
	text, err := merge("", base.JSON, changed.JSON, p.JSON)
	if err != nil {
		return ""
	}
	document, _ := partsOf("", text)
	board, isObject := partsOf("board", document["board"])
	members, _ := partsOf(membersPath, board["members"])
	if !isObject || !slices.Equal(sortedKeys(members), slices.Sorted(slices.Values(order))) {
		return ""
	}
	if board["members"], err = listMembers(members, order); err != nil {
		return ""
	}
	if document["board"], err = canon.Marshal(board); err != nil {
		return ""
	}
	if text, err = canon.Marshal(document); err != nil {
		return ""
	}
	return canon.Hash(text)
}

// PatchTo returns the JSON merge patch that makes next of p.
func (p *Policy) PatchTo(next *Policy) ([]byte, error) {
	return jsonpatch.CreateMergePatch(p.JSON, next.JSON)
}

// MemberNames returns the names of the board's members, in the policy's order.
func (p *Policy) MemberNames() []string { return namesOf(p.Board.Members) }

func namesOf(members []Member) (names []string) {
	for _, member := range members {
		names = append(names, member.Name)
	}
	return names
}

// merge is a three-way merge of canonical JSON, in which nil is an absent value.
func merge(path string, base, changed, present jsontext.Value) (jsontext.Value, error) {
	switch {
	case bytes.Equal(base, changed):
		return present, nil
	case bytes.Equal(base, present):
		return changed, nil
	}
	baseParts, wasObject := partsOf(path, base)
	changedParts, willBeObject := partsOf(path, changed)
	parts, isObject := partsOf(path, present)
	// A member is one value, or a key meant for one person could go to the next of that name.
	if !wasObject || !willBeObject || !isObject || strings.HasPrefix(path, membersPath+".") {
		return nil, fmt.Errorf("another change has altered %s", path)
	}
	for _, key := range keysOfEither(baseParts, changedParts) {
		value, err := merge(pathTo(path, key), baseParts[key], changedParts[key], parts[key])
		if err != nil {
			return nil, err
		}
		if value == nil {
			delete(parts, key)
		} else {
			parts[key] = value
		}
	}
	if path == membersPath {
		return listMembers(parts, slices.Concat(memberOrder(present), memberOrder(changed)))
	}
	return canon.Marshal(parts)
}

// listMembers puts each member where order first names it.
func listMembers(members map[string]jsontext.Value, order []string) (jsontext.Value, error) {
	names := sortedKeys(members)
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(slices.Index(order, a), slices.Index(order, b)) })
	list := make([]jsontext.Value, len(names))
	for i, name := range names {
		list[i] = members[name]
	}
	return canon.Marshal(list)
}

// checkMergedRules refuses a merge that puts a tool under terms which neither
// policy gave it, as when one removes its rule and the other loosens the wildcard behind that.
func checkMergedRules(present, changed, merged *Policy) error {
	for _, tool := range keysOfEither(present.Tools, changed.Tools) {
		now, asked, got := present.ruleFor(tool), changed.ruleFor(tool), merged.ruleFor(tool)
		if got.Class != now.Class && got.Class != asked.Class ||
			!slices.Equal(got.Seats, now.Seats) && !slices.Equal(got.Seats, asked.Seats) ||
			!reflect.DeepEqual(got.Raise, now.Raise) && !reflect.DeepEqual(got.Raise, asked.Raise) {
			return fmt.Errorf("together with another change, it would put %s under a rule that neither showed for it", tool)
		}
	}
	return nil
}
