// Package secrets makes the copy of an agent's text that is kept for people to
// read: with its secrets masked, and cut to a size. Its work is bounded by that size.
package secrets

import (
	"bytes"
	"encoding/json/jsontext"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The marks that stand for what was taken out.
const (
	MaskMark = "[masked]"
	CutMark  = "[cut]"
)

const (
	// lookAhead is how far past a cut secrets are looked for, so that the cut leaves no part of one.
	lookAhead = 512
	// shortestEcho is how much of a known secret must recur to be masked again.
	shortestEcho = 6
	maxKnown     = 32
	// longestName is how much of a member's name is kept, and read as the context of its value.
	longestName = 128
	// smallMember is the size up to which an argument is kept whole beside larger ones.
	smallMember = 256
)

// Copier copies the texts of one call. A secret that it finds in one is masked in the later ones too.
type Copier struct {
	// Masked and Cut say whether any copy so far differs from its original in that way.
	Masked, Cut bool

	known []string
}

// Text returns about limit bytes of a text at most.
func (c *Copier) Text(text string, limit int) string { return c.value("", text, limit) }

// value is Text for the value of a member or a flag, whose name may show it to be a secret.
func (c *Copier) value(name, text string, limit int) string {
	end := min(len(text), max(limit, 0))
	for end < len(text) && end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	var copied strings.Builder
	at := 0
	for _, secret := range c.locate(name, text[:min(len(text), end+lookAhead)]) {
		if secret.start >= at && secret.start < end {
			copied.WriteString(text[at:secret.start] + MaskMark)
			c.Masked = true
		}
		if secret.start < end {
			at = max(at, secret.end)
		}
	}
	if at < end {
		copied.WriteString(text[at:end])
	}
	if max(at, end) < len(text) {
		copied.WriteString(CutMark)
		c.Cut = true
	}
	return copied.String()
}

// locate returns the secrets in a text, in order.
func (c *Copier) locate(name, text string) (spans []span) {
	if name != "" {
		name += "="
	}
	for _, found := range find(name + text) {
		if found.end > len(name) {
			spans = append(spans, span{max(0, found.start-len(name)), found.end - len(name)})
		}
	}
	if name != "" && text != "" && secretName.MatchString(name[:len(name)-1]) {
		spans = append(spans, span{0, len(text)})
	}
	for _, found := range spans {
		if secret := text[found.start:found.end]; len(secret) >= shortestEcho && len(c.known) < maxKnown && !slices.Contains(c.known, secret) {
			c.known = append(c.known, secret)
		}
	}
	for _, secret := range c.known {
		spans = append(spans, echoes(text, secret)...)
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	return spans
}

// echoes finds a secret again, also where a quotation has cut it short.
func echoes(text, secret string) (spans []span) {
	for at := 0; ; {
		next := strings.Index(text[at:], secret[:shortestEcho])
		if next < 0 {
			return spans
		}
		start, length := at+next, shortestEcho
		for length < len(secret) && start+length < len(text) && text[start+length] == secret[length] {
			length++
		}
		at = start + length
		for at < len(text) && !utf8.RuneStart(text[at]) {
			at++
		}
		spans = append(spans, span{start, at})
	}
}

// Object returns a canonical JSON object as one of about limit bytes at most. Its large members
// share what the small ones leave. derived may name a member that repeats the others in pieces,
// in which no rule would know a secret: it is left out of a copy that is not exact.
func (c *Copier) Object(object jsontext.Value, limit int, derived string) jsontext.Value {
	if len(object) <= limit {
		if _, hasKeyword := rules().candidates(string(object)); !hasKeyword {
			return object
		}
	}
	members := split(object)
	if len(object) <= limit {
		copied := c.join(members, len(object)*len(MaskMark), len(object)*len(MaskMark))
		if !c.Masked && !c.Cut {
			return object
		} else if derived == "" {
			return copied
		}
	}
	whole := len(members)
	members = slices.DeleteFunc(members, func(m member) bool { return derived != "" && m.name == derived })
	c.Cut = c.Cut || len(members) < whole && !c.Masked
	room, large := limit, 0
	for _, m := range members {
		if len(m.value) > smallMember {
			large++
		} else {
			room -= len(m.name) + len(m.value)
		}
	}
	return c.join(members, max(smallMember, room/max(1, large)), limit)
}

// In reports whether a JSON object holds a secret.
func In(object jsontext.Value) bool {
	var c Copier
	c.Object(object, len(object), "")
	return c.Masked
}

type member struct {
	name  string
	value jsontext.Value
}

func split(object jsontext.Value) (members []member) {
	in := jsontext.NewDecoder(bytes.NewBuffer(object))
	_, err := in.ReadToken()
	for err == nil && in.PeekKind() == '"' {
		var name jsontext.Token
		if name, err = in.ReadToken(); err == nil {
			m := member{name: name.String()}
			if m.value, err = in.ReadValue(); err == nil {
				end := int(in.InputOffset())
				m.value = object[end-len(m.value) : end]
				members = append(members, m)
			}
		}
	}
	return members
}

// join gives each member up to share bytes, and leaves out those that would begin past limit.
func (c *Copier) join(members []member, share, limit int) jsontext.Value {
	out, names := []byte{'{'}, map[string]bool{}
	for _, m := range members {
		if len(out) > limit+smallMember {
			c.Cut = true
			break
		}
		out = c.appendName(out, m.name, names)
		out = c.appendValue(out, jsontext.NewDecoder(bytes.NewBuffer(m.value)), m.name, len(out)+share)
	}
	return append(out, '}')
}

// appendName keeps an object's names apart, which masking or cutting could make the same.
func (c *Copier) appendName(out []byte, name string, taken map[string]bool) []byte {
	if len(taken) > 0 {
		out = append(out, ',')
	}
	name = c.Text(name, longestName)
	for taken[name] {
		name += strconv.Itoa(len(out))
	}
	taken[name] = true
	return append(quote(out, name), ':')
}

// appendValue copies the next value, until out has about end bytes. The JSON is valid, as split has read it.
func (c *Copier) appendValue(out []byte, in *jsontext.Decoder, name string, end int) []byte {
	name = name[max(0, len(name)-longestName):]
	token, _ := in.ReadToken()
	switch token.Kind() {
	case '"':
		return quote(out, c.value(name, token.String(), end-len(out)))
	case '0':
		number := token.String()
		if copied := c.value(name, number, longestName); copied != number {
			return quote(out, copied)
		}
		return append(out, number...)
	case '{':
		out = append(out, '{')
		for names := map[string]bool{}; in.PeekKind() == '"' && len(out) < end; {
			token, _ := in.ReadToken()
			inner := token.String()
			out = c.appendValue(c.appendName(out, inner, names), in, inner, end)
		}
		c.skipRest(in, '}')
		return append(out, '}')
	case '[':
		return c.appendItems(append(out, '['), in, name, end)
	}
	return append(out, token.String()...)
}

// appendItems reads an item that follows a flag, as in a command's arguments, as that flag's value.
func (c *Copier) appendItems(out []byte, in *jsontext.Decoder, name string, end int) []byte {
	for context := name; in.PeekKind() != ']' && len(out) < end; {
		start := len(out)
		out = append(c.appendValue(out, in, context, end), ',')
		context = name
		if item := out[start : len(out)-1]; bytes.HasPrefix(item, []byte(`"-`)) {
			context = string(item[1 : len(item)-1])
		}
	}
	if c.skipRest(in, ']') {
		out = quote(out, CutMark)
	}
	return append(bytes.TrimSuffix(out, []byte(",")), ']')
}

// skipRest reads to the end of an object or an array, and reports whether anything was left in it.
func (c *Copier) skipRest(in *jsontext.Decoder, closing jsontext.Kind) (skipped bool) {
	for in.PeekKind() != closing && in.SkipValue() == nil {
		skipped = true
	}
	_, _ = in.ReadToken()
	c.Cut = c.Cut || skipped
	return skipped
}

func quote(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // it mends bad UTF-8
	return out
}
