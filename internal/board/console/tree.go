package console

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"html/template"
	"slices"
	"strings"
)

// longValue is the size of the JSON of a value that goes after its shorter neighbours.
const longValue = 300

// tree shows JSON as nested lists of names and values, leaving nothing out.
func tree(value []byte) (template.HTML, error) {
	var html strings.Builder
	err := writeTree(&html, jsontext.NewDecoder(bytes.NewReader(value)))
	return template.HTML(html.String()), err
}

// treeOf is tree for a value that has yet to be encoded.
func treeOf(value any) (template.HTML, error) {
	text, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return "", err
	}
	return tree(text)
}

func writeTree(html *strings.Builder, in *jsontext.Decoder) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	switch kind := token.Kind(); {
	case kind == '{' && in.PeekKind() == '}', kind == '[' && in.PeekKind() == ']':
		html.WriteString(map[jsontext.Kind]string{'{': "<code>{}</code>", '[': "<code>[]</code>"}[kind])
	case kind == '{':
		err = writeMembers(html, in)
	case kind == '[':
		html.WriteString(`<ol class="tree">`)
		for err == nil && in.PeekKind() != ']' {
			html.WriteString("<li>")
			err = writeTree(html, in)
			html.WriteString("</li>")
		}
		html.WriteString("</ol>")
	case kind == '"' && token.String() == "":
		html.WriteString(`<code>""</code>`)
		return nil
	case kind == '"':
		html.WriteString(string(folded(token.String())))
		return nil
	default:
		html.WriteString("<code>" + template.HTMLEscapeString(token.String()) + "</code>")
		return nil
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}

// writeMembers puts the short ones first, so that a file's path is not below its content.
func writeMembers(html *strings.Builder, in *jsontext.Decoder) error {
	type member struct {
		html string
		size int64
	}
	var members []member
	for in.PeekKind() != '}' {
		name, err := in.ReadToken()
		if err != nil {
			return err
		}
		var shown strings.Builder
		shown.WriteString("<dt>" + string(line(name.String())) + "</dt><dd>")
		start := in.InputOffset()
		if err := writeTree(&shown, in); err != nil {
			return err
		}
		members = append(members, member{shown.String() + "</dd>", max(in.InputOffset()-start, longValue)})
	}
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.size, b.size) })
	html.WriteString(`<dl class="tree">`)
	for _, m := range members {
		html.WriteString(m.html)
	}
	html.WriteString("</dl>")
	return nil
}
