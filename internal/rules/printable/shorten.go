package printable

import (
	"bytes"
	"encoding/json/jsontext"
)

// ShortenJSON cuts valid JSON to about this many bytes: first its long strings, and then also what is nested in
// it. An object keeps all its own members. It reports whether anything was cut.
func ShortenJSON(text jsontext.Value, limit int) (short jsontext.Value, cut bool) {
	if len(text) <= limit {
		return text, false
	}
	const all = 1 << 30
	for _, most := range []caps{{4000, all, all}, {1000, all, all}, {300, all, all}, {300, 4, all}, {120, 12, 4}, {120, 8, 3}, {120, 4, 2}, {80, 0, 1}} {
		short = most.copy(nil, jsontext.NewDecoder(bytes.NewReader(text)), 0)
		if len(short) <= limit {
			break
		}
	}
	return short, !bytes.Equal(short, text)
}

// caps are the most bytes of a string, entries of a nested array or object, and levels of nesting.
type caps struct{ text, entries, depth int }

// copy appends the decoder's next value. The JSON is valid, so nothing fails.
func (c caps) copy(out []byte, in *jsontext.Decoder, depth int) []byte {
	kind := in.PeekKind()
	if kind != '{' && kind != '[' {
		value, _ := in.ReadValue()
		if kind != '"' || len(value) <= c.text {
			return append(out, value...)
		}
		plain, _ := jsontext.AppendUnquote(nil, value)
		out, _ = jsontext.AppendQuote(out, Clip(string(plain), c.text))
		return out
	}
	_, _ = in.ReadToken()
	out = append(out, byte(kind))
	end := kind + 2 // '}' or ']'
	// A nested object of bylaw's own has about a dozen members, which must not go before a long list's entries do.
	most := c.entries
	if kind == '{' && c.depth > 4 {
		most = max(most, 16)
	}
	for entries := 0; in.PeekKind() != end; entries++ {
		mark := len(out)
		if entries > 0 {
			out = append(out, ',')
		}
		var name jsontext.Value
		if kind == '{' {
			name, _ = in.ReadValue()
			out = append(append(out, name...), ':')
		}
		if depth > 0 && (entries >= most || depth >= c.depth || len(name) > c.text) {
			_ = in.SkipValue()
			out = out[:mark]
			most = 0
			continue
		}
		out = c.copy(out, in, depth+1)
	}
	_, _ = in.ReadToken()
	return append(out, byte(end))
}
