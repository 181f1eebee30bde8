package aat

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// object is a JSON object whose shape is the thing being checked.
type object map[string]any

func (o object) has(name string) bool {
	_, ok := o[name]
	return ok
}

func (o object) text(name string) string {
	text, _ := o[name].(string)
	return text
}

func (o object) child(name string) object {
	child, _ := o[name].(map[string]any)
	return child
}

// without returns the canonical bytes of the object less some members.
func (o object) without(names ...string) []byte {
	rest := maps.Clone(o)
	for _, name := range names {
		delete(rest, name)
	}
	text, err := canon.Marshal(rest)
	if err != nil {
		panic(err) // it was decoded from valid JSON
	}
	return text
}

type record struct {
	object
	detail    object
	canonical []byte // without batch
	signer    string // the kid, if it is signed
}

// event returns the event of a lifecycle record.
func (r *record) event() string {
	if r.text("action_type") != "lifecycle" {
		return ""
	}
	return r.detail.text("event")
}

func (r *record) isTombstone() bool { return r.event() == "record_deleted" }

// parse returns nil, having said why, if text is not an I-JSON object.
func (c *checker) parse(text []byte) *record {
	var members map[string]any
	err := json.Unmarshal(text, &members)
	switch {
	case !utf8.Valid(text):
		c.fail("UTF8", "the line is not UTF-8")
	case errors.Is(err, jsontext.ErrDuplicateName):
		c.fail("DUPLICATE_KEY", "%v", err)
	case err != nil && !jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true)):
		c.fail("JSONL", "the line is not JSON: %v", err)
	case jsontext.Value(text).Kind() != '{':
		c.fail("JSONL", "the line is not a JSON object")
	case err != nil:
		c.fail("NOT_IJSON", "%v", err)
	case hasUnsafeInteger(text):
		c.fail("NOT_IJSON", "an integer is beyond 2^53, and would be rounded before it is hashed")
	default:
		r := &record{object: members}
		r.detail, r.canonical = r.child("action_detail"), r.without("batch")
		return r
	}
	return nil
}

func hasUnsafeInteger(text []byte) bool {
	const maxSafe = 1<<53 - 1
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(text)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return false
		}
		if token.Kind() != '0' || strings.ContainsAny(token.String(), ".eE") {
			continue
		}
		if n, err := strconv.ParseInt(token.String(), 10, 64); err != nil || n > maxSafe || n < -maxSafe {
			return true
		}
	}
}
