package card

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math"
	"strconv"
	"unicode/utf16"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// payloads returns the texts that a signature of the card may be over. They mean the
// same, as an empty value means no more than an absent one, and A2A's SDKs differ on which to sign.
func (c *Card) payloads() ([][]byte, error) {
	tree := c.tree()
	delete(tree, "signatures")
	whole, err := canon.Marshal(tree)
	if err != nil {
		return nil, err
	}
	kept := withoutEmpty(withoutDefaults(tree))
	pruned, err := canon.Marshal(kept)
	if err != nil {
		return nil, err
	}
	withFloats, err := json.Marshal(kept, json.Deterministic(true), json.WithMarshalers(json.MarshalFunc(pythonFloat)))
	return [][]byte{whole, pruned, pythonText(pruned), pythonText(withFloats)}, err
}

// pythonFloat spells a number as Python's json module spells a float.
func pythonFloat(number float64) ([]byte, error) {
	if size := math.Abs(number); size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.AppendFloat(nil, number, 'e', -1, 64), nil
	} else if number == math.Trunc(number) {
		return strconv.AppendFloat(nil, number, 'f', 1, 64), nil
	}
	return strconv.AppendFloat(nil, number, 'f', -1, 64), nil
}

// pythonText escapes all but printable ASCII, as Python's json module does.
func pythonText(text jsontext.Value) (escaped []byte) {
	for _, unit := range utf16.Encode([]rune(string(text))) {
		if unit <= '~' {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}
