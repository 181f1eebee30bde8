package gateway

import (
	"bytes"
	"encoding/json/jsontext"
)

// strictJSON respells what only a lenient reader takes, so that it can be stored. As in JavaScript,
// the last of a repeated name counts. Broken Unicode becomes U+FFFD, and numbers stay as they are.
func strictJSON(text jsontext.Value) jsontext.Value {
	return readNode(jsontext.NewDecoder(bytes.NewBuffer(text), lenient)).appendTo(nil)
}

// node is a scalar's text, or an object's or list's brackets and what is between them.
type node struct {
	// name is quoted, and has its colon.
	name, text []byte
	inner      []*node
}

// readNode reads a value that is known to be lenient JSON.
func readNode(decoder *jsontext.Decoder) *node {
	token, _ := decoder.ReadToken()
	kind, n := token.Kind(), &node{text: []byte(token.String())}
	if kind == '"' {
		n.text, _ = jsontext.AppendQuote(nil, n.text) // it replaces what it reports
	}
	if kind != '{' && kind != '[' {
		return n
	}
	places := map[string]int{}
	for next := decoder.PeekKind(); next != '}' && next != ']' && next != 0; next = decoder.PeekKind() {
		var name []byte
		if kind == '{' {
			name = append(readNode(decoder).text, ':')
		}
		member := readNode(decoder)
		member.name = name
		if i, isRepeated := places[string(name)]; isRepeated && kind == '{' {
			n.inner[i] = member
			continue
		}
		places[string(name)] = len(n.inner)
		n.inner = append(n.inner, member)
	}
	end, _ := decoder.ReadToken()
	n.text = append(n.text, end.String()...)
	return n
}

func (n *node) appendTo(text []byte) []byte {
	text = append(text, n.name...)
	if n.inner == nil {
		return append(text, n.text...)
	}
	text = append(text, n.text[0])
	for i, member := range n.inner {
		if i > 0 {
			text = append(text, ',')
		}
		text = member.appendTo(text)
	}
	return append(text, n.text[1])
}
