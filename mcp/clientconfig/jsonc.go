package clientconfig

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFormat is JSON with the comments and trailing commas that editors allow.
type jsonFormat struct{}

const blanks = " \t\r\n"

var (
	syntaxPlace = regexp.MustCompile(`line \d+, column \d+`)
	firstIndent = regexp.MustCompile(`(?m)^([ \t]+)"`)
)

func parseJSON(text []byte) (*hujson.Value, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	text = bytes.Clone(text) // hujson edits in place
	if lastLine := text[bytes.LastIndexByte(text, '\n')+1:]; bytes.Contains(lastLine, []byte("//")) {
		text = append(text, '\n') // hujson wants a comment's line to end
	}
	root, err := hujson.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON at %s", syntaxPlace.FindString(err.Error()))
	}
	return &root, nil
}

func (jsonFormat) decode(text []byte) (jsontext.Value, error) {
	root, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	root.Standardize()
	var value jsontext.Value
	if fault, ok := errors.AsType[*jsontext.SyntacticError](json.Unmarshal(root.Pack(), &value, anyText)); ok {
		if errors.Is(fault, jsontext.ErrDuplicateName) {
			return nil, fmt.Errorf("%s is given twice", fault.JSONPointer)
		}
		return nil, errors.New("it is not valid JSON")
	}
	if value.Kind() != '{' {
		return nil, errors.New(`it is not an object such as {"mcpServers": {...}}`)
	}
	return value, nil
}

func (jsonFormat) spell(_ []string, value jsontext.Value) (string, error) { return string(value), nil }

// editor changes one parsed file.
type editor struct {
	root *hujson.Value
	// unit is one level of the file's indentation.
	unit string
}

func newEditor(text []byte) (*editor, error) {
	root, err := parseJSON(text)
	e := &editor{root: root, unit: "  "}
	if found := firstIndent.FindSubmatch(text); found != nil {
		e.unit = string(found[1])
	}
	return e, err
}

func memberIndex(object *hujson.Object, name string) int {
	return slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool {
		literal, _ := m.Name.Value.(hujson.Literal)
		return literal.String() == name
	})
}

// reach returns the value at a path. What is missing on the way is added, as empty objects and then as last.
func (e *editor) reach(path []string, last hujson.ValueTrimmed) (*hujson.Value, error) {
	at := e.root
	for depth, name := range path {
		object, ok := at.Value.(*hujson.Object)
		if !ok {
			return nil, fmt.Errorf("%s is not an object", strings.Join(path[:depth], "."))
		}
		i := memberIndex(object, name)
		if i < 0 {
			added := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: hujson.Value{BeforeExtra: []byte(" "), Value: &hujson.Object{}}}
			if depth == len(path)-1 {
				added.Value.Value = last
			}
			if i = len(object.Members); i > 0 && object.Members[i-1].Value.AfterExtra != nil {
				added.Value.AfterExtra = hujson.Extra{} // the trailing comma stays
			}
			added.Name.BeforeExtra, object.AfterExtra = e.openLine(object.AfterExtra, depth)
			object.Members = append(object.Members, added)
		}
		at = &object.Members[i].Value
	}
	return at, nil
}

// openLine makes a last line in an object or list, after any comments at its end.
func (e *editor) openLine(end hujson.Extra, depth int) (before, after hujson.Extra) {
	indent := strings.Repeat(e.unit, depth)
	return []byte(strings.TrimRight(string(end), blanks) + "\n" + indent + e.unit), []byte("\n" + indent)
}

// parsePart lays out JSON that is all on one line, and leaves other text as its author had it.
func (e *editor) parsePart(part string, depth int) (hujson.ValueTrimmed, error) {
	text := jsontext.Value(part)
	if !strings.Contains(part, "\n") && text.IsValid() {
		_ = text.Indent(jsontext.WithIndentPrefix(strings.Repeat(e.unit, depth)), jsontext.WithIndent(e.unit))
	}
	value, err := hujson.Parse(text)
	return value.Value, err
}

func (jsonFormat) put(text []byte, path []string, part string) ([]byte, error) {
	e, err := newEditor(text)
	if err != nil {
		return nil, err
	}
	value, err := e.parsePart(part, len(path))
	if err != nil {
		return nil, err
	}
	at, err := e.reach(path, value)
	if err != nil {
		return nil, err
	}
	at.Value = value
	return e.root.Pack(), nil
}

func (jsonFormat) cut(text []byte, path []string) ([]byte, string, error) {
	e, err := newEditor(text)
	if err != nil {
		return nil, "", err
	}
	parent, err := e.reach(path[:len(path)-1], &hujson.Object{})
	if err != nil {
		return nil, "", err
	}
	object, ok := parent.Value.(*hujson.Object)
	if !ok || memberIndex(object, path[len(path)-1]) < 0 {
		return nil, "", fmt.Errorf("it has no %s", strings.Join(path, "."))
	}
	i := memberIndex(object, path[len(path)-1])
	gone := object.Members[i]
	object.Members = slices.Delete(object.Members, i, i+1)
	next := &object.AfterExtra
	if i < len(object.Members) {
		next = &object.Members[i].Name.BeforeExtra
	} else if i > 0 {
		endWith(&object.Members[i-1].Value, gone.Value, next)
	}
	keepComments(gone.Name.BeforeExtra, next)
	return e.root.Pack(), string(hujson.Value{Value: gone.Value.Value}.Pack()), nil
}

// endWith has the value that is now last end as the removed one did, with a trailing comma or without.
func endWith(last *hujson.Value, gone hujson.Value, end *hujson.Extra) {
	keepComments(last.AfterExtra, end)
	last.AfterExtra = gone.AfterExtra
}

// keepComments moves the comments in removed space to the start of the space that followed it.
func keepComments(removed hujson.Extra, next *hujson.Extra) {
	comments := strings.TrimRight(string(removed), blanks)
	if comments == "" {
		return
	}
	if !bytes.HasPrefix(bytes.TrimLeft(*next, " \t\r"), []byte("\n")) {
		comments += "\n"
	}
	*next = append([]byte(comments), *next...)
}

func openList(text []byte, path []string) (*editor, *hujson.Array, error) {
	e, err := newEditor(text)
	if err != nil {
		return nil, nil, err
	}
	at, err := e.reach(path, &hujson.Array{})
	if err != nil {
		return nil, nil, err
	}
	list, ok := at.Value.(*hujson.Array)
	if !ok {
		return nil, nil, fmt.Errorf("%s is not a list", strings.Join(path, "."))
	}
	return e, list, nil
}

func appendItem(text []byte, path []string, item jsontext.Value) ([]byte, error) {
	e, list, err := openList(text, path)
	if err != nil {
		return nil, err
	}
	var added hujson.Value
	if added.Value, err = e.parsePart(string(item), len(path)+1); err != nil {
		return nil, err
	}
	added.BeforeExtra, list.AfterExtra = e.openLine(list.AfterExtra, len(path))
	list.Elements = append(list.Elements, added)
	return e.root.Pack(), nil
}

func removeItem(text []byte, path []string, item jsontext.Value) ([]byte, error) {
	e, list, err := openList(text, path)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(list.Elements, func(element hujson.Value) bool {
		element = element.Clone()
		element.Standardize()
		return sameJSON(element.Pack(), item)
	})
	if i < 0 {
		return text, nil
	}
	gone := list.Elements[i]
	list.Elements = slices.Delete(list.Elements, i, i+1)
	next := &list.AfterExtra
	if i < len(list.Elements) {
		next = &list.Elements[i].BeforeExtra
	} else if i > 0 {
		endWith(&list.Elements[i-1], gone, next)
	}
	keepComments(gone.BeforeExtra, next)
	return e.root.Pack(), nil
}
